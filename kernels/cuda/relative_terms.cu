/* The terms that relative positions add to attention's scores. cuBLAS multiplies each side, the
 * queries or the keys, with the positions in reach, and the kernels here move numbers between a
 * column for each of those positions and a column for each row of the other side. */
#include "kernels/cuda/heads.cuh"

namespace spanlink {

/* The heads' [reach, width] parts of the positions, or of their gradient, which all segments share.
 * Queries meet the positions' keys, and keys their queries. */
static Matrices positions_for(Group group, sl_tensor positions, Third side) {
    int64_t column = side == QUERIES ? group.heads * group.width : 0;
    return {sl_view(positions, group.reach.first, group.reach.count, column, group.width),
            group.width, 0};
}

/* The buckets of the group's distances, from 1 - length on. */
static sl_tensor buckets_for(Group group, sl_buckets buckets) {
    return sl_rows(buckets.device_rows, buckets.farthest + 1 - group.length, 2 * group.length - 1);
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

/* Calls put(first, query, key, get(first, query, key)) for the block's square, where `first` is the
 * head's first row in a stack. A warp gets along the queries, and puts along the keys. */
template <typename Get, typename Put> SL_DEVICE void turn_square(Group group, Get get, Put put) {
    __shared__ float square[WARP][WARP + 1];
    int64_t first = blockIdx.x * group.length;
    int64_t first_query = blockIdx.y * WARP, first_key = blockIdx.z * WARP;
    SL_EACH (step, WARP / WARPS) {
        unsigned line = threadIdx.y + step * WARPS;
        int64_t query = first_query + threadIdx.x, key = first_key + line;
        if (query < group.length && key < group.length)
            square[line][threadIdx.x] = get(first, query, key);
    }
    __syncthreads();
    SL_EACH (step, WARP / WARPS) {
        unsigned line = threadIdx.y + step * WARPS;
        int64_t query = first_query + line, key = first_key + threadIdx.x;
        if (query < group.length && key < group.length)
            put(first, query, key, square[threadIdx.x][line]);
    }
}

static __global__ void add_terms_kernel(Group group, sl_tensor scores, sl_tensor of_queries,
                                        sl_tensor of_keys, sl_tensor buckets) {
    auto column = [&](int64_t query, int64_t key) {
        return integer(buckets, query - key + group.length - 1) - group.reach.first;
    };
    turn_square(
        group,
        [&](int64_t first, int64_t query, int64_t key) {
            return number(of_keys, first + key, column(query, key));
        },
        [&](int64_t first, int64_t query, int64_t key, float term) {
            number(scores, first + query, key) +=
                number(of_queries, first + query, column(query, key)) + term;
        });
}

void add_relative_terms(sl_backend *backend, Group group, sl_tensor scores,
                        const sl_attention *attention) {
    sl_tensor terms[2];
    for (Third side : {QUERIES, KEYS}) {
        void *place = end_of(side == QUERIES ? scores : terms[QUERIES]);
        terms[side] = stack_at(place, group, group.reach.count, SL_F32);
        multiply_all(backend, group, parts_of(group, terms[side]),
                     heads_of(group, attention->qkv, side),
                     positions_for(group, attention->relative.positions, side), SL_TRANSPOSE_B,
                     sl_attention_scale(attention));
    }
    launch_squares(backend, add_terms_kernel, group, scores, terms[QUERIES], terms[KEYS],
                   buckets_for(group, attention->relative.buckets));
}

static __global__ void transpose_kernel(Group group, sl_tensor out, sl_tensor in) {
    turn_square(
        group,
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
    edges[column] = (int32_t)(low + 1 - group.length);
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

void relative_terms_backward(sl_backend *backend, Group group, sl_tensor d_qkv,
                             sl_tensor d_positions, sl_tensor d_scores, sl_tensor spare,
                             const sl_attention *attention) {
    const sl_relative &relative = attention->relative;
    auto *edges = static_cast<int32_t *>(workspace_scratch(backend));
    int64_t count = group.reach.count + 1;
    if (!require(device_of(backend), count <= SL_CUDA_SCRATCH_BYTES / (int64_t)sizeof *edges,
                 "attend to so many relative positions"))
        return;
    launch_items(backend, edges_kernel, count, edges, group, buckets_for(group, relative.buckets));
    launch_squares(backend, transpose_kernel, group, spare, d_scores);
    sl_tensor d_terms = stack_at(end_of(d_scores), group, group.reach.count, d_scores.type);
    float scale = sl_attention_scale(attention);
    for (Third side : {QUERIES, KEYS}) {
        launch_warps(backend, sum_by_position_kernel, d_terms.rows, d_terms,
                     side == QUERIES ? d_scores : spare, edges, side == QUERIES ? -1 : 1);
        multiply_all(backend, group, heads_of(group, d_qkv, side), parts_of(group, d_terms),
                     positions_for(group, relative.positions, side), SL_ACCUMULATE, scale);
        multiply_all(backend, group, positions_for(group, d_positions, side),
                     parts_of(group, d_terms), heads_of(group, attention->qkv, side),
                     SL_TRANSPOSE_A | SL_ACCUMULATE, scale);
    }
}

} // namespace spanlink
