/* Mentions grouped into clusters. */
#ifndef SL_DATA_CLUSTERS_H
#define SL_DATA_CLUSTERS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    int32_t start, end; /* words from the document's start, both inclusive */
    int32_t cluster;
    float confidence; /* predictions only */
} sl_mention;

/* Start from {0}. Once grouped, `cluster` runs from 0 to count - 1, each cluster's mentions are
 * adjacent, and no cluster is empty. */
typedef struct {
    sl_mention *mentions;
    int64_t mention_count, capacity;
    int32_t count;
} sl_clusters;

/* Orders mentions by start, the longest first, for qsort. */
int sl_by_opening(const void *first, const void *second);

/* Orders mentions by start and then end, for qsort. */
int sl_by_span(const void *first, const void *second);

/* `mention.cluster` may be any number that is not negative. Group after the last one. */
sl_status sl_clusters_add(sl_clusters *clusters, sl_mention mention, sl_error *error);

/* Numbers the clusters in the order in which each was first added to, and sorts each one's
 * mentions by start and then end. */
sl_status sl_clusters_group(sl_clusters *clusters, sl_error *error);

/* Whether that would leave the mentions as they are, with none repeated in a cluster. */
bool sl_clusters_are_grouped(const sl_clusters *clusters);

/* Merges grouped clusters that share a span and drops repeated spans. `merges` is set to the
 * number of clusters lost. */
sl_status sl_clusters_merge_shared(sl_clusters *clusters, int64_t *merges, sl_error *error);

sl_status sl_clusters_copy(sl_clusters *copy, const sl_clusters *clusters, sl_error *error);

void sl_clusters_free(sl_clusters *clusters);

#endif
