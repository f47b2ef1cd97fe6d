/* Runs the batcher's work on an engine, and decodes each document's links. */
#ifndef SL_PREDICT_PREDICTOR_H
#define SL_PREDICT_PREDICTOR_H

#include "predict/batcher.h"
#include "predict/decode.h"
#include "predict/entity_memory.h"
#include "runtime/engine.h"

/* It may change the document. */
typedef sl_status sl_receiver(void *context, sl_document *document, const sl_decoded *decoded,
                              sl_error *error);

typedef struct {
    sl_engine *engine;
    sl_receiver *receive;
    void *context;
    const sl_log *log;
    sl_progress progress; /* in words */

    /* Of the document at hand. */
    sl_document document; /* a view, which lasts from one window to the next */
    sl_decoded decoded;
    sl_entity_memory *memory;
} sl_predictor;

/* The consumer that plans each piece of work again, and runs it. */
sl_work_consumer sl_running_consumer(sl_predictor *predictor);

/* Frees what a document that was given up halfway has left. */
void sl_predictor_close(sl_predictor *predictor);

#endif
