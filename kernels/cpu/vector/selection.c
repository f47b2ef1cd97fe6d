/* Keeping the best spans, and each one's best antecedents. */
#include "kernels/cpu/vector/vector.h"

/* The best scores are those above `rank`, and `ties` of those that equal it. */
typedef struct {
    uint32_t rank;
    int64_t ties;
} cutoff;

/* Finds the wanted-th highest rank one byte at a time, in linear time and without memory. */
static cutoff find_cutoff(const float *scores, int64_t stride, int64_t count, int64_t wanted) {
    cutoff found = {0, wanted};
    uint32_t known = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
        int32_t counts[256] = {0};
        for (int64_t i = 0; i < count; i++) {
            uint32_t rank = sl_score_rank(scores[i * stride]);
            if ((rank & known) == found.rank)
                counts[rank >> shift & 255]++;
        }
        uint32_t byte = 255;
        for (; byte > 0 && counts[byte] < found.ties; byte--)
            found.ties -= counts[byte];
        found.rank |= byte << shift;
        known |= 255u << shift;
    }
    return found;
}

INLINE bool admit(cutoff *limit, float score) {
    uint32_t rank = sl_score_rank(score);
    return rank > limit->rank || (rank == limit->rank && limit->ties-- > 0);
}

static void select_top(sl_backend *backend, sl_tensor chosen, sl_tensor scores,
                       sl_documents documents) {
    for (int64_t d = 0; d < documents.count; d++) {
        const int32_t *own = integers_of(documents.device_starts, d);
        const int32_t *next = integers_of(documents.device_starts, d + 1);
        int32_t row = own[SL_DOCUMENT_CANDIDATE], place = own[SL_DOCUMENT_SPAN];
        cutoff limit =
            find_cutoff(row_of(scores, row), scores.stride, next[SL_DOCUMENT_CANDIDATE] - row,
                        next[SL_DOCUMENT_SPAN] - place);
        for (; place < next[SL_DOCUMENT_SPAN]; row++)
            if (admit(&limit, *row_of(scores, row)))
                *integers_of(chosen, place++) = row;
    }
}

static void choose_antecedents(sl_backend *backend, sl_tensor pairs, sl_tensor coarse,
                               sl_anaphors tile, sl_tensor mention, sl_tensor products,
                               sl_tensor speakers) {
    const int64_t start = sl_tile_row(&tile, 0).first_span;
#pragma omp parallel for schedule(static, 1) if (is_large(products))
    for (int64_t row = 0; row < tile.count; row++) {
        sl_anaphor anaphor = sl_tile_row(&tile, row);
        int32_t i = (int32_t)(tile.first + row), first = (int32_t)anaphor.first_span;
        int64_t pair = anaphor.first_pair;
        float own = *row_of(mention, i);
        float *scores = products.data ? row_of(products, row) + (first - start) : NULL;
        cutoff limit = {0};
        if (scores) {
            for (int32_t j = first; j < i; j++)
                scores[j - first] += own + *row_of(mention, j);
            limit = find_cutoff(scores, 1, i - first, anaphor.end_pair - pair);
        }
        for (int32_t j = i - 1; pair < anaphor.end_pair; j--) {
            if (scores && !admit(&limit, scores[j - first]))
                continue;
            bool same = speakers.data && *integers_of(speakers, i) == *integers_of(speakers, j);
            int32_t *listed = integers_of(pairs, pair);
            listed[SL_PAIR_ANAPHOR] = i;
            listed[SL_PAIR_ANTECEDENT] = j;
            listed[SL_PAIR_FEATURE] = sl_distance_bucket(i - j) + (same ? SL_DISTANCE_BUCKETS : 0);
            *row_of(coarse, pair++) = scores ? scores[j - first] : own + *row_of(mention, j);
        }
    }
}

SL_INSTALLER(selection, SL_INSTRUCTION_SET) {
    ops->select_top = select_top;
    ops->choose_antecedents = choose_antecedents;
}
