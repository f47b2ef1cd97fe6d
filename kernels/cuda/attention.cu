/* Attention: batched products by cuBLAS, with one kernel between them for softmax and dropout. */
#include "kernels/cuda/heads.cuh"

namespace spanlink {

/* The stacks of one group in the scratch, which sl_attention_row_scratch adds up. */
struct Stacks {
    sl_tensor copies[D_VALUES + 1];
    /* A column for each key. F32 probabilities take the scores' place. */
    sl_tensor scores, probabilities, gradient;
};

static Stacks stacks_in(sl_tensor scratch, Group group, sl_type type, Copy last) {
    Stacks stacks = {};
    for (int copy = 0; copy <= last; copy++)
        stacks.copies[copy] = copy_in(scratch, group, copy, type);
    stacks.scores = stack_at(end_of(stacks.copies[last]), group, group.length, SL_F32);
    stacks.probabilities =
        type == SL_F32 ? stacks.scores : stack_at(end_of(stacks.scores), group, group.length, type);
    stacks.gradient = stack_at(end_of(stacks.probabilities), group, group.length, type);
    return stacks;
}

static void find_scores(sl_backend *backend, Group group, sl_tensor scratch, const Stacks &stacks,
                        const sl_attention *attention) {
    multiply_each(backend, group, stacks.scores, stacks.copies[QUERIES], stacks.copies[KEYS],
                  SL_TRANSPOSE_B, sl_attention_scale(attention));
    if (attention->relative.positions.data)
        add_relative_terms(backend, group, scratch, stacks.scores, attention);
}

/* A warp's row of a stack. A row of padding has no keys and no log_sum. */
struct Query {
    int64_t keys;
    float *log_sum;
    sl_mask mask;
};

SL_DEVICE Query query_at(const Group &group, int64_t row, sl_tensor log_sums, sl_dropout dropout) {
    Origin origin = origin_of(group, row);
    if (origin.position >= origin.length)
        return {};
    return {origin.length, &number(log_sums, origin.place - group.first_place, origin.head),
            mask_of(dropout, origin.place * group.heads + origin.head)};
}

SL_DEVICE void clear_row(sl_tensor stack, int64_t row) {
    SL_MY_COLUMNS (column, stack.columns)
        store(stack, row, column, Pack{});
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

/* Both kernels mask the padding by not reading it, and write zeros in its place. */
static __global__ void softmax_forward_kernel(sl_tensor probabilities, sl_tensor scores,
                                              Group group, sl_tensor log_sums, sl_dropout dropout) {
    int64_t row = my_warp_row();
    if (row >= scores.rows)
        return;
    Query query = query_at(group, row, log_sums, dropout);
    if (query.keys == 0)
        return clear_row(probabilities, row);
    scores.columns = query.keys;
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
    if (threadIdx.x == 0)
        *query.log_sum = highest + logf(total);
    float share = 1 / total;
    SL_MY_COLUMNS (column, probabilities.columns) {
        Pack pack = exponentials(load_floats(scores, row, column, -INFINITY) - highest) * share;
        store(probabilities, row, column, drop(pack, query.mask, column));
    }
}

static void attention_forward(sl_backend *backend, const sl_attention *attention,
                              sl_tensor scratch) {
    Groups groups(backend, attention, scratch, false);
    for (Group group; groups.next(group);) {
        Stacks stacks = stacks_in(scratch, group, attention->qkv.type, VALUES);
        pad_heads(backend, group, scratch, attention->qkv, SL_ABSENT);
        find_scores(backend, group, scratch, stacks, attention);
        launch_warps(backend, softmax_forward_kernel, stack_rows(group), stacks.probabilities,
                     stacks.scores, group, attention->log_sums, attention->dropout);
        multiply_each(backend, group, stacks.copies[OUT], stacks.probabilities,
                      stacks.copies[VALUES], 0, 1);
        unpad_heads(backend, group, attention->out, scratch, OUT);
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
    if (query.keys == 0) {
        clear_row(probabilities, row);
        return clear_row(gradient, row);
    }
    scores.columns = query.keys;
    sl_tensor d_kept = sl_columns(gradient, 0, query.keys);
    float log_sum = *query.log_sum, expected = 0;
    SL_MY_COLUMNS (column, scores.columns) {
        Pack pack = load_floats(scores, row, column, -INFINITY), d = load(d_kept, row, column);
        expected += sum_of(drop(exponentials(pack - log_sum), query.mask, column) * d);
    }
    expected = warp_sum(expected);
    SL_MY_COLUMNS (column, probabilities.columns) {
        Pack pack = load_floats(scores, row, column, -INFINITY), d = load(d_kept, row, column);
        Pack whole = exponentials(pack - log_sum), kept = drop(whole, query.mask, column);
        store(probabilities, row, column, kept);
        store(gradient, row, column, kept * d - whole * expected);
    }
}

static void group_backward(sl_backend *backend, Group group, sl_tensor d_qkv, sl_tensor d_positions,
                           sl_tensor d_out, const sl_attention *attention, sl_tensor scratch) {
    Stacks stacks = stacks_in(scratch, group, attention->qkv.type, D_VALUES);
    const sl_tensor *copies = stacks.copies, gradient = stacks.gradient;
    float scale = sl_attention_scale(attention);
    pad_heads(backend, group, scratch, attention->qkv, d_out);
    find_scores(backend, group, scratch, stacks, attention);
    multiply_each(backend, group, gradient, copies[D_OUT], copies[VALUES], SL_TRANSPOSE_B, 1);
    launch_warps(backend, softmax_backward_kernel, stack_rows(group), stacks.probabilities,
                 gradient, stacks.scores, group, attention->log_sums, attention->dropout);
    multiply_each(backend, group, copies[D_VALUES], stacks.probabilities, copies[D_OUT],
                  SL_TRANSPOSE_A, 1);
    multiply_each(backend, group, copies[D_KEYS], gradient, copies[QUERIES], SL_TRANSPOSE_A, scale);
    multiply_each(backend, group, copies[D_QUERIES], gradient, copies[KEYS], 0, scale);
    if (attention->relative.positions.data)
        relative_terms_backward(backend, group, scratch, d_positions, gradient,
                                stacks.probabilities, attention);
    unpad_heads(backend, group, d_qkv, scratch, D_QUERIES);
}

static void attention_backward(sl_backend *backend, sl_tensor d_qkv, sl_tensor d_positions,
                               sl_tensor d_out, const sl_attention *attention, sl_tensor scratch) {
    Groups groups(backend, attention, scratch, true);
    for (Group group; groups.next(group);)
        group_backward(backend, group, d_qkv, d_positions, d_out, attention, scratch);
}

void add_attention_operations(sl_operations &table) {
    table.attention_forward = attention_forward;
    table.attention_backward = attention_backward;
}

} // namespace spanlink
