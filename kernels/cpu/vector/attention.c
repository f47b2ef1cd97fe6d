/* Attention, one head of one segment a thread, all in that thread's cache. The keys and values are
 * packed once, and the queries go past them a block at a time. */
#include "kernels/cpu/vector/relative_terms.h"
#include "kernels/cpu/vector/rough.h"
#include "kernels/cpu/vector/tasks.h"

static int64_t dropout_row(const head *h, int64_t query) {
    return (h->first_place + query) * h->attention->segments.heads + h->index;
}

static float *log_sum_of(const head *h, int64_t query) {
    return row_of(h->attention->log_sums, h->first_row + query) + h->index;
}

/* Of whole vectors. Two at a time, so that neither waits for its own last step. */
INLINE float highest_of(const float *x, int64_t count) {
    floats even = *(const floats *)x, odd = *(const floats *)(x + count - LANES);
    for (int64_t i = LANES; i + LANES < count; i += 2 * LANES) {
        even = higher(even, *(const floats *)(x + i));
        odd = higher(odd, *(const floats *)(x + i + LANES));
    }
    return highest_lane(higher(even, odd));
}

/* Of whole vectors: x = exp(scale (x - top)), and returns their sum. That is taken in runs, since
 * one key often has most of the weight, and would swallow the rest one by one. */
INLINE float exponentiate(float *x, int64_t count, float top, float scale, bool rough) {
    enum { RUN = 16 * LANES };
    floats sums = {0};
    for (int64_t start = 0; start < count; start += RUN) {
        floats run = {0};
        for (float *v = x + start; v < x + sl_min(start + RUN, count); v += LANES) {
            if (rough) {
                *(floats *)v = rough_power_of_two((*(floats *)v - top) * (scale * (float)M_LOG2E));
            } else {
#pragma omp simd
                for (int lane = 0; lane < LANES; lane++)
                    v[lane] = exponential((v[lane] - top) * scale);
            }
            run += *(floats *)v;
        }
        sums += run;
    }
    return sum_of_lanes(sums);
}

/* Turns scores into probabilities, each row still to be multiplied by its entry in `inverses`. The
 * rows have room for whole vectors. A few go through each stage together, which lets the processor
 * overlap them. */
static void softmax_rows(const head *h, sl_tensor scores, int64_t first_query, float *inverses) {
    const int64_t length = sl_round_up(h->length, LANES);
    float tops[TILE_ROWS], sums[TILE_ROWS];
    for (int64_t r = 0; r < scores.rows; r++) {
        for (int64_t key = h->length; key < length; key++)
            row_of(scores, r)[key] = -INFINITY;
    }
    for (int64_t r = 0; r < scores.rows; r++)
        tops[r] = highest_of(row_of(scores, r), length);
    for (int64_t r = 0; r < scores.rows; r++)
        sums[r] = h->precision == SL_PRECISION_FP32
                      ? exponentiate(row_of(scores, r), length, tops[r], h->scale, false)
                      : exponentiate(row_of(scores, r), length, tops[r], h->scale, true);
    for (int64_t r = 0; r < scores.rows; r++) {
        inverses[r] = 1 / sums[r];
        if (h->precision != SL_PRECISION_INT8)
            *log_sum_of(h, first_query + r) = tops[r] * h->scale + logf(sums[r]);
        apply_dropout(row_of(scores, r), h->length, h->attention->dropout,
                      dropout_row(h, first_query + r));
    }
}

/* Takes the mean off the rows. That changes no softmax of the keys, and what int8 then rounds away
 * of the small probabilities counts for the mean value, and not for nothing. */
static void center(sl_tensor rows, float *mean) {
    set_zero(mean, rows.columns);
    for (int64_t r = 0; r < rows.rows; r++)
        add_scaled(mean, 1 / (float)rows.rows, row_of(rows, r), rows.columns);
    for (int64_t r = 0; r < rows.rows; r++)
        add_scaled(row_of(rows, r), -1, mean, rows.columns);
}

/* `mean` is optional. */
static sl_tensor dense_copy(sl_tensor copy, sl_tensor rows, float *mean) {
    copy_rows(copy, rows);
    if (mean)
        center(copy, mean);
    return copy;
}

static void head_forward(head *h) {
    const sl_attention *attention = h->attention;
    sl_tensor terms = attention->relative.positions.data ? find_relative_terms(h).sums : SL_ABSENT;
    float *mean = h->precision == SL_PRECISION_INT8 ? take(h, 1, h->width).data : NULL;
    sl_tensor dense = take(h, h->length, h->width);
    sl_packed keys = packed_rows(h, dense_copy(dense, part(h, attention->qkv, KEYS), mean));
    sl_packed values = packed_columns(h, dense_copy(dense, part(h, attention->qkv, VALUES), mean));
    sl_tensor all_scores = take(h, BLOCK_ROWS, h->length);
    sl_tensor queries = part(h, attention->qkv, QUERIES);
    for (int64_t first = 0; first < h->length; first += BLOCK_ROWS) {
        sl_tensor out = block_at(part(h, attention->out, 0), first), rows = block_at(dense, 0);
        sl_tensor scores = terms.data ? block_at(terms, first) : sl_rows(all_scores, 0, out.rows);
        float inverses[BLOCK_ROWS];
        rows.rows = out.rows;
        multiply(h, scores, block_at(queries, first), keys, terms.data ? SL_ACCUMULATE : 0);
        for (int64_t r = 0; r < out.rows; r += TILE_ROWS) {
            int64_t count = sl_min(TILE_ROWS, out.rows - r), next = first + BLOCK_ROWS + r;
            prefetch_to_write(sl_rows(out, r, count));
            prefetch_rows(sl_rows(queries, next, sl_min(count, h->length - next)));
            softmax_rows(h, sl_rows(scores, r, count), first + r, inverses + r);
        }
        multiply(h, rows, scores, values, 0);
        for (int64_t r = 0; r < rows.rows; r++) {
            set_scaled(row_of(out, r), inverses[r], row_of(rows, r), out.columns);
            if (mean)
                add_scaled(row_of(out, r), 1, mean, out.columns);
        }
    }
}

/* Turns a row of scores into dropped probabilities, and the gradient of those into the scores'.
 * `expected` is d_out . out. */
static void softmax_backward(const head *h, float *scores, float *gradient, int64_t query,
                             float expected) {
    const float log_sum = *log_sum_of(h, query), scale = h->scale;
    const sl_mask mask = sl_row_mask(h->attention->dropout, dropout_row(h, query));
#pragma omp simd
    for (int32_t key = 0; key < (int32_t)h->length; key++) {
        float probability = exponential(scores[key] * scale - log_sum);
        float kept = sl_mask_at(mask, (uint32_t)key);
        scores[key] = probability * kept;
        gradient[key] = scale * probability * (gradient[key] * kept - expected);
    }
}

/* `terms` are optional. They are added to the scores, and replaced by the scores' gradient. */
static void head_backward(head h, sl_tensor d_qkv, sl_tensor all_d_out, sl_tensor terms) {
    sl_tensor qkv = h.attention->qkv, out = part(&h, h.attention->out, 0);
    sl_tensor d_keys = take(&h, h.length, h.width), d_values = take(&h, h.length, h.width);
    sl_packed values = packed_rows(&h, dense_copy(d_values, part(&h, qkv, VALUES), NULL));
    sl_packed keys = packed_rows(&h, dense_copy(d_keys, part(&h, qkv, KEYS), NULL));
    sl_packed key_columns = packed_columns(&h, d_keys);
    sl_tensor all_weights = take(&h, BLOCK_ROWS, h.length), all_d = take(&h, BLOCK_ROWS, h.length);
    for (int64_t first = 0; first < h.length; first += BLOCK_ROWS) {
        sl_tensor queries = block_at(part(&h, qkv, QUERIES), first);
        sl_tensor d_out = block_at(part(&h, all_d_out, 0), first);
        sl_tensor d_queries = block_at(part(&h, d_qkv, QUERIES), first);
        sl_tensor weights = sl_rows(all_weights, 0, queries.rows);
        sl_tensor d_scores = sl_rows(all_d, 0, queries.rows);
        prefetch_rows(d_out);
        prefetch_rows(block_at(out, first));
        prefetch_rows(d_queries);
        multiply(&h, weights, queries, keys, 0);
        if (terms.data)
            add_rows(weights, block_at(terms, first));
        multiply(&h, d_scores, d_out, values, 0);
        for (int64_t r = 0; r < queries.rows; r++)
            softmax_backward(&h, row_of(weights, r), row_of(d_scores, r), first + r,
                             dot(row_of(d_out, r), row_of(out, first + r), h.width));
        int flags = SL_TRANSPOSE_A | (first > 0 ? SL_ACCUMULATE : 0);
        multiply(&h, d_queries, d_scores, key_columns, 0);
        multiply_once(h, d_values, weights, d_out, flags);
        multiply_once(h, d_keys, d_scores, queries, flags);
        if (terms.data)
            copy_rows(block_at(terms, first), d_scores);
    }
    copy_rows(part(&h, d_qkv, KEYS), d_keys);
    copy_rows(part(&h, d_qkv, VALUES), d_values);
}

static void attention_forward(sl_backend *backend, const sl_attention *attention,
                              sl_tensor scratch) {
    int64_t heads = attention->segments.count * attention->segments.heads;
#pragma omp parallel
    for (tasks t = numbered_tasks(backend, heads); next_task(&t);) {
        head h = head_of(backend, attention, t.number, scratch);
        head_forward(&h);
    }
}

/* All segments add to the same positions, so they do that last and in turn. */
static void relative_backward(sl_backend *backend, sl_tensor d_qkv, sl_tensor d_positions,
                              sl_tensor d_out, const sl_attention *attention, sl_tensor scratch) {
    int64_t heads = attention->segments.count * attention->segments.heads;
#pragma omp parallel for ordered schedule(dynamic)
    for (int64_t task = 0; task < heads; task++) {
        head h = head_of(backend, attention, task, scratch);
        relative_terms terms = find_relative_terms(&h);
        head_backward(h, d_qkv, d_out, terms.sums);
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
    int64_t heads = attention->segments.count * attention->segments.heads;
#pragma omp parallel
    for (tasks t = numbered_tasks(backend, heads); next_task(&t);)
        head_backward(head_of(backend, attention, t.number, scratch), d_qkv, d_out, SL_ABSENT);
}

SL_INSTALLER(attention, SL_INSTRUCTION_SET) {
    ops->attention_forward = attention_forward;
    ops->attention_backward = attention_backward;
}
