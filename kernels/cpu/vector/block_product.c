/* A thread prepares a block of the input's rows, which stays in its cache while the weight streams
 * past. Each sum's order depends on the weight's shape alone. */
#include "kernels/cpu/vector/block_product.h"

#include "kernels/cpu/vector/activations.h"
#include "kernels/cpu/vector/rough.h"

/* A block of rows, and a range of the inner size. */
typedef struct {
    product p;
    const sl_number_format *format;
    char *prepared;
    int64_t first, depth;
    int64_t prepared_row_bytes;
} block;

/* `x` has the columns from `column` on. Its last row is repeated to fill the last tile. */
static void prepare_rows(const block *b, sl_tensor x, int64_t column) {
    char *out = b->prepared + column / SL_DEPTH_MULTIPLE * TILE_ROWS * b->format->prepared_bytes;
    for (int64_t first = 0; first < x.rows; first += TILE_ROWS) {
        const float *rows[TILE_ROWS];
        for (int r = 0; r < TILE_ROWS; r++)
            rows[r] = row_of(x, sl_min(first + r, x.rows - 1));
        b->format->prepare(out + first * b->prepared_row_bytes, rows, x.columns);
    }
}

static void prepare_transposed(const block *b, sl_tensor x) {
    _Alignas(CACHE_LINE) float turned[SL_PREPARED_ROWS + TILE_ROWS][SL_DEPTH_MULTIPLE];
    for (int64_t first = 0; first < x.rows; first += SL_DEPTH_MULTIPLE) {
        sl_tensor rows = {turned, x.columns, sl_min(SL_DEPTH_MULTIPLE, x.rows - first),
                          SL_DEPTH_MULTIPLE, SL_F32};
        for (int64_t done = 0; done < rows.columns; done += LANES) {
            int64_t count = sl_min(LANES, rows.columns - done), next = first + done + LANES;
            prefetch_rows(sl_rows(x, next, sl_min(LANES, x.rows - next)));
            transpose(sl_columns(rows, done, count), sl_rows(x, first + done, count));
        }
        prepare_rows(b, rows, first);
    }
}

/* A tile at the edge of `out` goes by way of a whole one. */
static void multiply_tile(const block *b, sl_tensor out, const char *prepared, const sl_strip *s,
                          const char *upcoming) {
    sl_tile_target to = {out.data, out.stride, b->first > 0 || b->p.flags & SL_ACCUMULATE};
    if (out.rows == TILE_ROWS && out.columns % SL_PANEL_ROWS == 0) {
        b->format->multiply(&to, prepared, s, upcoming);
        return;
    }
    _Alignas(CACHE_LINE) tile_row tile[TILE_ROWS] = {0};
    for (int64_t r = 0; r < out.rows && to.adds; r++)
        set_scaled(tile[r], 1, row_of(out, r), out.columns);
    b->format->multiply(&(sl_tile_target){tile[0], TILE_COLUMNS, to.adds}, prepared, s, upcoming);
    for (int64_t r = 0; r < out.rows; r++)
        set_scaled(row_of(out, r), 1, tile[r], out.columns);
}

INLINE void activate_tile(const product *p, sl_tensor out, int64_t column, int64_t columns) {
    const float *bias = row_of(p->bias, 0) + column;
    bool rough = p->activation == SL_GELU && p->weight.precision == SL_PRECISION_INT8;
    for (int64_t r = 0; r < out.rows; r++) {
        float *row = row_of(out, r);
        if (rough)
            rough_gelu_row(row, bias, columns);
        else
            activate_row(row, row, bias, columns, p->activation);
    }
}

/* While it works, it fetches the next strip's weights and its part of `out`. */
static void multiply_strip(const block *b, int64_t column, int64_t columns) {
    const product *p = &b->p;
    int64_t next_columns = sl_min(TILE_COLUMNS, p->out.columns - column - columns);
    int64_t offset = sl_panel_offset(p->weight.precision, b->first);
    int parts = b->format->fetches_per_panel;
    int64_t part = (sl_panel_offset(p->weight.precision, b->first + b->depth) - offset) / parts;
    bool activates = p->bias.data && b->first + b->depth == p->weight.columns;
    sl_strip s = strip_at(p->weight, column, b->first);
    s.panels = sl_divide_up(columns, SL_PANEL_ROWS);
    s.depth = b->depth;
    for (int tile = 0, first = 0; first < p->out.rows; tile++, first += TILE_ROWS) {
        sl_tensor rows = sl_rows(p->out, first, sl_min(TILE_ROWS, p->out.rows - first));
        sl_tensor out = sl_columns(rows, column, columns);
        const char *upcoming = s.first_panel + offset;
        if (tile / parts * (int64_t)SL_PANEL_ROWS < next_columns)
            upcoming += (s.panels + tile / parts) * s.panel_bytes + tile % parts * part;
        if (!p->in_cache)
            prefetch_to_write(sl_columns(rows, column + columns, next_columns));
        if (p->residual.data)
            prefetch_rows(sl_view(p->residual, first, rows.rows, column, columns));
        multiply_tile(b, out, b->prepared + first * b->prepared_row_bytes, &s, upcoming);
        if (activates && columns == TILE_COLUMNS)
            activate_tile(p, out, column, TILE_COLUMNS);
        else if (activates)
            activate_tile(p, out, column, columns);
    }
}

/* A tile of one panel has too few sums to keep the processor busy, so four panels go two by two. */
static int64_t strip_columns(int64_t left) {
    if (TILE_PANELS == 3 && sl_divide_up(left, SL_PANEL_ROWS) == 4)
        return 2 * SL_PANEL_ROWS;
    return sl_min(left, TILE_COLUMNS);
}

static void multiply_block(block b) {
    int64_t inner = b.p.weight.columns;
    int64_t each = even_part(inner, most_depth(b.format), SL_DEPTH_MULTIPLE);
    b.prepared_row_bytes = each / SL_DEPTH_MULTIPLE * b.format->prepared_bytes;
    for (; b.first < inner; b.first += each) {
        b.depth = sl_min(each, inner - b.first);
        if (b.p.flags & SL_TRANSPOSE_A)
            prepare_transposed(&b, sl_rows(b.p.x, b.first, b.depth));
        else
            prepare_rows(&b, sl_columns(b.p.x, b.first, b.depth), 0);
        for (int64_t column = 0, count; column < b.p.out.columns; column += count) {
            count = strip_columns(b.p.out.columns - column);
            multiply_strip(&b, column, count);
        }
    }
}

void multiply_serially(const sl_backend *backend, const product *whole) {
    sl_tensor out = whole->out;
    if (out.rows == 0 || out.columns == 0)
        return;
    block b = {.format = format_of(backend, whole->weight),
               .prepared = sl_cpu_prepared_rows(backend, omp_get_thread_num())};
    int64_t each = even_part(out.rows, SL_PREPARED_ROWS, TILE_ROWS);
    if (b.format->start)
        b.format->start();
    for (int64_t first = 0; first < out.rows; first += each) {
        b.p = part_of_product(*whole, (share){first, sl_min(each, out.rows - first)},
                              (share){0, out.columns});
        multiply_block(b);
    }
    if (b.format->stop)
        b.format->stop();
}
