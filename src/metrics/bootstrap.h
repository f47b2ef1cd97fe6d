/* Whether one response is better than another: a paired bootstrap over documents. */
#ifndef SL_METRICS_BOOTSTRAP_H
#define SL_METRICS_BOOTSTRAP_H

#include "metrics/metrics.h"

enum {
    SL_RESAMPLES = 10000,
    /* Of two equal systems, one wins all of five documents once in 16 tries, which is above 5%. */
    SL_FEWEST_RESAMPLED = 6,
};

typedef struct {
    double difference;
    double low, high; /* the 95% interval */
    double p;         /* two-sided */
} sl_difference;

typedef struct {
    sl_difference f1s[SL_F1_COUNT];
    bool resampled; /* if not, the documents are too few, and there is no interval and no p */
    int64_t better, worse; /* documents, by CoNLL F1 */
} sl_comparison;

/* The first's F1 minus the second's, or 0 if they differ only by rounding. */
double sl_f1_difference(const sl_scores *first, const sl_scores *second, sl_f1 which);

/* Each side has the scores of the same `count` documents. The seed is fixed. */
sl_status sl_compare(sl_comparison *comparison, const sl_scores *first, const sl_scores *second,
                     int64_t count, sl_error *error);

#endif
