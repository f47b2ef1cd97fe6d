/* One head of one segment, and its products with a block: TILE_COLUMNS rows laid side by side. */
#ifndef SL_KERNELS_CPU_VECTOR_HEAD_H
#define SL_KERNELS_CPU_VECTOR_HEAD_H

#include "kernels/cpu/vector/transpose.h"

typedef struct {
    const sl_attention *attention;
    int64_t index, first_row, first_place, length, width;
    float scale;
    float *unused; /* what is left of the thread's scratch, which sl_attention_scratch adds up */
} head;

enum { QUERIES, KEYS, VALUES };

static head head_of(sl_backend *backend, const sl_attention *attention, int64_t task,
                    sl_tensor scratch) {
    sl_segments segments = attention->segments;
    const int32_t *start = segments.starts + task / segments.heads;
    int64_t width = attention->out.columns / segments.heads;
    int64_t each = scratch.columns / backend->traits.threads;
    return (head){.attention = attention,
                  .index = task % segments.heads,
                  .first_row = start[0] - segments.starts[0],
                  .first_place = start[0],
                  .length = start[1] - start[0],
                  .width = width,
                  .scale = sl_attention_scale(attention),
                  .unused = row_of(scratch, 0) + omp_get_thread_num() * each};
}

/* With room for whole tiles. What a tile computes from the rest is never looked at. */
static sl_tensor take(head *h, int64_t rows, int64_t columns) {
    sl_tensor taken = {h->unused, rows, columns, sl_round_up(columns, SL_PANEL_ROWS), SL_F32};
    h->unused += sl_round_up(rows, SL_TILE_MULTIPLE) * taken.stride;
    return taken;
}

/* The head's [length, width] part of a tensor laid out like `out` (third 0) or like `qkv`. */
static sl_tensor part(const head *h, sl_tensor tensor, int third) {
    int64_t column = third * h->attention->out.columns + h->index * h->width;
    return sl_view(tensor, h->first_row, h->length, column, h->width);
}

static void copy_rows(sl_tensor out, sl_tensor in) {
    enum { AHEAD = 8 };
    for (int64_t r = 0; r < in.rows; r++) {
        for (int64_t c = 0; c < in.columns && r + AHEAD < in.rows; c += SL_PANEL_ROWS)
            __builtin_prefetch(row_of(in, r + AHEAD) + c);
        set_scaled(row_of(out, r), 1, row_of(in, r), in.columns);
    }
}

/* A head's rows lie so far apart in `qkv` that they would compete for a few cache sets. */
static sl_tensor dense_copy(head *h, sl_tensor in) {
    sl_tensor copy = take(h, in.rows, in.columns);
    copy_rows(copy, in);
    return copy;
}

/* out [width, TILE_COLUMNS] = scale rows^T, and zeros. */
static void lay_side_by_side(sl_tensor out, sl_tensor rows, float scale) {
    if (rows.rows < TILE_COLUMNS)
        set_zero(out.data, out.rows * TILE_COLUMNS);
    transpose(out, rows);
    set_scaled(out.data, scale, out.data, out.rows * TILE_COLUMNS);
}

static void multiply(tile_row *out, const float *left, int64_t row_step, int64_t depth_step,
                     sl_tensor right) {
    tile_operands in = {left,          row_step,     depth_step, right.data,
                        SL_PANEL_ROWS, right.stride, right.rows, right.data};
    multiply_tile(out, in, sl_divide_up(right.columns, SL_PANEL_ROWS));
}

/* out [length, TILE_COLUMNS] = rows block, in the first `count` columns. */
static void scores_of(sl_tensor out, sl_tensor rows, sl_tensor block, int64_t count) {
    for (int64_t r = 0; r < rows.rows; r += TILE_ROWS)
        multiply((tile_row *)row_of(out, r), row_of(rows, r), rows.stride, 1,
                 sl_columns(block, 0, count));
}

/* out [count, width] = weights^T rows, by way of `block` [width, TILE_COLUMNS]. */
static void weighted_sums(sl_tensor out, sl_tensor weights, sl_tensor rows, sl_tensor block) {
    for (int64_t c = 0; c < out.columns; c += TILE_ROWS)
        multiply((tile_row *)row_of(block, c), row_of(rows, 0) + c, 1, rows.stride,
                 sl_columns(weights, 0, out.rows));
    transpose(out, sl_columns(block, 0, out.rows));
}

/* out [length, width] += weights rows, for one block of rows. Narrow tiles divide the usual width
 * evenly. */
static void add_weighted_rows(sl_tensor out, sl_tensor weights, sl_tensor rows) {
    enum { AT_ONCE = TILE_PANELS > 1 ? 2 * SL_PANEL_ROWS : SL_PANEL_ROWS };
    _Alignas(CACHE_LINE) tile_row tile[TILE_ROWS];
    for (int64_t first = 0; first < out.rows; first += TILE_ROWS) {
        for (int64_t column = 0; column < rows.columns; column += AT_ONCE) {
            int64_t count = sl_min(AT_ONCE, rows.columns - column);
            multiply(tile, row_of(weights, first), TILE_COLUMNS, 1,
                     sl_columns(rows, column, count));
            for (int64_t r = 0; r < sl_min(TILE_ROWS, out.rows - first); r++)
                add_scaled(row_of(out, first + r) + column, 1, tile[r], count);
        }
    }
}

static void add_rows(sl_tensor out, sl_tensor in) {
    for (int64_t r = 0; r < in.rows; r++)
        add_scaled(row_of(out, r), 1, row_of(in, r), in.columns);
}

#endif
