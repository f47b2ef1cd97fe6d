/* Made-up documents, and a model to predict them with. */
#ifndef SL_TESTS_CORPUS_H
#define SL_TESTS_CORPUS_H

#include "predict/predictor.h"
#include "tests/support/device.h"

enum { DOCUMENTS = 40 };

typedef struct {
    rig *rig;
    sl_path path; /* of the documents, as JSON Lines */
    sl_document documents[DOCUMENTS];
} corpus;

/* Each document has from `least` to twice as many sentences, of five words each. */
corpus *corpus_open(int least, const char *const *settings);
void corpus_close(corpus *c);

typedef struct {
    const corpus *corpus;
    int count;
    double losses[DOCUMENTS];
} results;

/* Its context is `results`. It asserts that the documents come in order. */
sl_receiver note_loss;

#endif
