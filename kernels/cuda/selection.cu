/* Keeping the best spans, and each one's best antecedents. One block makes each choice. */
#include "kernels/cuda/grids.cuh"

namespace spanlink {

constexpr int BYTE_VALUES = 256, WIDEST_BLOCK = 1024;
static_assert(BLOCK >= BYTE_VALUES, "find_cutoff has a thread for each value of a byte");

/* The best scores are those above `rank`, and `ties` of those that equal it. */
struct Cutoff {
    uint32_t rank;
    int ties;
};

/* Finds the wanted-th highest rank a byte at a time. Counts are integers, so that the order of the
 * atomic additions does not matter. `wanted` is from 1 to `count`. */
template <typename Score> SL_DEVICE Cutoff find_cutoff(Score score, int count, int wanted) {
    __shared__ int counts[BYTE_VALUES];
    __shared__ Cutoff narrowed;
    int byte = (int)threadIdx.x;
    Cutoff cutoff = {0, wanted};
    uint32_t known = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
        if (byte < BYTE_VALUES)
            counts[byte] = 0;
        __syncthreads();
        for (int64_t i = threadIdx.x; i < count; i += blockDim.x) {
            uint32_t rank = sl_score_rank(score((int)i));
            if ((rank & known) == cutoff.rank)
                atomicAdd(&counts[rank >> shift & 255], 1);
        }
        __syncthreads();
        if (byte < BYTE_VALUES && counts[byte] > 0) {
            int left = cutoff.ties;
            for (int higher = byte + 1; higher < BYTE_VALUES; higher++)
                left -= counts[higher];
            if (left > 0 && left <= counts[byte])
                narrowed = {cutoff.rank | (uint32_t)byte << shift, left};
        }
        __syncthreads();
        cutoff = narrowed;
        known |= 255u << shift;
    }
    return cutoff;
}

struct Tally {
    int above, equal;
};

/* All threads call it. Returns `so_far` plus the marks of the threads before this one, and adds
 * those of all threads to `so_far`. */
SL_DEVICE Tally count_before(Tally &so_far, bool above, bool equal) {
    __shared__ Tally parts[WIDEST_BLOCK / WARP];
    unsigned aboves = __ballot_sync(ALL_LANES, above), equals = __ballot_sync(ALL_LANES, equal);
    unsigned lane = threadIdx.x % WARP, earlier = (1u << lane) - 1;
    if (lane == 0)
        parts[threadIdx.x / WARP] = {(int)__popc(aboves), (int)__popc(equals)};
    __syncthreads();
    Tally before = {};
    for (unsigned warp = 0; warp < blockDim.x / WARP; warp++) {
        if (warp == threadIdx.x / WARP)
            before = so_far;
        so_far = {so_far.above + parts[warp].above, so_far.equal + parts[warp].equal};
    }
    __syncthreads(); /* before the next call writes */
    return {before.above + (int)__popc(aboves & earlier),
            before.equal + (int)__popc(equals & earlier)};
}

/* Calls keep(place, i) for the `wanted` highest of score(0) to score(count - 1), the places being
 * in the order of i. A tie goes to the lower i. */
template <typename Score, typename Keep>
SL_DEVICE void keep_best(Score score, int count, int wanted, Keep keep) {
    Cutoff cutoff = find_cutoff(score, count, wanted);
    Tally so_far = {};
    for (int64_t first = 0; first < count; first += blockDim.x) {
        int64_t i = first + threadIdx.x;
        uint32_t rank = i < count ? sl_score_rank(score((int)i)) : 0;
        bool above = i < count && rank > cutoff.rank, equal = i < count && rank == cutoff.rank;
        Tally before = count_before(so_far, above, equal);
        bool room = before.equal < cutoff.ties;
        if (above || (equal && room))
            keep(before.above + (room ? before.equal : cutoff.ties), (int)i);
    }
}

static __global__ void __launch_bounds__(WIDEST_BLOCK)
    select_top_kernel(sl_tensor chosen, sl_tensor scores, sl_tensor starts) {
    int first = integer(starts, blockIdx.x, SL_DOCUMENT_CANDIDATE);
    int first_place = integer(starts, blockIdx.x, SL_DOCUMENT_SPAN);
    int count = integer(starts, blockIdx.x + 1, SL_DOCUMENT_CANDIDATE) - first;
    int wanted = integer(starts, blockIdx.x + 1, SL_DOCUMENT_SPAN) - first_place;
    if (wanted > 0)
        keep_best([&](int i) { return number(scores, first + i); }, count, wanted,
                  [&](int place, int i) { integer(chosen, first_place + place) = first + i; });
}

/* Short documents get narrow blocks, of which more run at once. */
static void select_top(sl_backend *backend, sl_tensor chosen, sl_tensor scores,
                       sl_documents documents) {
    int threads = scores.rows > documents.count * WIDEST_BLOCK ? WIDEST_BLOCK : BLOCK;
    if (chosen.rows > 0)
        launch(backend, select_top_kernel, (unsigned)documents.count, threads, chosen, scores,
               documents.device_starts);
}

/* An antecedent is known here by the number of spans between it and its anaphor. Column 0 of
 * `products` is the span `start`. */
static __global__ void choose_antecedents_kernel(sl_tensor pairs, sl_tensor coarse,
                                                 sl_anaphors tile, sl_tensor mention,
                                                 sl_tensor products, int64_t start,
                                                 sl_tensor speakers) {
    int64_t row = blockIdx.x;
    sl_anaphor anaphor = sl_tile_row(&tile, row);
    int64_t first_pair = anaphor.first_pair;
    int i = (int)(tile.first + row), earlier = i - (int)anaphor.first_span;
    int wanted = (int)(anaphor.end_pair - first_pair);
    float own = number(mention, i);
    auto score = [&](int between) {
        int j = i - 1 - between;
        float both = own + number(mention, j);
        return products.data ? both + number(products, row, j - start) : both;
    };
    auto keep = [&](int place, int between) {
        int j = i - 1 - between;
        bool same = speakers.data && integer(speakers, i) == integer(speakers, j);
        integer(pairs, first_pair + place, SL_PAIR_ANAPHOR) = i;
        integer(pairs, first_pair + place, SL_PAIR_ANTECEDENT) = j;
        integer(pairs, first_pair + place, SL_PAIR_FEATURE) =
            sl_distance_bucket(i - j) + (same ? SL_DISTANCE_BUCKETS : 0);
        number(coarse, first_pair + place) = score(between);
    };
    if (products.data && wanted > 0 && wanted < earlier)
        keep_best(score, earlier, wanted, keep);
    else
        for (int between = (int)threadIdx.x; between < wanted; between += BLOCK)
            keep(between, between);
}

static void choose_antecedents(sl_backend *backend, sl_tensor pairs, sl_tensor coarse,
                               sl_anaphors tile, sl_tensor mention, sl_tensor products,
                               sl_tensor speakers) {
    launch(backend, choose_antecedents_kernel, (unsigned)tile.count, BLOCK, pairs, coarse, tile,
           mention, products, sl_anaphor_at(&tile, tile.first).first_span, speakers);
}

void add_selection_operations(sl_operations &table) {
    table.select_top = select_top;
    table.choose_antecedents = choose_antecedents;
}

} // namespace spanlink
