/* Turns documents into work, in order: a long one window by window, and the others packed together.
 * Planning and running are its two consumers, so both see the very same work. */
#ifndef SL_PREDICT_BATCHER_H
#define SL_PREDICT_BATCHER_H

#include "base/log.h"
#include "plan/planner.h"
#include "predict/work.h"

typedef struct {
    const sl_planner *planner;
    /* It may take the work over, by leaving {0} in its place. */
    sl_status (*take)(void *context, sl_work *work, sl_error *error);
    /* The main memory that is not free for documents. */
    int64_t (*held_bytes)(const void *context);
    void *context;
    /* Finishes the work that `take` has left under way. May be NULL. */
    sl_status (*wait)(void *context, sl_error *error);
} sl_work_consumer;

static inline sl_status sl_consumer_wait(const sl_work_consumer *consumer, sl_error *error) {
    return consumer->wait ? consumer->wait(consumer->context, error) : SL_OK;
}

typedef struct {
    sl_work_consumer consumer;
    const sl_tokenizer *tokenizer;
    const sl_log *log;
    bool frees_documents;
    bool bounded;         /* it refuses a document that the budget has no room to cut into pieces */
    int64_t reader_bytes; /* main memory that the documents' reader holds meanwhile */

    int64_t words; /* that the consumer has taken */
    sl_work waiting;
} sl_batcher;

/* A document may wait for others, and for its answer, until a flush. */
sl_status sl_batcher_put(sl_batcher *batcher, sl_document document, sl_error *error);
sl_status sl_batcher_flush(sl_batcher *batcher, sl_error *error);

/* Ends every batcher, whatever the `outcome` so far: the documents before a failure still get their
 * turn. Returns the failure of the earliest document. */
sl_status sl_batcher_finish(sl_batcher *batcher, sl_status outcome, sl_error *error);

/* The main memory that the budget leaves for the next document. 0 is no limit: the batcher is not
 * `bounded`, or the budget is a GPU's. */
int64_t sl_batcher_room(const sl_batcher *batcher);

/* For planning only: the work of a document of so many words in one sentence, or of its largest
 * window. Free it even after a failure. */
sl_status sl_synthetic_work(sl_work *work, int64_t words, const sl_config *config, sl_error *error);

#endif
