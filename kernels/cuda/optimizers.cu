/* The gradient's norm, AdamW and SGD. Each optimizer makes one pass over memory, which also
 * sums the gradient's squares and writes the 16-bit copy. */
#include "kernels/cuda/columns.cuh"

namespace spanlink {

/* These passes move more bytes than any other kernel, and nearly all in F32. So a thread takes four
 * elements and not a pack of eight: each of a warp's accesses is then 512 bytes without gaps. */
constexpr int QUAD = 4;

struct Quad {
    float at[QUAD];
};

SL_DEVICE Quad load_quad(sl_tensor row, int64_t column) {
    const float *from = &number(row, 0, column);
    if (is_wide(from, row.columns - column, QUAD)) {
        float4 wide = *(const float4 *)from;
        return {{wide.x, wide.y, wide.z, wide.w}};
    }
    Quad quad;
    SL_EACH (i, QUAD)
        quad.at[i] = column + i < row.columns ? from[i] : 0;
    return quad;
}

SL_DEVICE void store_quad(sl_tensor row, int64_t column, Quad quad) {
    float *to = &number(row, 0, column);
    if (is_wide(to, row.columns - column, QUAD)) {
        __stwb((float4 *)to, float4{quad.at[0], quad.at[1], quad.at[2], quad.at[3]});
        return;
    }
    SL_EACH (i, QUAD)
        if (column + i < row.columns)
            to[i] = quad.at[i];
}

SL_DEVICE void store_copy(sl_tensor row, int64_t column, Quad quad) {
    if (row.type == SL_F32)
        return store_quad(row, column, quad);
    uint16_t *to = halves_at(row, 0, column);
    const uint32_t words[] = {narrow(quad.at[0], quad.at[1], row.type),
                              narrow(quad.at[2], quad.at[3], row.type)};
    if (column + QUAD <= row.columns && (uintptr_t)to % sizeof(uint2) == 0) {
        __stwb((uint2 *)to, uint2{words[0], words[1]});
        return;
    }
    SL_EACH (i, QUAD)
        if (column + i < row.columns)
            to[i] = (uint16_t)(words[i / 2] >> 16 * (i % 2));
}

SL_DEVICE void store_update(const sl_update &update, int64_t column, Quad weights) {
    store_quad(update.weights, column, weights);
    if (update.copy.data)
        store_copy(update.copy, column, weights);
}

/* Each block leaves the sum of its squares in the workspace, so their number is bounded. */
static int64_t blocks_for(int64_t items) {
    constexpr int64_t most_blocks = 32768, items_a_thread = 4;
    return std::min(divide_up(items, BLOCK * items_a_thread), most_blocks);
}

#define SL_MY_ITEMS(item, items) \
    for (int64_t item = my_item(); item < (items); item += (int64_t)gridDim.x * BLOCK)

SL_DEVICE float squares_of(Quad quad) {
    return (quad.at[0] * quad.at[0] + quad.at[1] * quad.at[1]) +
           (quad.at[2] * quad.at[2] + quad.at[3] * quad.at[3]);
}

/* All threads call it. The first block also takes what was summed `before`, if that is present. */
SL_DEVICE void leave_partial(float *partials, float mine, sl_tensor before) {
    float total = block_sum(mine);
    if (threadIdx.x == 0)
        partials[blockIdx.x] = total + (blockIdx.x == 0 ? number_or(before, 0, 0) : 0);
}

static __global__ void row_squares_kernel(float *partials, sl_tensor x) {
    float squares = 0;
    SL_MY_ITEMS (item, divide_up(x.columns, QUAD))
        squares += squares_of(load_quad(x, item * QUAD));
    leave_partial(partials, squares, SL_ABSENT);
}

static __global__ void column_squares_kernel(float *partials, sl_tensor x) {
    float squares = 0;
    SL_MY_ITEMS (row, x.rows)
        squares += number(x, row, 0) * number(x, row, 0);
    leave_partial(partials, squares, SL_ABSENT);
}

static void sum_squares(sl_backend *backend, sl_tensor out, sl_tensor x) {
    auto *partials = static_cast<float *>(workspace_scratch(backend));
    int64_t blocks = blocks_for(x.rows == 1 ? divide_up(x.columns, QUAD) : x.rows);
    launch(backend, x.rows == 1 ? row_squares_kernel : column_squares_kernel, (unsigned)blocks,
           BLOCK, partials, x);
    add_up(backend, (float *)out.data, partials, blocks, 1);
}

static __global__ void choose_scale_kernel(sl_tensor scale, sl_tensor sums, sl_clipping clipping) {
    number(scale, 0, 0) = sl_gradient_scale(clipping, number(sums, 0, 0), number(sums, 0, 1));
}

static void choose_scale(sl_backend *backend, sl_tensor scale, sl_tensor sums,
                         sl_clipping clipping) {
    launch(backend, choose_scale_kernel, 1, 1, scale, sums, clipping);
}

/* The rules' numbers are worked out in double precision on the host. */
struct AdamW {
    sl_tensor means, variances;
    float rate, decay;
};

struct Sgd {
    float rate, decay;
};

SL_DEVICE Quad moved(const AdamW &rule, int64_t column, Quad w, Quad d, float scale) {
    Quad mean = load_quad(rule.means, column), variance = load_quad(rule.variances, column);
    SL_EACH (i, QUAD) {
        float gradient = scale * d.at[i];
        mean.at[i] = 0.9f * mean.at[i] + 0.1f * gradient;
        variance.at[i] = 0.999f * variance.at[i] + 0.001f * gradient * gradient;
        w.at[i] -= rule.rate * mean.at[i] / (sqrtf(variance.at[i]) + 1e-8f);
        w.at[i] -= rule.decay * w.at[i];
    }
    store_quad(rule.means, column, mean);
    store_quad(rule.variances, column, variance);
    return w;
}

SL_DEVICE Quad moved(const Sgd &rule, int64_t, Quad w, Quad d, float scale) {
    SL_EACH (i, QUAD)
        w.at[i] -= rule.rate * (scale * d.at[i] + rule.decay * w.at[i]);
    return w;
}

template <typename Rule>
static __global__ void update_kernel(float *partials, sl_update update, Rule rule) {
    float scale = number(update.scale, 0, 0), squares = 0;
    SL_MY_ITEMS (item, scale == scale ? divide_up(update.weights.columns, QUAD) : 0) {
        int64_t column = item * QUAD;
        Quad w = load_quad(update.weights, column), d = load_quad(update.gradients, column);
        squares += squares_of(d);
        store_update(update, column, moved(rule, column, w, d, scale));
    }
    if (update.squares.data)
        leave_partial(partials, squares, update.squares);
}

template <typename Rule> static void update_by(sl_backend *backend, sl_update update, Rule rule) {
    auto *partials = static_cast<float *>(workspace_scratch(backend));
    int64_t blocks = blocks_for(divide_up(update.weights.columns, QUAD));
    launch(backend, update_kernel<Rule>, (unsigned)blocks, BLOCK, partials, update, rule);
    if (update.squares.data && blocks > 0)
        add_up(backend, (float *)update.squares.data, partials, blocks, 1);
}

static void adamw(sl_backend *backend, const sl_update *update, sl_tensor mean,
                  sl_tensor variance) {
    double step = (double)update->step, rate = update->learning_rate;
    update_by(backend, *update,
              AdamW{mean, variance,
                    (float)(rate * sqrt(1 - pow(0.999, step)) / (1 - pow(0.9, step))),
                    (float)(rate * update->weight_decay)});
}

static void sgd(sl_backend *backend, const sl_update *update) {
    update_by(backend, *update, Sgd{(float)update->learning_rate, (float)update->weight_decay});
}

void add_optimizer_operations(sl_operations &table) {
    table.sum_squares = sum_squares;
    table.choose_scale = choose_scale;
    table.adamw = adamw;
    table.sgd = sgd;
}

} // namespace spanlink
