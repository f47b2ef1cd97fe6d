/* Coreference metrics, as the CoNLL-2012 reference scorer and LEA's compute them. */
#ifndef SL_METRICS_METRICS_H
#define SL_METRICS_METRICS_H

#include <jansson.h>

#include "data/clusters.h"

typedef enum {
    SL_METRIC_MENTIONS,
    SL_METRIC_MUC,
    SL_METRIC_BCUB,
    SL_METRIC_CEAFM,
    SL_METRIC_CEAFE,
    SL_METRIC_BLANC,
    SL_METRIC_LEA,
    SL_METRIC_COUNT
} sl_metric;

typedef struct {
    double recall_numerator, recall_denominator;
    double precision_numerator, precision_denominator;
} sl_tally;

/* Sums over documents; start from {0}. It holds only doubles, so two add up field by field. */
typedef struct {
    sl_tally tallies[SL_METRIC_COUNT]; /* BLANC's counts its coreference links */
    sl_tally non_links;                /* BLANC's other half */
} sl_scores;

/* Each from 0 to 1. A zero denominator scores 0. */
typedef struct {
    double recall, precision, f1;
} sl_measure;

/* Adds one document. Both sides are grouped, and singletons are scored. A span that the response
 * repeats stays in its first cluster only; the key may have one span in several clusters. */
sl_status sl_scores_add(sl_scores *scores, const sl_clusters *key, const sl_clusters *response,
                        sl_error *error);

/* Adds the sums over other documents, so many times. */
void sl_scores_merge(sl_scores *scores, const sl_scores *other, double times);

sl_measure sl_scores_measure(const sl_scores *scores, sl_metric metric);

/* The means over MUC, B-cubed and CEAF-e. */
sl_measure sl_scores_conll(const sl_scores *scores);

/* The F1s by which documents and responses are compared. */
typedef enum { SL_F1_MENTIONS, SL_F1_MUC, SL_F1_BCUB, SL_F1_CEAFE, SL_F1_CONLL, SL_F1_COUNT } sl_f1;

double sl_scores_f1(const sl_scores *scores, sl_f1 which);

/* What `score --json` prints. NULL means out of memory. */
json_t *sl_scores_json(const sl_scores *scores);

#endif
