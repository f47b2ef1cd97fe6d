/* The terms that relative positions add to attention's scores. cuBLAS multiplies each side, the
 * queries or the keys, with the positions in reach, and the kernels here move numbers between a
 * column for each of those positions and a column for each row of the other side. */
#include "kernels/cuda/heads.cuh"

namespace spanlink {

/* A matrix for each head. All segments meet the same positions, so they are multiplied as one. */
struct PerHead {
    sl_tensor first;
    int64_t step;
};

static PerHead heads_of(Group group, sl_tensor stack) {
    int64_t rows = group.segments * group.length;
    return {sl_rows(stack, 0, rows), rows * stack.stride};
}

/* Without the padding of its width, which the positions lack. */
static PerHead heads_of_copy(Group group, sl_tensor scratch, int copy, sl_type type) {
    return heads_of(group, sl_columns(copy_in(scratch, group, copy, type), 0, group.width));
}

/* The [reach, width] parts of the positions, or of their gradient. Queries meet the positions'
 * keys, and keys their queries. */
static PerHead positions_for(Group group, sl_tensor positions, Copy side) {
    int64_t column = side == QUERIES ? group.heads * group.width : 0;
    return {sl_view(positions, group.reach.first, group.reach.count, column, group.width),
            group.width};
}

static void multiply_heads(sl_backend *backend, Group group, PerHead out, PerHead a, PerHead b,
                           int flags, const sl_attention *attention) {
    multiply(backend, out.first, a.first, b.first, flags, sl_attention_scale(attention),
             {group.heads, out.step, a.step, b.step});
}

/* The buckets of the group's distances, from 1 - longest on. */
static sl_tensor buckets_for(Group group, sl_buckets buckets) {
    return sl_rows(buckets.device_rows, buckets.farthest + 1 - group.longest,
                   2 * group.longest - 1);
}

/* A block for each square of WARP by WARP scores. It is read along one side and written along the
 * other, by way of shared memory, so that a warp always touches neighbours. */
template <typename Kernel, typename... Arguments>
static void launch_squares(sl_backend *backend, Kernel kernel, Group group,
                           Arguments... arguments) {
    auto squares = (unsigned)divide_up(group.length, WARP);
    launch(backend, kernel, dim3((unsigned)(group.segments * group.heads), squares, squares),
           dim3(WARP, WARPS), group, arguments...);
}

/* Calls put(first, query, key, get(first, query, key)) for the block's square, as far as `side`.
 * `first` is its matrix's first row in a stack. A warp gets along the queries, and puts along the
 * keys. */
template <typename Get, typename Put>
SL_DEVICE void turn_square(const Group &group, int64_t side, Get get, Put put) {
    __shared__ float square[WARP][WARP + 1];
    int64_t first = blockIdx.x * group.length;
    int64_t first_query = blockIdx.y * WARP, first_key = blockIdx.z * WARP;
    SL_EACH (step, WARP / WARPS) {
        unsigned line = threadIdx.y + step * WARPS;
        int64_t query = first_query + threadIdx.x, key = first_key + line;
        if (query < side && key < side)
            square[line][threadIdx.x] = get(first, query, key);
    }
    __syncthreads();
    SL_EACH (step, WARP / WARPS) {
        unsigned line = threadIdx.y + step * WARPS;
        int64_t query = first_query + line, key = first_key + threadIdx.x;
        if (query < side && key < side)
            put(first, query, key, square[threadIdx.x][line]);
    }
}

static __global__ void add_terms_kernel(Group group, sl_tensor scores, sl_tensor of_queries,
                                        sl_tensor of_keys, sl_tensor buckets) {
    auto column = [&](int64_t query, int64_t key) {
        return integer(buckets, query - key + group.longest - 1) - group.reach.first;
    };
    turn_square(
        group, group.longest,
        [&](int64_t first, int64_t query, int64_t key) {
            return number(of_keys, first + key, column(query, key));
        },
        [&](int64_t first, int64_t query, int64_t key, float term) {
            number(scores, first + query, key) +=
                number(of_queries, first + query, column(query, key)) + term;
        });
}

void add_relative_terms(sl_backend *backend, Group group, sl_tensor scratch, sl_tensor scores,
                        const sl_attention *attention) {
    sl_tensor terms[2];
    for (Copy side : {QUERIES, KEYS}) {
        void *place = end_of(side == QUERIES ? scores : terms[QUERIES]);
        terms[side] = stack_at(place, group, group.reach.count, SL_F32);
        multiply_heads(backend, group, heads_of(group, terms[side]),
                       heads_of_copy(group, scratch, side, attention->qkv.type),
                       positions_for(group, attention->relative.positions, side), SL_TRANSPOSE_B,
                       attention);
    }
    launch_squares(backend, add_terms_kernel, group, scores, terms[QUERIES], terms[KEYS],
                   buckets_for(group, attention->relative.buckets));
}

static __global__ void transpose_kernel(Group group, sl_tensor out, sl_tensor in) {
    turn_square(
        group, group.length,
        [&](int64_t first, int64_t row, int64_t column) {
            return load_one(in, first + column, row);
        },
        [&](int64_t first, int64_t row, int64_t column, float value) {
            store_one(out, first + row, column, value);
        });
}

/* The position in column c is used by the distances from edges[c] up to edges[c + 1]. */
static __global__ void edges_kernel(int32_t *edges, Group group, sl_tensor buckets) {
    int64_t column = my_item(), low = 0, high = buckets.rows;
    if (column > group.reach.count)
        return;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (integer(buckets, middle) < group.reach.first + column)
            low = middle + 1;
        else
            high = middle;
    }
    edges[column] = (int32_t)(low + 1 - group.longest);
}

/* Sums each row of d_scores by position. The other side's row is the own plus `direction` times the
 * distance. */
static __global__ void sum_by_position_kernel(sl_tensor d_terms, sl_tensor d_scores,
                                              const int32_t *edges, int direction) {
    int64_t row = my_warp_row();
    if (row >= d_terms.rows)
        return;
    int last = (int)d_scores.columns - 1, own = (int)((uint32_t)row % (uint32_t)d_scores.columns);
    int lowest = direction > 0 ? -own : own - last, end = lowest + last + 1;
    for (int64_t column = threadIdx.x; column < d_terms.columns; column += WARP) {
        int from = edges[column] > lowest ? edges[column] : lowest;
        int to = edges[column + 1] < end ? edges[column + 1] : end;
        float sum = 0;
        for (int distance = from; distance < to; distance++)
            sum += load_one(d_scores, row, own + direction * distance);
        store_one(d_terms, row, column, sum);
    }
}

void relative_terms_backward(sl_backend *backend, Group group, sl_tensor scratch,
                             sl_tensor d_positions, sl_tensor d_scores, sl_tensor spare,
                             const sl_attention *attention) {
    const sl_relative &relative = attention->relative;
    auto *edges = static_cast<int32_t *>(workspace_scratch(backend)) + Groups::MOST_SORTED;
    int64_t count = group.reach.count + 1;
    if (!require(device_of(backend),
                 Groups::MOST_SORTED + count <= SL_CUDA_SCRATCH_BYTES / (int64_t)sizeof *edges,
                 "attend to so many relative positions"))
        return;
    launch_items(backend, edges_kernel, count, edges, group, buckets_for(group, relative.buckets));
    launch_squares(backend, transpose_kernel, group, spare, d_scores);
    sl_type type = d_scores.type;
    sl_tensor d_terms = stack_at(end_of(d_scores), group, group.reach.count, type);
    for (Copy side : {QUERIES, KEYS}) {
        launch_warps(backend, sum_by_position_kernel, d_terms.rows, d_terms,
                     side == QUERIES ? d_scores : spare, edges, side == QUERIES ? -1 : 1);
        multiply_heads(backend, group,
                       heads_of_copy(group, scratch, side == QUERIES ? D_QUERIES : D_KEYS, type),
                       heads_of(group, d_terms), positions_for(group, relative.positions, side),
                       SL_ACCUMULATE, attention);
        multiply_heads(backend, group, positions_for(group, d_positions, side),
                       heads_of(group, d_terms), heads_of_copy(group, scratch, side, type),
                       SL_TRANSPOSE_A | SL_ACCUMULATE, attention);
    }
}

} // namespace spanlink
