/* Attention's batched products. They take a group at a time: all heads of neighbouring segments of
 * one length. Nothing is padded, and the scratch does not grow with the micro-batch. */
#ifndef SL_KERNELS_CUDA_HEADS_CUH
#define SL_KERNELS_CUDA_HEADS_CUH

#include "kernels/cuda/grids.cuh"
#include "kernels/cuda/products.cuh"

namespace spanlink {

struct Group {
    int64_t segments, heads, length, width;
    int64_t first_row, first_place;
    sl_reach reach; /* of relative positions, if there are any */
};

inline int64_t padded(int64_t keys) {
    return divide_up(keys, 16) * 16;
}

/* A matrix for each head of each of a group's segments. */
struct Matrices {
    sl_tensor first;
    int64_t head_step, segment_step;
};

enum Third { QUERIES, KEYS, VALUES };

/* The heads' [length, width] parts of a tensor laid out like `out`, or of a third of `qkv`. */
inline Matrices heads_of(Group group, sl_tensor tensor, Third third = QUERIES) {
    int64_t column = third * group.heads * group.width;
    return {sl_view(tensor, group.first_row, group.length, column, group.width), group.width,
            group.length * tensor.stride};
}

/* A row for each segment, head and position, in that order. */
inline sl_tensor stack_at(void *data, Group group, int64_t columns, sl_type type) {
    return {data, group.segments * group.heads * group.length, columns, padded(columns), type};
}

/* The heads' parts of such a stack. */
inline Matrices parts_of(Group group, sl_tensor stack) {
    int64_t step = group.length * stack.stride;
    return {sl_rows(stack, 0, group.length), step, group.heads * step};
}

inline void *end_of(sl_tensor tensor) {
    return sl_rows(tensor, tensor.rows, 0).data;
}

/* cuBLAS batches along one stride, so it gets the heads or the segments, whichever are more. But
 * segments that add to one output must take turns. */
inline void multiply_all(sl_backend *backend, Group group, Matrices out, Matrices a, Matrices b,
                         int flags, float scale) {
    bool by_heads = group.heads >= group.segments || out.segment_step == 0;
    auto inner = [&](Matrices all) { return by_heads ? all.head_step : all.segment_step; };
    Batch batch = {by_heads ? group.heads : group.segments, inner(out), inner(a), inner(b)};
    for (int64_t call = 0; call < (by_heads ? group.segments : group.heads); call++) {
        auto start = [&](Matrices all) {
            int64_t step = by_heads ? all.segment_step : all.head_step;
            return sl_columns(all.first, call * step, all.first.columns);
        };
        multiply(backend, start(out), start(a), start(b), flags, scale, batch);
    }
}

/* relative_terms.cu. Both use the scratch that follows the stack that they are given. */

void add_relative_terms(sl_backend *backend, Group group, sl_tensor scores,
                        const sl_attention *attention);
/* Adds to both gradients. `spare` is a stack like d_scores, which is overwritten. */
void relative_terms_backward(sl_backend *backend, Group group, sl_tensor d_qkv,
                             sl_tensor d_positions, sl_tensor d_scores, sl_tensor spare,
                             const sl_attention *attention);

} // namespace spanlink

#endif
