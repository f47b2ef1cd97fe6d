/* Runs the batcher's work on an engine, and decodes each document's links. While a GPU runs one
 * piece of work, the calling thread decodes the one before and makes the next. */
#ifndef SL_PREDICT_PREDICTOR_H
#define SL_PREDICT_PREDICTOR_H

#include "predict/decode.h"
#include "predict/entity_memory.h"
#include "predict/pending.h"

/* It may change the document. */
typedef sl_status sl_receiver(void *context, sl_document *document, const sl_decoded *decoded,
                              sl_error *error);

typedef struct {
    sl_engine *engine;
    sl_receiver *receive;
    void *context;
    const sl_log *log;
    sl_progress progress; /* in words */

    sl_pending *pending; /* the work that is under way, or NULL */

    /* Of the document at hand. */
    sl_document document; /* a view, which lasts from one window to the next */
    sl_decoded decoded;
    sl_entity_memory *memory;
    bool warned_of_language;
} sl_predictor;

/* The consumer that runs the work, which need not have been planned before. */
sl_work_consumer sl_running_consumer(sl_predictor *predictor);

/* Gives up any work that is under way, and any document that is half done. */
void sl_predictor_close(sl_predictor *predictor);

#endif
