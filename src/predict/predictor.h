/* Predicts documents in order: a long one window by window, and short ones packed together. With no
 * engine it only plans, in the very same steps. */
#ifndef SL_PREDICT_PREDICTOR_H
#define SL_PREDICT_PREDICTOR_H

#include "predict/decode.h"
#include "runtime/engine.h"

/* It may change the document. */
typedef sl_status sl_consumer(void *context, sl_document *document, const sl_decoded *prediction,
                              sl_error *error);

typedef struct {
    const sl_model_spec *spec;
    sl_planner *planner;
    sl_engine *engine; /* whose planner that is; NULL to plan only */
    sl_consumer *consume;
    void *context;
    bool frees_documents;
    const sl_log *log;
    sl_progress progress; /* in words */
    bool bounded;         /* it refuses a document that the budget has no room to cut into pieces */
    int64_t reader_bytes; /* main memory that the documents' reader holds meanwhile */

    sl_document waiting[SL_MOST_PACKED];
    int64_t waiting_count, waiting_words;
} sl_predictor;

/* A short document may wait for others, until a flush. */
sl_status sl_predictor_put(sl_predictor *predictor, sl_document document, sl_error *error);
sl_status sl_predictor_flush(sl_predictor *predictor, sl_error *error);

/* The main memory that the budget leaves for the next document. 0 is no limit: the predictor is not
 * `bounded`, or the budget is a GPU's. */
int64_t sl_predictor_room(const sl_predictor *predictor);

enum { SL_MOST_SYNTHETIC_WORDS = 10000000 };

/* English takes 1.1 to 1.25 pieces a word with BERT's vocabularies. */
#define SL_ASSUMED_PIECES_A_WORD 1.3

/* Plans for a document of `*(int64_t *)count` words in one sentence. It is a `list_documents`. */
sl_status sl_predictor_plan_synthetic(void *count, sl_planner *planner, sl_error *error);

/* The main memory for a window's outcome and the memory of entities. */
int64_t sl_window_host_bytes(const sl_planner *planner, const sl_example *window);

#endif
