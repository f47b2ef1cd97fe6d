/* Attention: batched products by cuBLAS, with one kernel between them for softmax and dropout. */
#include "kernels/cuda/heads.cuh"

namespace spanlink {

/* The longest group that sl_attention_scratch has room for. */
static Group group_at(const sl_attention *attention, int64_t first) {
    sl_segments all = attention->segments;
    const int32_t *starts = all.starts + first;
    int64_t length = starts[1] - starts[0], segments = 1;
    sl_reach reach = sl_attention_reach(attention, length);
    int64_t scores =
        std::max<int64_t>(all.heads * length * padded(std::max(length, reach.count)), 1);
    int64_t most = std::min(SL_ATTENTION_SCORES / scores, all.count - first);
    while (segments < most && starts[segments + 1] - starts[segments] == length)
        segments++;
    int64_t width = attention->out.columns / all.heads;
    return {segments, all.heads, length, width, starts[0] - all.starts[0], starts[0], reach};
}

/* A row for each query, and a column for each key. */
static sl_tensor scores_at(void *data, Group group, sl_type type) {
    return stack_at(data, group, group.length, type);
}

/* Fills `scores`, at the start of the scratch, and returns the place for the probabilities. */
static sl_tensor find_scores(sl_backend *backend, Group group, sl_tensor scores,
                             const sl_attention *attention) {
    sl_tensor qkv = attention->qkv;
    multiply_all(backend, group, parts_of(group, scores), heads_of(group, qkv, QUERIES),
                 heads_of(group, qkv, KEYS), SL_TRANSPOSE_B, sl_attention_scale(attention));
    if (attention->relative.positions.data)
        add_relative_terms(backend, group, scores, attention);
    return qkv.type == SL_F32 ? scores : scores_at(end_of(scores), group, qkv.type);
}

struct Query {
    float *log_sum;
    sl_mask mask;
};

SL_DEVICE Query query_at(Group group, int64_t row, sl_tensor log_sums, sl_dropout dropout) {
    uint32_t matrix = (uint32_t)row / (uint32_t)group.length;
    uint32_t segment = matrix / (uint32_t)group.heads;
    int64_t head = matrix - segment * group.heads;
    int64_t query = row - matrix * group.length + segment * group.length;
    return {&number(log_sums, group.first_row + query, head),
            mask_of(dropout, (group.first_place + query) * group.heads + head)};
}

/* Base 2 is the hardware's own. */
SL_DEVICE float exponential(float x) {
    return exp2f(1.44269504f * x);
}

SL_DEVICE Pack exponentials(Pack pack) {
    SL_EACH (i, PACK)
        pack.at[i] = exponential(pack.at[i]);
    return pack;
}

static __global__ void softmax_forward_kernel(sl_tensor probabilities, sl_tensor scores,
                                              Group group, sl_tensor log_sums, sl_dropout dropout) {
    int64_t row = my_warp_row();
    if (row >= scores.rows)
        return;
    float mine = -INFINITY, total = 0;
    SL_MY_COLUMNS (column, scores.columns) {
        Pack pack = load_floats(scores, row, column, -INFINITY);
        float before = mine;
        SL_EACH (i, PACK)
            mine = fmaxf(mine, pack.at[i]);
        total = total * exponential(before - mine) + sum_of(exponentials(pack - mine));
    }
    float highest = warp_highest(mine);
    total = warp_sum(total * exponential(mine - highest));
    Query query = query_at(group, row, log_sums, dropout);
    if (threadIdx.x == 0)
        *query.log_sum = highest + logf(total);
    float share = 1 / total;
    SL_MY_COLUMNS (column, scores.columns) {
        Pack pack = exponentials(load_floats(scores, row, column, -INFINITY) - highest) * share;
        store(probabilities, row, column, drop(pack, query.mask, column));
    }
}

static void attention_forward(sl_backend *backend, const sl_attention *attention,
                              sl_tensor scratch) {
    Group group = {};
    for (int64_t first = 0; first < attention->segments.count; first += group.segments) {
        group = group_at(attention, first);
        sl_tensor scores = scores_at(scratch.data, group, SL_F32);
        sl_tensor probabilities = find_scores(backend, group, scores, attention);
        launch_warps(backend, softmax_forward_kernel, scores.rows, probabilities, scores, group,
                     attention->log_sums, attention->dropout);
        multiply_all(backend, group, heads_of(group, attention->out),
                     parts_of(group, probabilities), heads_of(group, attention->qkv, VALUES), 0, 1);
    }
}

/* Writes the probabilities after dropout, and turns `gradient` from theirs into the scores'. The
 * gradient's mean is taken from the very numbers that it is subtracted from, and not from the
 * rounded output, so that each row of the result still sums to zero in 16 bits. */
static __global__ void softmax_backward_kernel(sl_tensor probabilities, sl_tensor gradient,
                                               sl_tensor scores, Group group, sl_tensor log_sums,
                                               sl_dropout dropout) {
    int64_t row = my_warp_row();
    if (row >= scores.rows)
        return;
    Query query = query_at(group, row, log_sums, dropout);
    float log_sum = *query.log_sum, expected = 0;
    SL_MY_COLUMNS (column, scores.columns) {
        Pack pack = load_floats(scores, row, column, -INFINITY), d = load(gradient, row, column);
        expected += sum_of(drop(exponentials(pack - log_sum), query.mask, column) * d);
    }
    expected = warp_sum(expected);
    SL_MY_COLUMNS (column, scores.columns) {
        Pack pack = load_floats(scores, row, column, -INFINITY), d = load(gradient, row, column);
        Pack whole = exponentials(pack - log_sum), kept = drop(whole, query.mask, column);
        store(probabilities, row, column, kept);
        store(gradient, row, column, kept * d - whole * expected);
    }
}

static void group_backward(sl_backend *backend, Group group, sl_tensor d_qkv, sl_tensor d_positions,
                           sl_tensor d_out, const sl_attention *attention, sl_tensor scratch) {
    sl_tensor qkv = attention->qkv, scores = scores_at(scratch.data, group, SL_F32);
    sl_tensor probabilities = find_scores(backend, group, scores, attention);
    sl_tensor gradient = scores_at(end_of(probabilities), group, qkv.type);
    Matrices d_scores = parts_of(group, gradient), d_heads = heads_of(group, d_out);
    multiply_all(backend, group, d_scores, d_heads, heads_of(group, qkv, VALUES), SL_TRANSPOSE_B,
                 1);
    launch_warps(backend, softmax_backward_kernel, scores.rows, probabilities, gradient, scores,
                 group, attention->log_sums, attention->dropout);
    multiply_all(backend, group, heads_of(group, d_qkv, VALUES), parts_of(group, probabilities),
                 d_heads, SL_TRANSPOSE_A, 1);
    multiply_all(backend, group, heads_of(group, d_qkv, KEYS), d_scores,
                 heads_of(group, qkv, QUERIES), SL_TRANSPOSE_A, sl_attention_scale(attention));
    multiply_all(backend, group, heads_of(group, d_qkv, QUERIES), d_scores,
                 heads_of(group, qkv, KEYS), 0, sl_attention_scale(attention));
    if (attention->relative.positions.data)
        relative_terms_backward(backend, group, d_qkv, d_positions, gradient, probabilities,
                                attention);
}

static void attention_backward(sl_backend *backend, sl_tensor d_qkv, sl_tensor d_positions,
                               sl_tensor d_out, const sl_attention *attention, sl_tensor scratch) {
    Group group = {};
    for (int64_t first = 0; first < attention->segments.count; first += group.segments) {
        group = group_at(attention, first);
        group_backward(backend, group, d_qkv, d_positions, d_out, attention, scratch);
    }
}

void add_attention_operations(sl_operations &table) {
    table.attention_forward = attention_forward;
    table.attention_backward = attention_backward;
}

} // namespace spanlink
