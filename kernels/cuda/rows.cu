/* Moving, adding and scoring rows. */
#include "kernels/cuda/grids.cuh"

namespace spanlink {

static __global__ void copy_kernel(sl_tensor out, sl_tensor in, sl_dropout dropout) {
    auto [row, column] = my_pack(out.columns);
    if (row < out.rows)
        store(out, row, column, drop(load(in, row, column), mask_of(dropout, row), column));
}

static void copy(sl_backend *backend, sl_tensor out, sl_tensor in, sl_dropout dropout) {
    if (out.data != in.data || dropout.probability > 0)
        launch_packs(backend, copy_kernel, out.rows, out.columns, out, in, dropout);
}

static __global__ void add_kernel(sl_tensor out, sl_tensor in) {
    auto [row, column] = my_pack(out.columns);
    if (row >= out.rows)
        return;
    Pack before = load_floats(out, row, column);
    store_floats(out, row, column, before + load(in, row, column));
}

static void add(sl_backend *backend, sl_tensor out, sl_tensor in) {
    launch_packs(backend, add_kernel, out.rows, out.columns, out, in);
}

static __global__ void gather_kernel(sl_tensor out, sl_tensor source, sl_tensor from,
                                     sl_tensor weights) {
    auto [row, column] = my_pack(out.columns);
    if (row >= out.rows)
        return;
    int32_t origin = integer(from, row);
    store(out, row, column,
          origin < 0 ? Pack{} : load(source, origin, column) * number_or(weights, row, 1));
}

static __global__ void gather_integers_kernel(sl_tensor out, sl_tensor source, sl_tensor from) {
    int64_t row = my_item();
    if (row >= out.rows)
        return;
    int32_t origin = integer(from, row);
    for (int64_t column = 0; column < out.columns; column++)
        integer(out, row, column) = origin < 0 ? 0 : integer(source, origin, column);
}

static void gather(sl_backend *backend, sl_tensor out, sl_tensor source, sl_tensor from,
                   sl_tensor weights) {
    if (out.type == SL_I32)
        launch_items(backend, gather_integers_kernel, out.rows, out, source, from);
    else
        launch_packs(backend, gather_kernel, out.rows, out.columns, out, source, from, weights);
}

static __global__ void score_kernel(sl_tensor out, sl_tensor x, sl_tensor weight, sl_tensor bias,
                                    sl_tensor base) {
    int64_t row = my_warp_row();
    if (row >= x.rows)
        return;
    Pack products = {};
    SL_MY_COLUMNS (column, x.columns) {
        Pack weights = load_floats(weight, 0, column);
        products += weights * load(x, row, column);
    }
    float total = warp_sum(sum_of(products));
    if (threadIdx.x == 0)
        number(out, row) = total + number(bias, 0) + number_or(base, row, 0);
}

static void score(sl_backend *backend, sl_tensor out, sl_tensor x, sl_tensor weight, sl_tensor bias,
                  sl_tensor base) {
    launch_warps(backend, score_kernel, x.rows, out, x, weight, bias, base);
}

static __global__ void outer_kernel(sl_tensor out, sl_tensor down, sl_tensor across, int flags) {
    auto [row, column] = my_pack(out.columns);
    if (row >= out.rows)
        return;
    Pack product = load_floats(across, 0, column) * number(down, row);
    if (flags & SL_ACCUMULATE)
        product += load(out, row, column);
    store(out, row, column, product);
}

static void outer(sl_backend *backend, sl_tensor out, sl_tensor column, sl_tensor row, int flags) {
    launch_packs(backend, outer_kernel, out.rows, out.columns, out, column, row, flags);
}

/* A block for each range. */
static __global__ void range_sums_kernel(sl_tensor out, sl_tensor x, sl_tensor starts,
                                         int64_t first) {
    int64_t start = integer(starts, blockIdx.x) - first,
            end = integer(starts, blockIdx.x + 1) - first;
    start = start > 0 ? start : 0;
    end = end < x.rows ? end : x.rows;
    if (start >= end)
        return;
    float sum = 0;
    for (int64_t row = start + threadIdx.x; row < end; row += BLOCK)
        sum += number(x, row);
    sum = block_sum(sum);
    if (threadIdx.x == 0)
        number(out, blockIdx.x) += sum;
}

static void range_sums(sl_backend *backend, sl_tensor out, sl_tensor x, sl_tensor starts,
                       int64_t first) {
    launch(backend, range_sums_kernel, (unsigned)out.rows, BLOCK, out, x, starts, first);
}

void add_row_operations(sl_operations &table) {
    table.copy = copy;
    table.add = add;
    table.gather = gather;
    table.score = score;
    table.outer = outer;
    table.range_sums = range_sums;
}

} // namespace spanlink
