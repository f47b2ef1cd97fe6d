/* Turns documents into work, in order: a long one window by window, and short ones packed together.
 * Planning and running are its two consumers, so both see the very same work. */
#ifndef SL_PREDICT_BATCHER_H
#define SL_PREDICT_BATCHER_H

#include "base/log.h"
#include "plan/planner.h"

/* The most that a document's links can come to. */
typedef struct {
    int64_t spans, slots; /* kept spans, and antecedents of each */
} sl_link_extent;

/* Whole documents, or one window of a long document. */
typedef struct {
    int64_t count;
    sl_document *documents;
    sl_example examples[SL_MOST_PACKED];
    sl_link_extent extents[SL_MOST_PACKED]; /* of the whole documents */
    sl_example joined;                      /* all the examples, if there are several */
    int64_t host_bytes;                     /* of all this, its links and its reader */
    bool is_window;
    int32_t first_word; /* of a window */
} sl_work;

typedef struct {
    const sl_planning *terms;
    sl_status (*take)(void *context, const sl_work *work, sl_error *error);
    /* The main memory that is not free for documents. */
    int64_t (*held_bytes)(const void *context);
    void *context;
} sl_work_consumer;

typedef struct {
    sl_work_consumer consumer;
    const sl_tokenizer *tokenizer;
    const sl_log *log;
    bool frees_documents;
    bool bounded;         /* it refuses a document that the budget has no room to cut into pieces */
    int64_t reader_bytes; /* main memory that the documents' reader holds meanwhile */

    int64_t words; /* that the consumer has taken */
    sl_document waiting[SL_MOST_PACKED];
    int64_t waiting_count, waiting_words;
} sl_batcher;

/* A short document may wait for others, until a flush. */
sl_status sl_batcher_put(sl_batcher *batcher, sl_document document, sl_error *error);
sl_status sl_batcher_flush(sl_batcher *batcher, sl_error *error);

/* The main memory that the budget leaves for the next document. 0 is no limit: the batcher is not
 * `bounded`, or the budget is a GPU's. */
int64_t sl_batcher_room(const sl_batcher *batcher);

/* For planning only: the work of a document of so many words in one sentence, or of its largest
 * window. Free its example. */
sl_status sl_synthetic_work(sl_work *work, int64_t words, const sl_config *config, sl_error *error);

#endif
