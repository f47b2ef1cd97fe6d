/* Attention, one head of one segment a thread, all in that thread's cache.
 *
 * It takes TILE_COLUMNS queries at a time (in the backward pass, keys) and lays them side by side.
 * Their scores then come out of one product in the order that the next one reads, and a softmax
 * runs down the columns, with no sum across a vector. */
#include "kernels/cpu/vector/relative_terms.h"

static sl_mask mask_of(const head *h, int64_t query) {
    int64_t row = (h->first_place + query) * h->attention->segments.heads + h->index;
    return sl_row_mask(h->attention->dropout, row);
}

static float *log_sum_of(const head *h, int64_t query) {
    return row_of(h->attention->log_sums, h->first_row + query) + h->index;
}

/* Leaves each column's probabilities, still to be multiplied by its entry in `inverses`. */
static void softmax_columns(const head *h, tile_row *scores, int64_t first, int64_t count,
                            float *inverses) {
    enum { RUN = 32 };
    tile_row highest, sums = {0};
    memcpy(highest, scores[0], sizeof highest);
    for (int64_t key = 1; key < h->length; key++) {
#pragma omp simd
        for (int c = 0; c < TILE_COLUMNS; c++)
            highest[c] = scores[key][c] > highest[c] ? scores[key][c] : highest[c];
    }
    /* In runs, since one key often has most of the weight, and would swallow the rest one by one.
     */
    for (int64_t start = 0; start < h->length; start += RUN) {
        tile_row run = {0};
        for (int64_t key = start; key < sl_min(start + RUN, h->length); key++) {
#pragma omp simd
            for (int c = 0; c < TILE_COLUMNS; c++)
                run[c] += scores[key][c] = exponential(scores[key][c] - highest[c]);
        }
        add_scaled(sums, 1, run, TILE_COLUMNS);
    }
    for (int64_t c = 0; c < count; c++) {
        *log_sum_of(h, first + c) = highest[c] + logf(sums[c]);
        inverses[c] = 1 / sums[c];
    }
}

static void drop_from_columns(const head *h, tile_row *scores, int64_t first) {
    sl_mask any = mask_of(h, first);
    uint32_t keys[TILE_COLUMNS];
    for (int c = 0; c < TILE_COLUMNS; c++)
        keys[c] = mask_of(h, first + c).key;
    for (int64_t key = 0; key < h->length; key++) {
#pragma omp simd
        for (int c = 0; c < TILE_COLUMNS; c++)
            scores[key][c] *=
                sl_mask_at((sl_mask){keys[c], any.threshold, any.scale}, (uint32_t)key);
    }
}

static void head_forward(head *h) {
    const sl_attention *attention = h->attention;
    sl_tensor keys = dense_copy(h, part(h, attention->qkv, KEYS));
    sl_tensor values = dense_copy(h, part(h, attention->qkv, VALUES));
    sl_tensor block = take(h, h->width, TILE_COLUMNS), scores = take(h, h->length, TILE_COLUMNS);
    sl_tensor terms =
        attention->relative.positions.data ? find_relative_terms(h, QUERIES).sums : SL_ABSENT;
    for (int64_t first = 0; first < h->length; first += TILE_COLUMNS) {
        int64_t count = sl_min(TILE_COLUMNS, h->length - first);
        tile_row inverses;
        lay_side_by_side(block, sl_rows(part(h, attention->qkv, QUERIES), first, count), h->scale);
        scores_of(scores, keys, block, count);
        if (terms.data)
            add_rows(scores, sl_columns(terms, first, count));
        softmax_columns(h, scores.data, first, count, inverses);
        if (attention->dropout.probability > 0)
            drop_from_columns(h, scores.data, first);
        sl_tensor out = sl_rows(part(h, attention->out, 0), first, count);
        weighted_sums(out, scores, values, block);
        for (int64_t r = 0; r < count; r++)
            set_scaled(row_of(out, r), inverses[r], row_of(out, r), out.columns);
    }
}

/* What the backward pass needs of a query. */
typedef struct __attribute__((may_alias)) {
    float log_sum, expected; /* the latter is d_out . out */
    sl_mask mask;
} query_facts;

/* Turns scores into dropped probabilities, and the gradient of those into the unscaled scores'. */
static void softmax_backward(const head *h, tile_row *weights, tile_row *gradient,
                             const query_facts *facts, int64_t first_key) {
    for (int64_t query = 0; query < h->length; query++) {
        query_facts own = facts[query];
        float *w = weights[query], *d = gradient[query], scale = h->scale;
#pragma omp simd
        for (int c = 0; c < TILE_COLUMNS; c++) {
            float probability = exponential(w[c] - own.log_sum);
            float kept = sl_mask_at(own.mask, (uint32_t)first_key + (uint32_t)c);
            w[c] = probability * kept;
            d[c] = scale * probability * (d[c] * kept - own.expected);
        }
    }
}

/* `terms` are optional. They are added to the scores, and replaced by the scores' gradient. */
static void head_backward(head *h, sl_tensor d_qkv, sl_tensor all_d_out, sl_tensor terms) {
    sl_tensor qkv = h->attention->qkv, out = part(h, h->attention->out, 0);
    sl_tensor queries = dense_copy(h, part(h, qkv, QUERIES));
    sl_tensor keys = dense_copy(h, part(h, qkv, KEYS)),
              d_out = dense_copy(h, part(h, all_d_out, 0));
    sl_tensor d_queries = take(h, h->length, h->width), block = take(h, h->width, TILE_COLUMNS);
    sl_tensor weights = take(h, h->length, TILE_COLUMNS),
              d_scores = take(h, h->length, TILE_COLUMNS);
    query_facts *facts = take(h, h->length, SL_PANEL_ROWS).data;
    set_zero(d_queries.data, d_queries.rows * d_queries.stride);
    for (int64_t q = 0; q < h->length; q++)
        facts[q] = (query_facts){*log_sum_of(h, q), dot(row_of(d_out, q), row_of(out, q), h->width),
                                 mask_of(h, q)};
    for (int64_t first = 0; first < h->length; first += TILE_COLUMNS) {
        int64_t count = sl_min(TILE_COLUMNS, h->length - first);
        lay_side_by_side(block, sl_rows(keys, first, count), h->scale);
        scores_of(weights, queries, block, count);
        if (terms.data)
            add_rows(weights, sl_columns(terms, first, count));
        lay_side_by_side(block, sl_rows(part(h, qkv, VALUES), first, count), 1);
        scores_of(d_scores, d_out, block, count);
        softmax_backward(h, weights.data, d_scores.data, facts, first);
        weighted_sums(sl_rows(part(h, d_qkv, VALUES), first, count), weights, d_out, block);
        weighted_sums(sl_rows(part(h, d_qkv, KEYS), first, count), d_scores, queries, block);
        add_weighted_rows(d_queries, d_scores, sl_rows(keys, first, count));
        if (terms.data)
            copy_rows(sl_columns(terms, first, count), sl_columns(d_scores, 0, count));
    }
    copy_rows(part(h, d_qkv, QUERIES), d_queries);
}

static void attention_forward(sl_backend *backend, const sl_attention *attention,
                              sl_tensor scratch) {
    int64_t tasks = attention->segments.count * attention->segments.heads;
#pragma omp parallel for schedule(dynamic)
    for (int64_t task = 0; task < tasks; task++) {
        head h = head_of(backend, attention, task, scratch);
        head_forward(&h);
    }
}

/* All segments add to the same positions, so they do that last and in turn. */
static void relative_backward(sl_backend *backend, sl_tensor d_qkv, sl_tensor d_positions,
                              sl_tensor d_out, const sl_attention *attention, sl_tensor scratch) {
    int64_t tasks = attention->segments.count * attention->segments.heads;
#pragma omp parallel for ordered schedule(dynamic)
    for (int64_t task = 0; task < tasks; task++) {
        head h = head_of(backend, attention, task, scratch);
        relative_terms terms = find_relative_terms(&h, KEYS);
        head_backward(&h, d_qkv, d_out, terms.sums);
        sl_tensor d_tables[] = {side_backward(&h, &terms, QUERIES, d_qkv),
                                side_backward(&h, &terms, KEYS, d_qkv)};
#pragma omp ordered
        for (int side = QUERIES; side <= KEYS; side++)
            add_to_positions(&h, side, d_positions, d_tables[side]);
    }
}

static void attention_backward(sl_backend *backend, sl_tensor d_qkv, sl_tensor d_positions,
                               sl_tensor d_out, const sl_attention *attention, sl_tensor scratch) {
    if (attention->relative.positions.data) {
        relative_backward(backend, d_qkv, d_positions, d_out, attention, scratch);
        return;
    }
    int64_t tasks = attention->segments.count * attention->segments.heads;
#pragma omp parallel for schedule(dynamic)
    for (int64_t task = 0; task < tasks; task++) {
        head h = head_of(backend, attention, task, scratch);
        head_backward(&h, d_qkv, d_out, SL_ABSENT);
    }
}

SL_INSTALLER(attention, SL_INSTRUCTION_SET) {
    ops->attention_forward = attention_forward;
    ops->attention_backward = attention_backward;
}
