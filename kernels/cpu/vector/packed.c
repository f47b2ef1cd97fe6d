/* Products with a packed weight. A thread prepares a block of the input's rows, which stays in its
 * cache while the weight streams past. Each sum's order depends on the weight's shape alone. */
#include "kernels/cpu/vector/activations.h"
#include "kernels/cpu/vector/number_format.h"

static const number_format *format_of(sl_packed weight) {
    return weight.int8 ? &INT8_FORMAT : &FLOAT32_FORMAT;
}

static char *panel_with(sl_packed weight, int64_t row) {
    return (char *)weight.data + row / SL_PANEL_ROWS * sl_panel_bytes(weight);
}

static void pack(sl_backend *backend, sl_packed out, int64_t first_row, sl_tensor rows) {
    for (int64_t done = 0, count; done < rows.rows; done += count) {
        int64_t row = first_row + done, within = row % SL_PANEL_ROWS;
        count = sl_min(SL_PANEL_ROWS - within, rows.rows - done);
        format_of(out)->pack(panel_with(out, row), within, sl_rows(rows, done, count));
    }
}

typedef struct {
    sl_tensor out, x, bias;
    sl_packed weight;
    sl_activation activation;
} product;

/* Adds the earlier sums, or starts them, and after the last applies the bias and activation. */
INLINE void store_tile(const product *p, sl_tensor out, int64_t column, tile_row *tile,
                       const strip *s, int64_t columns) {
    bool finishes = p->bias.data && s->first + s->depth == p->x.columns;
    for (int64_t r = 0; r < out.rows; r++) {
        float *row = row_of(out, r) + column;
        if (s->first > 0)
            add_scaled(tile[r], 1, row, columns);
        if (finishes)
            activate_row(row, tile[r], row_of(p->bias, 0) + column, columns, p->activation);
        else
            set_scaled(row, 1, tile[r], columns);
    }
}

/* A strip's first tiles each fetch a quarter of one of the next strip's panels. */
static const char *upcoming_for(const product *p, const strip *s, int64_t column, int64_t tile) {
    int64_t row = column + TILE_COLUMNS + tile / 4 * SL_PANEL_ROWS;
    int64_t first = format_of(p->weight)->column_offset(s->first);
    int64_t bytes = format_of(p->weight)->column_offset(s->first + s->depth) - first;
    if (tile >= 4 * (int64_t)TILE_PANELS || row >= p->weight.rows)
        return s->first_panel + first;
    return panel_with(p->weight, row) + first + tile % 4 * (bytes / 4);
}

static void multiply_strip(const product *p, sl_tensor out, const char *prepared, strip s,
                           int64_t column) {
    _Alignas(CACHE_LINE) tile_row tile[TILE_ROWS];
    int64_t columns = sl_min(TILE_COLUMNS, out.columns - column);
    s.first_panel = panel_with(p->weight, column);
    s.panels = sl_divide_up(columns, SL_PANEL_ROWS);
    for (int64_t first = 0; first < out.rows; first += TILE_ROWS) {
        sl_tensor rows = sl_rows(out, first, sl_min(TILE_ROWS, out.rows - first));
        for (int64_t r = 0; r < rows.rows; r++)
            for (int64_t c = 0; c < columns; c += SL_PANEL_ROWS)
                __builtin_prefetch(row_of(rows, r) + column + c, 1, 2);
        format_of(p->weight)->multiply(tile, prepared + first * SL_PREPARED_ROW_BYTES, &s,
                                       upcoming_for(p, &s, column, first / TILE_ROWS));
        if (columns == TILE_COLUMNS)
            store_tile(p, rows, column, tile, &s, TILE_COLUMNS);
        else
            store_tile(p, rows, column, tile, &s, columns);
    }
}

/* The last row is repeated to fill the last tile. */
static void prepare_rows(const product *p, char *prepared, sl_tensor x) {
    for (int64_t first = 0; first < x.rows; first += TILE_ROWS) {
        const float *rows[TILE_ROWS];
        for (int r = 0; r < TILE_ROWS; r++)
            rows[r] = row_of(x, sl_min(first + r, x.rows - 1));
        format_of(p->weight)->prepare(prepared + first * SL_PREPARED_ROW_BYTES, rows, x.columns);
    }
}

static void multiply_block(const product *p, share rows, share columns, char *prepared) {
    const number_format *format = format_of(p->weight);
    int64_t depth = p->x.columns, passes = sl_divide_up(depth, format->most_depth);
    int64_t each = sl_round_up(sl_divide_up(depth, passes), SL_INT8_DEPTH);
    strip s = {.panel_bytes = sl_panel_bytes(p->weight)};
    for (; s.first < depth && columns.count > 0; s.first += each) {
        s.depth = sl_min(each, depth - s.first);
        prepare_rows(p, prepared, sl_view(p->x, rows.first, rows.count, s.first, s.depth));
        for (int64_t c = columns.first; c < columns.first + columns.count; c += TILE_COLUMNS)
            multiply_strip(p, sl_rows(p->out, rows.first, rows.count), prepared, s, c);
    }
}

/* One of so many nearly equal parts of `total`, cut at multiples of `unit`. */
static share part_of(int64_t total, int64_t unit, int64_t part, int64_t parts) {
    int64_t units = sl_divide_up(total, unit), first = units * part / parts * unit;
    return (share){first, sl_min(units * (part + 1) / parts * unit, total) - first};
}

/* A task is a block of rows. The last blocks are cut by columns too, so that the threads end
 * together even where one runs slower, but not so finely that preparing the rows again shows. */
static void packed_product(sl_backend *backend, sl_tensor out, sl_tensor x, sl_packed weight,
                           sl_tensor bias, sl_activation activation) {
    enum { COLUMNS_WORTH_A_TASK = 384 };
    product p = {out, x, bias, weight, activation};
    int64_t threads = backend->traits.threads, blocks = sl_divide_up(out.rows, SL_PREPARED_ROWS);
    if (blocks == 0)
        return;
    int64_t cut = threads > 1 ? sl_min(blocks, threads) : 0, whole = blocks - cut;
    int64_t parts =
        sl_max(sl_divide_up(threads, blocks), sl_min(out.columns / COLUMNS_WORTH_A_TASK, 4));
#pragma omp parallel for schedule(dynamic) if (out.rows * out.columns * x.columns >= 1 << 19)
    for (int64_t task = 0; task < whole + cut * parts; task++) {
        int64_t block = task < whole ? task : whole + (task - whole) / parts;
        share columns = task < whole
                            ? (share){0, out.columns}
                            : part_of(out.columns, TILE_COLUMNS, (task - whole) % parts, parts);
        multiply_block(&p, part_of(out.rows, TILE_ROWS, block, blocks), columns,
                       (char *)backend->workspace.data + omp_get_thread_num() * SL_PREPARED_BYTES);
    }
}

SL_INSTALLER(packed, SL_INSTRUCTION_SET) {
    ops->pack = pack;
    ops->packed_product = packed_product;
}
