/* Attention works on a group at a time: all heads of some segments of similar length. Their parts
 * of a tensor are copied to the scratch and padded with zeros to one shape. So one batched product
 * serves the whole group, and its sizes and addresses are those that tensor cores want. */
#ifndef SL_KERNELS_CUDA_HEADS_CUH
#define SL_KERNELS_CUDA_HEADS_CUH

#include "kernels/cuda/grids.cuh"
#include "kernels/cuda/products.cuh"

namespace spanlink {

struct Group {
    int64_t segments, heads;
    int64_t longest, width;  /* of its segments; of a head */
    int64_t length;          /* to which every segment is padded */
    sl_reach reach;          /* of relative positions, if there are any */
    sl_tensor starts, order; /* I32: all segments' starts; optional, their indices by length */
    int64_t first;           /* the group's first row in `order`, or without it in `starts` */
    int64_t first_place;     /* in the document, of the tensors' row 0 */
};

/* Hands out the groups of a micro-batch, the longest segments first. */
class Groups {
  public:
    Groups(sl_backend *backend, const sl_attention *attention, sl_tensor scratch, bool backward)
        : backend(backend), attention(attention), scratch(scratch), backward(backward) {}

    /* False once all segments have had their turn. */
    bool next(Group &group);

    /* Segments are sorted this many at a time. Their order is at the start of the workspace's
     * scratch. */
    static constexpr int64_t MOST_SORTED = 2048;

  private:
    int64_t length_of(int64_t segment) const;
    void sort_more();

    sl_backend *backend;
    const sl_attention *attention;
    sl_tensor scratch;
    bool backward;
    int64_t done = 0, sorted = 0; /* segments */
    int32_t order[MOST_SORTED];
    sl_tensor device_order = SL_ABSENT;
};

/* Stacks ----------------------------------------------------------------------------------------
 */

/* A stack has a row for each head, segment and padded position, in that order. */
SL_SHARED int64_t stack_rows(Group group) {
    return group.heads * group.segments * group.length;
}

inline sl_tensor stack_at(void *data, Group group, int64_t columns, sl_type type) {
    return {data, stack_rows(group), columns, sl_attention_padded(columns), type};
}

inline void *end_of(sl_tensor tensor) {
    return sl_rows(tensor, tensor.rows, 0).data;
}

/* What a stack's row stands for. It is padding unless position < length. */
struct Origin {
    int64_t head, position, length;
    int64_t place; /* in the document */
};

SL_DEVICE Origin origin_of(const Group &group, int64_t row) {
    uint32_t matrix = (uint32_t)row / (uint32_t)group.length;
    uint32_t head = matrix / (uint32_t)group.segments;
    int64_t position = row - matrix * group.length;
    int64_t segment = group.first + matrix - head * group.segments;
    if (group.order.data)
        segment = integer(group.order, segment);
    int64_t start = integer(group.starts, segment);
    return {head, position, integer(group.starts, segment + 1) - start, start + position};
}

/* The scratch starts with stacks of a head's padded width, in this order. The forward pass has only
 * the first three. A result takes the place of what is needed no more. */
enum Copy {
    QUERIES,
    KEYS,
    VALUES,
    D_OUT,
    OUT = QUERIES,
    D_QUERIES = VALUES,
    D_KEYS,
    D_VALUES,
};

SL_SHARED sl_tensor copy_in(sl_tensor scratch, Group group, int copy, sl_type type) {
    int64_t rows = stack_rows(group), width = sl_attention_padded(group.width);
    return sl_rows(sl_tensor{scratch.data, 0, width, width, type}, copy * rows, rows);
}

/* Fills the copies of `qkv`, and that of `d_out` if it is present. */
void pad_heads(sl_backend *backend, Group group, sl_tensor scratch, sl_tensor qkv, sl_tensor d_out);
/* Fills the group's rows of `out`, of one or three parts, with the copies from `first` on. */
void unpad_heads(sl_backend *backend, Group group, sl_tensor out, sl_tensor scratch, Copy first);

/* Products --------------------------------------------------------------------------------------
 */

/* out = scale a b for each head of each segment, on stacks. */
inline void multiply_each(sl_backend *backend, Group group, sl_tensor out, sl_tensor a, sl_tensor b,
                          int flags, float scale) {
    int64_t length = group.length;
    multiply(
        backend, sl_rows(out, 0, length), sl_rows(a, 0, length), sl_rows(b, 0, length), flags,
        scale,
        {group.heads * group.segments, length * out.stride, length * a.stride, length * b.stride});
}

/* relative_terms.cu. Both use the scratch that follows the scores, or their gradient. */

void add_relative_terms(sl_backend *backend, Group group, sl_tensor scratch, sl_tensor scores,
                        const sl_attention *attention);
/* Adds to d_positions and to the copies D_QUERIES and D_KEYS. `spare` is a stack like d_scores,
 * which is overwritten. */
void relative_terms_backward(sl_backend *backend, Group group, sl_tensor scratch,
                             sl_tensor d_positions, sl_tensor d_scores, sl_tensor spare,
                             const sl_attention *attention);

} // namespace spanlink

#endif
