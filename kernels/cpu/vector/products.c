/* The CPU's own products, shared among the threads. */
#include "kernels/cpu/vector/block_product.h"

static void pack(sl_backend *backend, sl_packed out, int64_t first_row, sl_tensor rows) {
    pack_rows(backend, out, first_row, rows);
}

static void unpack_rows(const sl_backend *backend, sl_tensor rows, sl_packed in, int64_t first_row,
                        int64_t first_column) {
    for (int64_t done = 0, count; done < rows.rows; done += count) {
        int64_t row = first_row + done, within = row % SL_PANEL_ROWS;
        sl_strip s = strip_at(in, row, first_column);
        count = sl_min(SL_PANEL_ROWS - within, rows.rows - done);
        format_of(backend, in)->unpack(sl_rows(rows, done, count), &s, within);
    }
}

static void unpack(sl_backend *backend, sl_tensor rows, sl_packed in, int64_t first_row) {
    unpack_rows(backend, rows, in, first_row, 0);
}

/* One of so many nearly equal parts of `total`, cut at multiples of `unit`. */
static share part_of(int64_t total, int64_t unit, int64_t part, int64_t parts) {
    int64_t units = sl_divide_up(total, unit), first = units * part / parts * unit;
    return (share){first, sl_min(units * (part + 1) / parts * unit, total) - first};
}

/* For all threads of a team. A task is a block of rows. The last blocks are cut by columns too, so
 * that the threads end together even where one runs slower, but not so finely that preparing the
 * rows again shows. */
static void multiply_together(const sl_backend *backend, const product *p) {
    enum { COLUMNS_WORTH_A_TASK = 384 };
    int64_t threads = omp_get_num_threads(), blocks = sl_divide_up(p->out.rows, SL_PREPARED_ROWS);
    int64_t cut = threads > 1 ? sl_min(blocks, threads) : 0, whole = blocks - cut;
    int64_t parts =
        sl_max(sl_divide_up(threads, blocks), sl_min(p->out.columns / COLUMNS_WORTH_A_TASK, 4));
#pragma omp for schedule(dynamic)
    for (int64_t task = 0; task < whole + cut * parts; task++) {
        int64_t block = task < whole ? task : whole + (task - whole) / parts;
        share columns = task < whole
                            ? (share){0, p->out.columns}
                            : part_of(p->out.columns, TILE_COLUMNS, (task - whole) % parts, parts);
        product part = part_of_product(*p, part_of(p->out.rows, TILE_ROWS, block, blocks), columns);
        multiply_serially(backend, &part);
    }
}

static bool is_worth_threads(const product *p) {
    return p->x.rows * p->x.columns * p->out.columns >= 1 << 19;
}

/* The second operand of a product, where it is not packed as the product reads it. */
typedef struct {
    sl_tensor plain; /* [inner, columns], or its transpose with SL_TRANSPOSE_B */
    int flags;
    sl_packed packed; /* else [inner, columns] */
} operand;

/* Writes SL_BF16_DEPTH of the chunk's columns from `first` on, which are rows of a packed weight.
 */
static void turn_over(const sl_backend *backend, sl_packed chunk, int64_t first, sl_packed weight,
                      share inner, share columns) {
    enum { AT_ONCE = 128 };
    _Alignas(CACHE_LINE) float values[SL_BF16_DEPTH][AT_ONCE];
    for (int64_t done = 0; done < columns.count; done += AT_ONCE) {
        sl_tensor rows = {values, inner.count, sl_min(AT_ONCE, columns.count - done), AT_ONCE,
                          SL_F32};
        sl_strip s = strip_at(chunk, done, first);
        unpack_rows(backend, rows, weight, inner.first, columns.first + done);
        format_of(backend, chunk)->pack_transposed(&s, rows);
    }
}

/* For all threads of a team. */
static void pack_together(const sl_backend *backend, sl_packed chunk, const operand *b,
                          int64_t first_inner, int64_t first_column) {
    if (b->flags & SL_TRANSPOSE_B) {
        sl_tensor rows = sl_view(b->plain, first_column, chunk.rows, first_inner, chunk.columns);
#pragma omp for schedule(dynamic, 4)
        for (int64_t row = 0; row < rows.rows; row += SL_PANEL_ROWS)
            pack_rows(backend, chunk, row,
                      sl_rows(rows, row, sl_min(SL_PANEL_ROWS, rows.rows - row)));
        return;
    }
#pragma omp for schedule(dynamic, 2)
    for (int64_t first = 0; first < chunk.columns; first += SL_BF16_DEPTH) {
        share inner = {first_inner + first, sl_min(SL_BF16_DEPTH, chunk.columns - first)};
        sl_strip s = strip_at(chunk, 0, first);
        if (b->packed.data)
            turn_over(backend, chunk, first, b->packed, inner, (share){first_column, chunk.rows});
        else
            format_of(backend, chunk)
                ->pack_transposed(
                    &s, sl_view(b->plain, inner.first, inner.count, first_column, chunk.rows));
    }
}

/* The threads pack as much of `b` as the workspace holds, multiply by it, and go on to the next
 * part. p->weight gives only the precision. */
static void multiply_in_chunks(const sl_backend *backend, const product *p, const operand *b) {
    enum { COLUMN_MULTIPLE = 2 * SL_TILE_MULTIPLE }; /* whole tiles, and whole blocks of bf16 */
    bool transposed = p->flags & SL_TRANSPOSE_A;
    int64_t inner = transposed ? p->x.rows : p->x.columns;
    int64_t depth = even_part(inner, most_depth(format_of(backend, p->weight)), SL_DEPTH_MULTIPLE);
    int64_t fit = SL_CHUNK_BYTES / sl_panel_offset(p->weight.precision, depth) * SL_PANEL_ROWS;
    int64_t width =
        even_part(p->out.columns, fit / COLUMN_MULTIPLE * COLUMN_MULTIPLE, COLUMN_MULTIPLE);
#pragma omp parallel if (is_worth_threads(p))
    for (int64_t column = 0; column < p->out.columns; column += width) {
        for (int64_t first = 0; first < inner; first += depth) {
            sl_packed chunk = {backend->workspace.data, sl_min(width, p->out.columns - column),
                               sl_min(depth, inner - first), p->weight.precision};
            product part = {.out = sl_columns(p->out, column, chunk.rows),
                            .x = (transposed ? sl_rows : sl_columns)(p->x, first, chunk.columns),
                            .weight = chunk,
                            .flags = p->flags | (first > 0 ? SL_ACCUMULATE : 0)};
            pack_together(backend, chunk, b, first, column);
            multiply_together(backend, &part);
        }
    }
}

/* oneDNN's float32 is as fast as ours where both matrices must be packed. Its bf16 is not. */
static void matmul(sl_backend *backend, sl_tensor out, sl_tensor a, sl_tensor b, int flags) {
    product p = {out, a, {.precision = backend->traits.precision}, .flags = flags};
    if (p.weight.precision != SL_PRECISION_BF16)
        sl_cpu_product(backend, out, a, b, flags);
    else if (out.rows > 0 && out.columns > 0)
        multiply_in_chunks(backend, &p, &(operand){.plain = b, .flags = flags});
}

static void packed_product(sl_backend *backend, sl_tensor out, sl_tensor x, sl_packed weight,
                           int flags, sl_tensor bias, sl_activation activation) {
    product p = {out, x, weight, flags, .bias = bias, .activation = activation};
    if (out.rows == 0)
        return;
    if (flags & SL_TRANSPOSE_B) {
#pragma omp parallel if (is_worth_threads(&p))
        multiply_together(backend, &p);
    } else {
        multiply_in_chunks(backend, &p, &(operand){.packed = weight});
    }
}

SL_INSTALLER(products, SL_INSTRUCTION_SET) {
    ops->matmul = matmul;
    ops->pack = pack;
    ops->unpack = unpack;
    ops->packed_product = packed_product;
}
