/* How segments, spans and pairs are laid out for the operations. */
#ifndef SL_KERNELS_LAYOUTS_H
#define SL_KERNELS_LAYOUTS_H

#include "kernels/tensor.h"

/* Runs of rows that attend only to themselves, packed without padding. Segment s has the rows from
 * starts[s] - starts[0] up to starts[s + 1] - starts[0]. */
typedef struct {
    const int32_t *starts;   /* [count + 1] on the host: places in the whole document */
    sl_tensor device_starts; /* I32 [count + 1, 1], the same numbers */
    int64_t count, longest, heads;
} sl_segments;

/* Which row of a table of relative positions a query and a key use, by their distance: the query's
 * position less the key's. A greater distance never has an earlier row. */
typedef struct {
    const int32_t *rows;   /* [2 farthest + 1] on the host, from the distance -farthest on */
    sl_tensor device_rows; /* I32 [2 farthest + 1, 1], the same numbers */
    int64_t farthest;      /* at least the longest segment's length less 1 */
} sl_buckets;

typedef struct {
    int64_t first, count;
} sl_reach;

/* The rows that a segment of this length can use. They are widened to multiples of 8, which suit
 * tensor cores, but not past the table's end. */
static inline sl_reach sl_reach_of(sl_buckets buckets, int64_t length, int64_t table_rows) {
    int64_t farthest = length > 0 ? length - 1 : 0;
    int64_t first = (int64_t)buckets.rows[buckets.farthest - farthest] / 8 * 8;
    int64_t end = (int64_t)buckets.rows[buckets.farthest + farthest] / 8 * 8 + 8;
    sl_reach reach = {first, (end < table_rows ? end : table_rows) - first};
    return reach;
}

/* The columns of an I32 list of spans, which is ordered by start and then end. The end is
 * inclusive, the width is end - start, and the cluster is -1 for a span that is no gold mention. */
enum { SL_SPAN_START, SL_SPAN_END, SL_SPAN_WIDTH, SL_SPAN_CLUSTER, SL_SPAN_COLUMNS };

/* The columns of an I32 list of pairs (i, j) of kept spans, j < i. The feature is the distance's
 * bucket, plus SL_DISTANCE_BUCKETS if the speakers are given and the same. */
enum { SL_PAIR_ANAPHOR, SL_PAIR_ANTECEDENT, SL_PAIR_FEATURE, SL_PAIR_COLUMNS };

enum { SL_DISTANCE_BUCKETS = 10 };

SL_SHARED int32_t sl_distance_bucket(int32_t distance) {
    if (distance <= 4)
        return distance;
    return 5 + (distance >= 8) + (distance >= 16) + (distance >= 32) + (distance >= 64);
}

/* Consecutive anaphors. Anaphor i has min(i, limit) pairs, nearest antecedent first, and the pairs
 * of all anaphors are packed in order. So every shape is known without asking the device. Tensors
 * that go with a tile start at the tile's first anaphor, or at that anaphor's first pair. */
typedef struct {
    int64_t first, count, limit;
} sl_anaphors;

/* The number of pairs that the anaphors before this one have. */
SL_SHARED int64_t sl_pairs_before(int64_t anaphor, int64_t limit) {
    int64_t short_rows = anaphor < limit ? anaphor : limit;
    return short_rows * (short_rows - 1) / 2 + (anaphor - short_rows) * limit;
}

/* Where the pairs of the tile's row `row` start, counted from the tile's first pair. */
SL_SHARED int64_t sl_row_start(sl_anaphors tile, int64_t row) {
    return sl_pairs_before(tile.first + row, tile.limit) - sl_pairs_before(tile.first, tile.limit);
}

#endif
