/* One head of one segment: a thread's scratch for it, and its products. */
#ifndef SL_KERNELS_CPU_VECTOR_HEAD_H
#define SL_KERNELS_CPU_VECTOR_HEAD_H

#include "kernels/cpu/vector/block_product.h"
#include "kernels/cpu/vector/transpose.h"

/* The queries whose scores are worked out at a time. */
enum { BLOCK_ROWS = SL_HEAD_BLOCK / TILE_ROWS * TILE_ROWS };

typedef struct {
    const sl_backend *backend;
    const sl_attention *attention;
    sl_precision precision;
    int64_t index, first_row, first_place, length, width;
    float scale;
    float *unused; /* what is left of the thread's scratch, which sl_head_scratch adds up */
} head;

enum { QUERIES, KEYS, VALUES };

static head head_of(sl_backend *backend, const sl_attention *attention, int64_t task,
                    sl_tensor scratch) {
    sl_segments segments = attention->segments;
    const int32_t *start = segments.starts + task / segments.heads;
    int64_t width = attention->out.columns / segments.heads;
    int64_t each = scratch.columns / backend->traits.threads;
    return (head){.backend = backend,
                  .attention = attention,
                  .precision = ((const sl_cpu *)backend->context)->attention_precision,
                  .index = task % segments.heads,
                  .first_row = start[0] - segments.starts[0],
                  .first_place = start[0],
                  .length = start[1] - start[0],
                  .width = width,
                  .scale = sl_attention_scale(attention),
                  .unused = row_of(scratch, 0) + omp_get_thread_num() * each};
}

/* A row is an odd number of cache lines, so that the rows fall in different sets. */
static sl_tensor take(head *h, int64_t rows, int64_t columns) {
    int64_t stride = (sl_divide_up(columns, SL_PANEL_ROWS) | 1) * SL_PANEL_ROWS;
    sl_tensor taken = {h->unused, rows, columns, stride, SL_F32};
    h->unused += rows * stride;
    return taken;
}

/* The head's [length, width] part of a tensor laid out like `out` (third 0) or like `qkv`. */
static sl_tensor part(const head *h, sl_tensor tensor, int third) {
    int64_t column = third * h->attention->out.columns + h->index * h->width;
    return sl_view(tensor, h->first_row, h->length, column, h->width);
}

static sl_tensor block_at(sl_tensor rows, int64_t first) {
    return sl_rows(rows, first, sl_min(BLOCK_ROWS, rows.rows - first));
}

/* A head's rows lie so far apart in `qkv` that the processor does not fetch them ahead. */
static void copy_rows(sl_tensor out, sl_tensor in) {
    enum { AHEAD = 16 };
    for (int64_t r = 0; r < in.rows; r++) {
        if (r + AHEAD < in.rows)
            prefetch_rows(sl_rows(in, r + AHEAD, 1));
        set_scaled(row_of(out, r), 1, row_of(in, r), in.columns);
    }
}

static void add_rows(sl_tensor out, sl_tensor in) {
    for (int64_t r = 0; r < in.rows; r++)
        add_scaled(row_of(out, r), 1, row_of(in, r), in.columns);
}

static sl_packed take_packed(head *h, int64_t rows, int64_t columns) {
    sl_packed taken = {h->unused, rows, columns, h->precision};
    h->unused += sl_packed_bytes(taken) / (int64_t)sizeof(float);
    return taken;
}

/* For x rows^T. */
static sl_packed packed_rows(head *h, sl_tensor rows) {
    sl_packed packed = take_packed(h, rows.rows, rows.columns);
    pack_rows(h->backend, packed, 0, rows);
    return packed;
}

/* For x rows. */
static sl_packed packed_columns(head *h, sl_tensor rows) {
    sl_packed packed = take_packed(h, rows.columns, rows.rows);
    const sl_number_format *format = format_of(h->backend, packed);
    if (format->pack_transposed) {
        sl_strip all = strip_at(packed, 0, 0);
        format->pack_transposed(&all, rows);
    } else {
        head spare = *h;
        sl_tensor turned = take(&spare, rows.columns, rows.rows);
        transpose(turned, rows);
        pack_rows(h->backend, packed, 0, turned);
    }
    return packed;
}

static void multiply(const head *h, sl_tensor out, sl_tensor x, sl_packed weight, int flags) {
    multiply_serially(h->backend, &(product){out, x, weight, flags, .in_cache = true});
}

/* out = a b, by the flags, where `b` is used only once. */
static void multiply_once(head h, sl_tensor out, sl_tensor a, sl_tensor b, int flags) {
    multiply(&h, out, a, flags & SL_TRANSPOSE_B ? packed_rows(&h, b) : packed_columns(&h, b),
             flags);
}

#endif
