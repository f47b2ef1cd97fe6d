/* What became of each mention and cluster of one document's key and response. */
#ifndef SL_EVALUATE_ERRORS_ALIGNMENT_H
#define SL_EVALUATE_ERRORS_ALIGNMENT_H

#include "data/document.h"

/* An anaphor is a key mention that is not its entity's first. docs/scoring.md defines the rest. */
typedef enum {
    SL_LINK_RIGHT,
    SL_LINK_WRONG,
    SL_LINK_ABSENT,
    SL_LINK_MENTION_MISSED,
    SL_ANAPHOR_OUTCOMES,
    SL_LINK_FALSE = SL_ANAPHOR_OUTCOMES, /* a first mention, linked to another entity */
    SL_LINK_NOT_DUE,                     /* any other first mention, or a spurious one */
} sl_link_outcome;

/* The numbers of mentions are -1 for none. */
typedef struct {
    int32_t start, end, cluster;
    int32_t twin;             /* the same span on the other side */
    int32_t near;             /* without a twin: one there that overlaps it, and has none either */
    int32_t previous;         /* the nearest earlier one of its cluster */
    int32_t previous_matched; /* the nearest of those that has a twin */
    sl_link_outcome link;     /* the same for twins */
} sl_aligned_mention;

/* The mentions that a cluster shares with one cluster of the other side. */
typedef struct {
    int32_t cluster, other;
    int32_t size, first_mention;
} sl_cluster_part;

typedef struct {
    int32_t size; /* may be 0 once repeats are gone */
    int32_t first_mention;
    int32_t part_count;
    const sl_cluster_part *parts; /* the largest first */
} sl_aligned_cluster;

typedef struct {
    sl_aligned_mention *mentions; /* by start and then end; a span is only in its first cluster */
    sl_aligned_cluster *clusters;
    sl_cluster_part *parts;
    int32_t mention_count, cluster_count;
} sl_aligned_side;

typedef struct {
    sl_aligned_side key, response;
} sl_alignment;

/* The document has the key's clusters. Free the result even after a failure. */
sl_status sl_align(sl_alignment *alignment, const sl_document *document,
                   const sl_clusters *response, sl_error *error);

void sl_alignment_free(sl_alignment *alignment);

#endif
