/* How many errors of each kind a response has. */
#ifndef SL_EVALUATE_ERRORS_COUNTS_H
#define SL_EVALUATE_ERRORS_COUNTS_H

#include "evaluate/errors/alignment.h"
#include "evaluate/errors/kinds.h"
#include "evaluate/score.h"

/* The most words from an anaphor's start back to that of its entity's previous mention, in each
 * band of distances but the last. */
enum { SL_DISTANCE_BANDS = 5 };
extern const int32_t sl_band_limits[SL_DISTANCE_BANDS - 1];

/* Without a twin, a mention is missed if it is the key's, and spurious if the response's. */
typedef struct {
    int64_t all, unmatched;
    int64_t wrong_boundaries; /* among the unmatched */
} sl_mention_counts;

/* With several parts, a cluster is split if it is the key's, and a merge if the response's. */
typedef struct {
    int64_t all, unmatched, divided;
    int64_t extra_parts;
    int64_t misplaced; /* matched mentions outside their cluster's largest part */
} sl_cluster_errors;

typedef struct {
    sl_mention_counts mentions, by_kind[SL_MENTION_KIND_COUNT];
    sl_cluster_errors clusters;
} sl_side_errors;

typedef struct {
    int64_t outcomes[SL_LINK_NOT_DUE + 1];
} sl_link_counts;

typedef struct {
    sl_side_errors key, response;
    sl_link_counts links, links_by_kind[SL_MENTION_KIND_COUNT];
    sl_link_counts links_by_distance[SL_DISTANCE_BANDS]; /* of anaphors only */
} sl_error_counts;

/* Start from {0}, and free `documents`. */
typedef struct {
    sl_error_counts total;
    sl_error_counts *documents; /* [the key's documents] */
} sl_analysis;

sl_status sl_analyze(sl_analysis *analysis, const sl_scoring *scoring, sl_error *error);

int64_t sl_count_anaphors(const sl_link_counts *links);
int32_t sl_count_misplaced(const sl_aligned_cluster *cluster);

#endif
