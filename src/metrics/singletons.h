/* Clusters of one mention. Some corpora mark them and others do not, and scoring one kind against
 * the other costs many points. */
#ifndef SL_METRICS_SINGLETONS_H
#define SL_METRICS_SINGLETONS_H

#include <stdbool.h>

#include "base/log.h"
#include "data/clusters.h"

/* Start from {.drop = ...}. */
typedef struct {
    bool drop;
    int64_t in_key, in_response; /* kept so far */
} sl_singletons;

/* Call before sl_scores_add: drops both sides' singletons in place, or counts them. Both sides are
 * grouped, and stay so. A partly labelled key's singletons tell nothing of its scheme. */
void sl_singletons_apply(sl_singletons *singletons, bool partly_labelled, sl_clusters *key,
                         sl_clusters *response);

/* Call after the last document: warns if only one side had any. */
void sl_singletons_warn(const sl_singletons *singletons, const sl_log *log);

#endif
