/* Predicts documents in order: a long one window by window, and short ones packed together. With no
 * engine it only plans, in the very same steps. */
#ifndef SL_RUN_RESOLVER_H
#define SL_RUN_RESOLVER_H

#include "model/prediction.h"
#include "run/engine.h"

/* It may change the document. */
typedef sl_status sl_consumer(void *context, sl_document *document, const sl_prediction *prediction,
                              sl_error *error);

typedef struct {
    const sl_blueprint *blueprint;
    sl_planner *planner;
    sl_engine *engine; /* whose planner that is; NULL to plan only */
    sl_consumer *consume;
    void *context;
    bool frees_documents;
    const sl_log *log;
    sl_progress progress; /* in words */

    sl_document waiting[SL_MOST_PACKED];
    int64_t waiting_count, waiting_words;
} sl_resolver;

/* A short document may wait for others, until a flush. */
sl_status sl_resolver_put(sl_resolver *resolver, sl_document document, sl_error *error);
sl_status sl_resolver_flush(sl_resolver *resolver, sl_error *error);

enum { SL_MOST_IMAGINED_WORDS = 10000000 };

/* English takes 1.1 to 1.25 pieces a word with BERT's vocabularies. */
#define SL_ASSUMED_PIECES_A_WORD 1.3

/* Plans for a document of `*(int64_t *)count` words in one sentence. It is a `list_documents`. */
sl_status sl_resolver_imagine(void *count, sl_planner *planner, sl_error *error);

/* The main memory that a document takes while it is read and written. NULL is an imagined one. */
int64_t sl_document_host_bytes(const sl_document *document, int64_t words);

/* The main memory for a window's outcome and the memory of entities. */
int64_t sl_window_host_bytes(const sl_planner *planner, const sl_example *window);

#endif
