/* One thread's product with a packed weight. */
#ifndef SL_KERNELS_CPU_VECTOR_BLOCK_PRODUCT_H
#define SL_KERNELS_CPU_VECTOR_BLOCK_PRODUCT_H

#include "kernels/cpu/vector/tile.h"

/* out = activation(x weight^T + bias), or without a bias just the product. */
typedef struct {
    sl_tensor out, x;
    sl_packed weight;
    int flags; /* SL_TRANSPOSE_A and SL_ACCUMULATE */
    sl_tensor bias;
    sl_activation activation;
    bool in_cache;      /* `out` needs no fetching */
    sl_tensor residual; /* optional, of out's shape: it is only fetched, for the caller */
} product;

#define JOINED(a, b) a##b
#define NAME_IN_SET(name, set) JOINED(name, set)
#define multiply_serially NAME_IN_SET(sl_cpu_multiply_serially_, SL_INSTRUCTION_SET)

/* Works in the calling thread's part of the workspace. */
void multiply_serially(const sl_backend *backend, const product *whole);

INLINE const sl_number_format *format_of(const sl_backend *backend, sl_packed weight) {
    return ((const sl_cpu *)backend->context)->formats[weight.precision];
}

/* The most of a product's inner size that a prepared row holds. */
INLINE int64_t most_depth(const sl_number_format *format) {
    return SL_PREPARED_ROW_BYTES / format->prepared_bytes * SL_DEPTH_MULTIPLE;
}

/* The size of the fewest nearly equal parts, in multiples of `unit`, that have at most `most`. */
INLINE int64_t even_part(int64_t total, int64_t most, int64_t unit) {
    return sl_round_up(sl_divide_up(total, sl_divide_up(total, most)), unit);
}

/* One of so many nearly equal parts of `total`, cut at multiples of `unit`. */
INLINE share part_of(int64_t total, int64_t unit, int64_t part, int64_t parts) {
    int64_t units = sl_divide_up(total, unit), first = units * part / parts * unit;
    return (share){first, sl_min(units * (part + 1) / parts * unit, total) - first};
}

/* From the panel that has the row, and from a column, on. */
INLINE sl_strip strip_at(sl_packed weight, int64_t row, int64_t column) {
    int64_t bytes = sl_panel_bytes(weight);
    return (sl_strip){(char *)weight.data + row / SL_PANEL_ROWS * bytes, bytes, .first = column};
}

/* The product for some of out's rows, and some of its columns from a panel's first on. */
INLINE product part_of_product(product p, share rows, share columns) {
    p.out = sl_view(p.out, rows.first, rows.count, columns.first, columns.count);
    p.x = (p.flags & SL_TRANSPOSE_A ? sl_columns : sl_rows)(p.x, rows.first, rows.count);
    p.residual = sl_view(p.residual, rows.first, rows.count, columns.first, columns.count);
    p.bias = sl_columns(p.bias, columns.first, columns.count);
    p.weight.data = strip_at(p.weight, columns.first, 0).first_panel;
    p.weight.rows = columns.count;
    return p;
}

INLINE void prefetch_rows(sl_tensor rows) {
    for (int64_t r = 0; r < rows.rows; r++)
        for (int64_t c = 0; c < rows.columns; c += SL_PANEL_ROWS)
            __builtin_prefetch(row_of(rows, r) + c, 0, 2);
}

INLINE void prefetch_to_write(sl_tensor rows) {
    for (int64_t r = 0; r < rows.rows; r++)
        for (int64_t c = 0; c < rows.columns; c += SL_PANEL_ROWS)
            __builtin_prefetch(row_of(rows, r) + c, 1, 2);
}

/* Writes some of a weight's rows. */
INLINE void pack_rows(const sl_backend *backend, sl_packed out, int64_t first_row, sl_tensor rows) {
    for (int64_t done = 0, count; done < rows.rows; done += count) {
        int64_t row = first_row + done, within = row % SL_PANEL_ROWS;
        count = sl_min(SL_PANEL_ROWS - within, rows.rows - done);
        format_of(backend, out)
            ->pack(strip_at(out, row, 0).first_panel, within, sl_rows(rows, done, count));
    }
}

#endif
