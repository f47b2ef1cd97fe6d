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
 * inclusive, the width is end - start, and the cluster is a gold mention's or one of those below.
 */
enum { SL_SPAN_START, SL_SPAN_END, SL_SPAN_WIDTH, SL_SPAN_CLUSTER, SL_SPAN_COLUMNS };

/* The second is for a span that a partly labelled document does not mark. */
enum { SL_NO_MENTION = -1, SL_UNLABELLED = -2 };

/* The columns of an I32 list of pairs (i, j) of kept spans, j < i. The feature is the distance's
 * bucket, plus SL_DISTANCE_BUCKETS if the speakers are given and the same. */
enum { SL_PAIR_ANAPHOR, SL_PAIR_ANTECEDENT, SL_PAIR_FEATURE, SL_PAIR_COLUMNS };

enum { SL_DISTANCE_BUCKETS = 10 };

SL_SHARED int32_t sl_distance_bucket(int32_t distance) {
    if (distance <= 4)
        return distance;
    return 5 + (distance >= 8) + (distance >= 16) + (distance >= 32) + (distance >= 64);
}

/* The columns of an I32 table of where documents start, when their candidates, their kept spans
 * and their pairs each lie one after another. */
enum { SL_DOCUMENT_CANDIDATE, SL_DOCUMENT_SPAN, SL_DOCUMENT_PAIR, SL_DOCUMENT_COLUMNS };

/* A last row has the number of candidates and of kept spans. A document may have none. */
typedef struct {
    const int32_t *starts;   /* [count + 1, SL_DOCUMENT_COLUMNS] on the host */
    sl_tensor device_starts; /* I32, the same numbers */
    int64_t count;           /* at least 1 */
} sl_documents;

/* Consecutive anaphors. A document's anaphor i has min(i, limit) pairs, nearest antecedent first,
 * and the pairs of all anaphors are packed in order. So every shape is known without asking the
 * device. Tensors that go with a tile start at the tile's first anaphor, or at its first pair. */
typedef struct {
    sl_documents documents;
    int64_t limit;
    int64_t first, count;
    int64_t first_pair, pair_count;
} sl_anaphors;

/* The number of pairs that a document's anaphors before this one have. */
SL_SHARED int64_t sl_pairs_before(int64_t anaphor, int64_t limit) {
    int64_t short_rows = anaphor < limit ? anaphor : limit;
    return short_rows * (short_rows - 1) / 2 + (anaphor - short_rows) * limit;
}

typedef struct {
    int64_t first_span;           /* of its document */
    int64_t first_pair, end_pair; /* its own */
} sl_anaphor;

/* Looks a kept span, or the end of them all, up in the rows of `starts`. */
SL_SHARED sl_anaphor sl_find_anaphor(const int32_t *starts, int64_t stride, int64_t documents,
                                     int64_t limit, int64_t span) {
    int64_t low = 0, high = documents - 1;
    while (low < high) {
        int64_t middle = (low + high + 1) / 2;
        if (starts[middle * stride + SL_DOCUMENT_SPAN] <= span)
            low = middle;
        else
            high = middle - 1;
    }
    int64_t first_span = starts[low * stride + SL_DOCUMENT_SPAN], own = span - first_span;
    int64_t first_pair = starts[low * stride + SL_DOCUMENT_PAIR] + sl_pairs_before(own, limit);
    sl_anaphor found = {first_span, first_pair, first_pair + (own < limit ? own : limit)};
    return found;
}

/* For the host. Its pairs are counted among those of all documents. */
static inline sl_anaphor sl_anaphor_at(const sl_anaphors *any, int64_t span) {
    return sl_find_anaphor(any->documents.starts, SL_DOCUMENT_COLUMNS, any->documents.count,
                           any->limit, span);
}

/* For the host: a tile in the same documents. */
static inline sl_anaphors sl_some_anaphors(sl_anaphors any, int64_t first, int64_t count) {
    any.first = first;
    any.count = count;
    any.first_pair = sl_anaphor_at(&any, first).first_pair;
    any.pair_count = sl_anaphor_at(&any, first + count).first_pair - any.first_pair;
    return any;
}

/* For back ends: the tile's row `row`, with its pairs counted from the tile's first. */
SL_SHARED sl_anaphor sl_tile_row(const sl_anaphors *tile, int64_t row) {
    const sl_tensor *starts = &tile->documents.device_starts;
    sl_anaphor found = sl_find_anaphor((const int32_t *)starts->data, starts->stride,
                                       tile->documents.count, tile->limit, tile->first + row);
    found.first_pair -= tile->first_pair;
    found.end_pair -= tile->first_pair;
    return found;
}

#endif
