/* All of a transformer block that follows its attention, a few rows at a time. What lies between
 * its steps then stays in one core's cache, and the threads meet only at the end. */
#include "kernels/cpu/vector/block_product.h"
#include "kernels/cpu/vector/norm_row.h"
#include "kernels/cpu/vector/tasks.h"

_Static_assert(SL_FUSED_ROWS % TILE_ROWS == 0, "a part has whole tiles");

/* out = LayerNorm(x weight^T + bias + residual), by way of `sum`. */
static void multiply_and_norm(const sl_backend *backend, sl_tensor out, sl_tensor x,
                              const sl_packed_norm *step, sl_tensor residual, sl_tensor sum,
                              float epsilon) {
    float statistics[SL_FUSED_ROWS][2];
    sl_norm norm = {sum, {statistics, sum.rows, 2, 2, SL_F32}, step->gamma, .epsilon = epsilon};
    multiply_serially(backend,
                      &(product){sum, x, step->weight, .in_cache = true, .residual = residual});
    for (int64_t r = 0; r < out.rows; r++)
        norm_row(row_of(out, r), &norm, r, step->bias.data, row_of(residual, r), step->beta.data);
}

static void packed_block_output(sl_backend *backend, sl_tensor out, sl_tensor in,
                                const sl_block_output *block) {
    int64_t parts = sl_round_up(sl_divide_up(out.rows, SL_FUSED_ROWS), backend->traits.threads);
#pragma omp parallel
    for (tasks t = numbered_tasks(backend, parts); next_task(&t);) {
        share rows = part_of(out.rows, TILE_ROWS, t.number, parts);
        int64_t own = omp_get_thread_num() * SL_FUSED_ROWS;
        sl_tensor middle = sl_rows(block->attended, rows.first, rows.count);
        sl_tensor sum = sl_rows(block->sums, own, rows.count);
        sl_tensor inner = sl_rows(block->activated, own, rows.count);
        multiply_and_norm(backend, middle, middle, &block->attention_out,
                          sl_rows(in, rows.first, rows.count), sum, block->epsilon);
        multiply_serially(backend, &(product){inner, middle, block->inner, 0, block->inner_bias,
                                              SL_GELU, .in_cache = true});
        multiply_and_norm(backend, sl_rows(out, rows.first, rows.count), inner, &block->outer,
                          middle, sum, block->epsilon);
    }
}

SL_INSTALLER(block_output, SL_INSTRUCTION_SET) {
    ops->packed_block_output = packed_block_output;
}
