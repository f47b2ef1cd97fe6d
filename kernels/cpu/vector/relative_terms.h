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
    sl_tensor sums;      /* [length, length], scaled */
    int across;          /* the side that has their columns */
    sl_tensor tables[2]; /* each side's [2 length - 1, width], from the offset 1 - length on */
    /* For one block of a side. */
    sl_tensor block, rows; /* [width, TILE_COLUMNS] and [TILE_COLUMNS, width] */
    sl_tensor by_offset;   /* [length + TILE_COLUMNS - 1, TILE_COLUMNS] */
    sl_tensor by_row;      /* its transpose */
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

/* The view of by_row that has a column for each position of the other side. */
static sl_tensor by_position(const head *h, const relative_terms *terms, int64_t count) {
    sl_tensor view = sl_view(terms->by_row, 0, count, count - 1, h->length);
    view.stride--;
    return view;
}

/* The side that is across starts the sums, and the other adds to them. */
static void side_forward(const head *h, const relative_terms *terms, int side) {
    for (int64_t first = 0; first < h->length; first += TILE_COLUMNS) {
        int64_t count = sl_min(TILE_COLUMNS, h->length - first);
        sl_tensor run = run_of(h, terms->tables[side], first, count);
        sl_tensor rows = sl_rows(part(h, h->attention->qkv, side), first, count);
        lay_side_by_side(terms->block, rows, h->scale);
        scores_of(terms->by_offset, run, terms->block, count);
        transpose(terms->by_row, sl_view(terms->by_offset, 0, run.rows, 0, count));
        if (side == terms->across)
            transpose(sl_columns(terms->sums, first, count), by_position(h, terms, count));
        else
            add_rows(sl_rows(terms->sums, first, count), by_position(h, terms, count));
    }
}

static relative_terms find_relative_terms(head *h, int across) {
    relative_terms terms = {.across = across};
    int64_t offsets = h->length + TILE_COLUMNS - 1;
    terms.tables[QUERIES] = table_of(h, QUERIES);
    terms.tables[KEYS] = table_of(h, KEYS);
    /* One line more, or at the usual length all rows would fall in two cache sets. */
    terms.sums = sl_columns(take(h, h->length, h->length + SL_PANEL_ROWS), 0, h->length);
    terms.block = take(h, h->width, TILE_COLUMNS);
    terms.rows = take(h, TILE_COLUMNS, h->width);
    terms.by_offset = take(h, offsets, TILE_COLUMNS);
    terms.by_row = take(h, TILE_COLUMNS, offsets);
    side_forward(h, &terms, across);
    side_forward(h, &terms, across == QUERIES ? KEYS : QUERIES);
    return terms;
}

/* From the unscaled scores' gradient, in the sums' place, it adds to the side's part of d_qkv and
 * returns the gradient of its table. */
static sl_tensor side_backward(head *h, const relative_terms *terms, int side, sl_tensor d_qkv) {
    sl_tensor d_table = take(h, terms->tables[side].rows, h->width);
    set_zero(d_table.data, d_table.rows * d_table.stride);
    for (int64_t first = 0; first < h->length; first += TILE_COLUMNS) {
        int64_t count = sl_min(TILE_COLUMNS, h->length - first);
        sl_tensor run = run_of(h, terms->tables[side], first, count);
        sl_tensor rows = sl_rows(terms->rows, 0, count);
        set_zero(terms->by_row.data, count * terms->by_row.stride);
        if (side == terms->across)
            transpose(by_position(h, terms, count), sl_columns(terms->sums, first, count));
        else
            copy_rows(by_position(h, terms, count), sl_rows(terms->sums, first, count));
        sl_tensor weights = sl_rows(terms->by_offset, 0, run.rows);
        transpose(weights, sl_view(terms->by_row, 0, count, 0, run.rows));
        weighted_sums(rows, weights, run, terms->block);
        add_rows(sl_rows(part(h, d_qkv, side), first, count), rows);
        copy_rows(rows, sl_rows(part(h, h->attention->qkv, side), first, count));
        add_weighted_rows(run_of(h, d_table, first, count), weights, rows);
    }
    return d_table;
}

static void add_to_positions(const head *h, int side, sl_tensor d_positions, sl_tensor d_table) {
    for (int64_t r = 0; r < d_table.rows; r++)
        add_scaled(position_at(h, side, d_positions, r), 1, row_of(d_table, r), h->width);
}

#endif
