/* The CPU's own products, shared among the threads. */
#include "kernels/cpu/vector/block_product.h"
#include "kernels/cpu/vector/tasks.h"
#include "kernels/cpu/vector/transpose.h"

static void pack(sl_backend *backend, sl_packed out, int64_t first_row, sl_tensor rows) {
    pack_rows(backend, out, first_row, rows);
}

/* The one that has the row. */
static sl_tensor float32_panel(sl_packed packed, int64_t row) {
    return (sl_tensor){strip_at(packed, row, 0).first_panel, packed.columns, SL_PANEL_ROWS,
                       SL_PANEL_ROWS, SL_F32};
}

static void unpack_rows(sl_tensor rows, sl_packed in, int64_t first_row, int64_t first_column) {
    for (int64_t done = 0, count; done < rows.rows; done += count) {
        int64_t row = first_row + done, within = row % SL_PANEL_ROWS;
        count = sl_min(SL_PANEL_ROWS - within, rows.rows - done);
        transpose(sl_rows(rows, done, count),
                  sl_view(float32_panel(in, row), first_column, rows.columns, within, count));
    }
}

static void unpack(sl_backend *backend, sl_tensor rows, sl_packed in, int64_t first_row) {
    unpack_rows(rows, in, first_row, 0);
}

/* For all threads of a team. A task is a block of rows. Each run's last block is cut by columns
 * too, so that the threads end together even where one runs slower, but not so finely that
 * preparing the rows again shows. With few rows the threads share the columns in the first place.
 */
static void multiply_together(const sl_backend *backend, const product *p) {
    enum { COLUMNS_WORTH_A_TASK = 384, ROWS_WORTH_A_RUN = SL_PREPARED_ROWS / 2 };
    const int64_t threads = omp_get_num_threads();
    int64_t down = threads;
    while (down > 1 && (threads % down || (p->out.rows < down * ROWS_WORTH_A_RUN &&
                                           p->out.columns >= threads / down * 2 * TILE_COLUMNS)))
        down--;
    int64_t across = threads / down, blocks = sl_divide_up(p->out.rows, down * SL_PREPARED_ROWS);
    int64_t most_cuts = sl_min(p->out.columns / across / COLUMNS_WORTH_A_TASK, 4);
    int64_t cuts = threads > 1 ? sl_max(most_cuts, 1) : 1;
    for (tasks t = tasks_of(backend, blocks - 1 + cuts); next_task(&t);) {
        int64_t block = sl_min(t.within, blocks - 1), parts = block < blocks - 1 ? 1 : cuts;
        share rows =
            part_of(p->out.rows, TILE_ROWS, t.run / across * blocks + block, down * blocks);
        share columns = part_of(p->out.columns, TILE_COLUMNS,
                                t.run % across * parts + t.within - block, across * parts);
        product part = part_of_product(*p, rows, columns);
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
    sl_packed packed; /* else [inner, columns], in float32 */
} operand;

/* Writes a few of the chunk's columns from `first` on, which are rows of `b`. Those are too many,
 * and the panels too far apart, for the processor to fetch them ahead. */
static void pack_across(const sl_backend *backend, sl_packed chunk, int64_t first, const operand *b,
                        int64_t first_inner, int64_t first_column) {
    enum { AHEAD = 4 * SL_PANEL_ROWS };
    int64_t depth = sl_min(SL_BF16_DEPTH, chunk.columns - first);
    int64_t offset = sl_panel_offset(chunk.precision, first);
    sl_tensor rows = sl_view(b->plain, first_inner + first, depth, first_column, chunk.rows);
    for (int64_t column = 0; column < chunk.rows; column += SL_PANEL_ROWS) {
        int64_t count = sl_min(SL_PANEL_ROWS, chunk.rows - column);
        sl_strip s = strip_at(chunk, column, first);
        if (column + AHEAD < chunk.rows) {
            if (rows.data)
                prefetch_rows(sl_columns(rows, column + AHEAD, 1));
            char *ahead = strip_at(chunk, column + AHEAD, 0).first_panel + offset;
            for (int64_t i = 0; i < sl_panel_offset(chunk.precision, depth); i += CACHE_LINE)
                __builtin_prefetch(ahead + i, 1, 2);
        }
        if (b->packed.data)
            unpack_rows(sl_view(float32_panel(chunk, column), first, depth, 0, count), b->packed,
                        first_inner + first, first_column + column);
        else
            format_of(backend, chunk)->pack_transposed(&s, sl_columns(rows, column, count));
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
    } else {
#pragma omp for schedule(dynamic, 2)
        for (int64_t first = 0; first < chunk.columns; first += SL_BF16_DEPTH)
            pack_across(backend, chunk, first, b, first_inner, first_column);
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
            sl_packed chunk = {sl_cpu_prepared_rows(backend, backend->traits.threads),
                               sl_min(width, p->out.columns - column), sl_min(depth, inner - first),
                               p->weight.precision};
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

/* For all threads of a team. A row in int8 has one scale, so it is turned over whole first. */
static void pack_whole_columns(const sl_backend *backend, sl_packed out, sl_tensor in) {
    const int64_t most = sl_min(SL_PANEL_ROWS, SL_PREPARED_BYTES / 4 / in.rows);
    sl_tensor rows = {sl_cpu_prepared_rows(backend, omp_get_thread_num()), most, in.rows, in.rows,
                      SL_F32};
#pragma omp for
    for (int64_t first = 0; first < in.columns; first += most) {
        rows.rows = sl_min(most, in.columns - first);
        transpose(rows, sl_columns(in, first, rows.rows));
        pack_rows(backend, out, first, rows);
    }
}

static void pack_transposed(sl_backend *backend, sl_packed out, sl_tensor in) {
#pragma omp parallel if (is_large(in))
    if (out.precision == SL_PRECISION_INT8)
        pack_whole_columns(backend, out, in);
    else
        pack_together(backend, out, &(operand){.plain = in}, 0, 0);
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
    ops->pack_transposed = pack_transposed;
    ops->unpack = unpack;
    ops->packed_product = packed_product;
}
