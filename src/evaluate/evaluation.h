/* Sums a model's loss and scores over labelled documents. */
#ifndef SL_EVALUATE_EVALUATION_H
#define SL_EVALUATE_EVALUATION_H

#include "metrics/metrics.h"
#include "metrics/singletons.h"
#include "predict/files.h"

typedef enum { SL_OF_HEADS, SL_OF_TYPES, SL_OF_NUMBERS, SL_OF_FORMS, SL_ACCURACIES } sl_accuracy_of;

extern const char *const sl_accuracy_names[SL_ACCURACIES];

/* Among the predicted mentions for which both the data and the model give that attribute. */
typedef struct {
    int64_t right, judged;
} sl_accuracy;

/* Start from {0}, or {.singletons.drop = true}. */
typedef struct {
    sl_scores scores;
    sl_singletons singletons;
    int64_t documents, partly_labelled, gold_spans, gold_spans_kept;
    double summed_loss;
    sl_accuracy accuracies[SL_ACCURACIES];
} sl_evaluation;

/* Its context is an sl_evaluation. If singletons are dropped, the document loses them. */
sl_receiver sl_evaluation_add;

/* Adds a model's results on one file or folder of labelled documents, which must have some. */
sl_status sl_evaluate(sl_files files, sl_evaluation *evaluation, const sl_log *log,
                      sl_error *error);

/* Adds the sums over other documents. */
void sl_evaluation_merge(sl_evaluation *evaluation, const sl_evaluation *other);

double sl_evaluation_loss(const sl_evaluation *evaluation); /* the mean over documents */
double sl_evaluation_mention_recall(const sl_evaluation *evaluation);

/* What `evaluate --json` prints. NULL if out of memory. */
json_t *sl_evaluation_json(const sl_evaluation *evaluation);

#endif
