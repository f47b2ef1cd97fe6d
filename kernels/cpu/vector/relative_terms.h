/* The terms that relative positions add to one head's scores.
 *
 * Each side, the queries or the keys, meets a table with a row for every offset: the other side's
 * position less its own. A block of one side's rows uses one run of that table, so its terms are
 * one product, as in attention itself, whose rows are then read each from one column further left.
 * No single number is looked up by its bucket. */
#ifndef SL_KERNELS_CPU_VECTOR_RELATIVE_TERMS_H
#define SL_KERNELS_CPU_VECTOR_RELATIVE_TERMS_H

#include "kernels/cpu/vector/head.h"

typedef struct {
    sl_tensor sums;      /* [queries, keys] */
    sl_tensor tables[2]; /* each side's [2 length - 1, width], from the offset 1 - length on */
    sl_tensor by_offset; /* for one block of a side: [BLOCK_ROWS, length + BLOCK_ROWS - 1] */
} relative_terms;

/* Where a row of a side's table is in `positions`, or in their gradient. Queries meet the
 * positions' keys, and keys their queries. */
static float *position_at(const head *h, int side, sl_tensor positions, int64_t row) {
    sl_buckets buckets = h->attention->relative.buckets;
    int64_t offset = row + 1 - h->length, distance = side == QUERIES ? -offset : offset;
    int64_t column = (side == QUERIES ? h->attention->out.columns : 0) + h->index * h->width;
    return row_of(positions, buckets.rows[buckets.farthest + distance]) + column;
}

static sl_tensor table_of(head *h, int side) {
    sl_tensor table = take(h, 2 * h->length - 1, h->width);
    for (int64_t r = 0; r < table.rows; r++)
        set_scaled(row_of(table, r), 1, position_at(h, side, h->attention->relative.positions, r),
                   h->width);
    return table;
}

/* The rows of a table that a side's rows from `first` on use. */
static sl_tensor run_of(const head *h, sl_tensor table, int64_t first, int64_t count) {
    return sl_rows(table, h->length - first - count, h->length + count - 1);
}

static sl_tensor by_offset(const head *h, const relative_terms *terms, int64_t count) {
    return sl_view(terms->by_offset, 0, count, 0, h->length + count - 1);
}

/* The view of by_offset that has a column for each position of the other side. */
static sl_tensor by_position(const head *h, const relative_terms *terms, int64_t count) {
    sl_tensor view = sl_view(terms->by_offset, 0, count, count - 1, h->length);
    view.stride--;
    return view;
}

/* The keys start the sums, and the queries add to them. */
static void side_forward(const head *h, const relative_terms *terms, int side) {
    for (int64_t first = 0; first < h->length; first += BLOCK_ROWS) {
        sl_tensor rows = block_at(part(h, h->attention->qkv, side), first);
        multiply_once(*h, by_offset(h, terms, rows.rows), rows,
                      run_of(h, terms->tables[side], first, rows.rows), SL_TRANSPOSE_B);
        if (side == KEYS)
            transpose(sl_columns(terms->sums, first, rows.rows), by_position(h, terms, rows.rows));
        else
            add_rows(block_at(terms->sums, first), by_position(h, terms, rows.rows));
    }
}

static relative_terms find_relative_terms(head *h) {
    relative_terms terms;
    terms.tables[QUERIES] = table_of(h, QUERIES);
    terms.tables[KEYS] = table_of(h, KEYS);
    terms.sums = take(h, h->length, h->length);
    terms.by_offset = take(h, BLOCK_ROWS, h->length + BLOCK_ROWS - 1);
    side_forward(h, &terms, KEYS);
    side_forward(h, &terms, QUERIES);
    return terms;
}

/* From the scores' gradient, in the sums' place, it adds to the side's part of d_qkv and returns
 * the gradient of its table. */
static sl_tensor side_backward(head *h, const relative_terms *terms, int side, sl_tensor d_qkv) {
    sl_tensor d_table = take(h, terms->tables[side].rows, h->width);
    set_zero(d_table.data, d_table.rows * d_table.stride);
    for (int64_t first = 0; first < h->length; first += BLOCK_ROWS) {
        sl_tensor rows = block_at(part(h, h->attention->qkv, side), first);
        sl_tensor gradient = by_offset(h, terms, rows.rows);
        set_zero(gradient.data, rows.rows * gradient.stride);
        if (side == KEYS)
            transpose(by_position(h, terms, rows.rows), sl_columns(terms->sums, first, rows.rows));
        else
            copy_rows(by_position(h, terms, rows.rows), block_at(terms->sums, first));
        multiply_once(*h, block_at(part(h, d_qkv, side), first), gradient,
                      run_of(h, terms->tables[side], first, rows.rows), SL_ACCUMULATE);
        multiply_once(*h, run_of(h, d_table, first, rows.rows), gradient, rows,
                      SL_TRANSPOSE_A | SL_ACCUMULATE);
    }
    return d_table;
}

static void add_to_positions(const head *h, int side, sl_tensor d_positions, sl_tensor d_table) {
    for (int64_t r = 0; r < d_table.rows; r++)
        add_scaled(position_at(h, side, d_positions, r), 1, row_of(d_table, r), h->width);
}

#endif
