/* Each anaphor's distribution over its antecedents: softmax, loss, and the gate between orders. */
#include "kernels/cuda/grids.cuh"

namespace spanlink {

/* This lane's pairs of the anaphor that its warp has. */
#define SL_MY_PAIRS(pair, anaphor) \
    for (int64_t pair = (anaphor).first_pair + threadIdx.x; pair < (anaphor).end_pair; pair += WARP)

/* The sum of the exponentials is total * exp(highest). It is kept in two parts because their
 * logarithm, as one float, would lose a small loss beside large scores. */
struct Softmax {
    float highest, total;
};

SL_DEVICE float probability(Softmax softmax, float score) {
    return expf(score - softmax.highest) / softmax.total;
}

/* Over the anaphor's pairs that are admitted, and with `none` also the 0 of no antecedent. */
template <typename Admit>
SL_DEVICE Softmax softmax_over(sl_tensor scores, sl_anaphor anaphor, bool none, Admit admit) {
    float highest = none ? 0 : -INFINITY, total = 0;
    SL_MY_PAIRS (pair, anaphor)
        if (admit(pair))
            highest = fmaxf(highest, number(scores, pair));
    highest = warp_highest(highest);
    SL_MY_PAIRS (pair, anaphor)
        if (admit(pair))
            total += expf(number(scores, pair) - highest);
    return {highest, warp_sum(total) + (none ? expf(-highest) : 0)};
}

SL_DEVICE Softmax softmax_over_all(sl_tensor scores, sl_anaphor anaphor) {
    return softmax_over(scores, anaphor, true, [](int64_t) { return true; });
}

static __global__ void link_softmax_forward_kernel(sl_tensor probabilities, sl_tensor none,
                                                   sl_tensor scores, sl_anaphors tile) {
    int64_t row = my_warp_row();
    if (row >= tile.count)
        return;
    sl_anaphor anaphor = sl_tile_row(&tile, row);
    Softmax all = softmax_over_all(scores, anaphor);
    if (threadIdx.x == 0)
        number(none, row) = probability(all, 0);
    SL_MY_PAIRS (pair, anaphor)
        number(probabilities, pair) = probability(all, number(scores, pair));
}

static void link_softmax_forward(sl_backend *backend, sl_tensor probabilities, sl_tensor none,
                                 sl_tensor scores, sl_anaphors tile) {
    launch_warps(backend, link_softmax_forward_kernel, tile.count, probabilities, none, scores,
                 tile);
}

static __global__ void link_softmax_backward_kernel(sl_tensor gradient, sl_tensor d_none,
                                                    sl_tensor probabilities, sl_tensor none,
                                                    sl_anaphors tile) {
    int64_t row = my_warp_row();
    if (row >= tile.count)
        return;
    sl_anaphor anaphor = sl_tile_row(&tile, row);
    float expected = 0;
    SL_MY_PAIRS (pair, anaphor)
        expected += number(probabilities, pair) * number(gradient, pair);
    expected = warp_sum(expected) + number(none, row) * number(d_none, row);
    SL_MY_PAIRS (pair, anaphor)
        number(gradient, pair) = number(probabilities, pair) * (number(gradient, pair) - expected);
}

static void link_softmax_backward(sl_backend *backend, sl_tensor gradient, sl_tensor d_none,
                                  sl_tensor probabilities, sl_tensor none, sl_anaphors tile) {
    launch_warps(backend, link_softmax_backward_kernel, tile.count, gradient, d_none, probabilities,
                 none, tile);
}

static __global__ void link_loss_kernel(sl_tensor losses, sl_tensor d_scores, sl_tensor scores,
                                        sl_tensor pairs, sl_tensor clusters, sl_anaphors tile,
                                        float scale) {
    int64_t row = my_warp_row();
    if (row >= tile.count)
        return;
    sl_anaphor anaphor = sl_tile_row(&tile, row);
    int32_t cluster = integer(clusters, tile.first + row);
    auto is_gold = [&](int64_t pair) {
        return cluster >= 0 &&
               cluster == integer(clusters, integer(pairs, pair, SL_PAIR_ANTECEDENT));
    };
    auto is_labelled = [&](int64_t pair) {
        return cluster != SL_UNLABELLED &&
               integer(clusters, integer(pairs, pair, SL_PAIR_ANTECEDENT)) != SL_UNLABELLED;
    };
    Softmax all = softmax_over(scores, anaphor, true, is_labelled);
    Softmax gold = softmax_over(scores, anaphor, false, is_gold);
    if (gold.total == 0)
        gold = {0, 1};
    if (threadIdx.x == 0)
        number(losses, row) = (all.highest - gold.highest) + logf(all.total / gold.total);
    SL_MY_PAIRS (pair, anaphor) {
        float score = number(scores, pair), wanted = is_gold(pair) ? probability(gold, score) : 0;
        number(d_scores, pair) = is_labelled(pair) ? scale * (probability(all, score) - wanted) : 0;
    }
}

static void link_loss(sl_backend *backend, sl_tensor losses, sl_tensor d_scores, sl_tensor scores,
                      sl_tensor pairs, sl_tensor clusters, sl_anaphors tile, float scale) {
    launch_warps(backend, link_loss_kernel, tile.count, losses, d_scores, scores, pairs, clusters,
                 tile, scale);
}

/* The gate's weights for the span (half 0) or for the mixture (half 1). */
SL_DEVICE Pack gate_weights(const sl_gate &gate, int half, int64_t column) {
    int64_t n = gate.spans.columns;
    return load_floats(sl_columns(gate.weight, half * n, n), 0, column);
}

static __global__ void gate_forward_kernel(sl_tensor next, sl_gate gate) {
    int64_t row = blockIdx.x;
    float none = number(gate.none, row), logit = 0;
    SL_MY_COLUMNS (column, next.columns) {
        Pack own = load_floats(gate.spans, row, column);
        Pack mixed = load_floats(gate.mixed, row, column) + own * none;
        logit +=
            sum_of(own * gate_weights(gate, 0, column) + mixed * gate_weights(gate, 1, column));
        store_floats(gate.mixed, row, column, mixed);
    }
    float f = 1 / (1 + expf(-(block_sum(logit) + number(gate.bias, 0))));
    if (threadIdx.x == 0)
        number(gate.f, row) = f;
    SL_MY_COLUMNS (column, next.columns)
        store_floats(next, row, column,
                     load_floats(gate.spans, row, column) * f +
                         load_floats(gate.mixed, row, column) * (1 - f));
}

static void gate_forward(sl_backend *backend, sl_tensor next, const sl_gate *gate) {
    launch_rows(backend, gate_forward_kernel, next.rows, next.columns, next, *gate);
}

static __global__ void gate_backward_kernel(sl_tensor gradient, sl_tensor d_mixed, sl_tensor d_none,
                                            sl_tensor d_logit, sl_gate gate) {
    int64_t row = blockIdx.x;
    float f = number(gate.f, row), none = number(gate.none, row), d_f = 0, through_none = 0;
    SL_MY_COLUMNS (column, gradient.columns) {
        Pack gap = load_floats(gate.spans, row, column) - load_floats(gate.mixed, row, column);
        d_f += sum_of(load_floats(gradient, row, column) * gap);
    }
    float logit = block_sum(d_f) * f * (1 - f);
    SL_MY_COLUMNS (column, gradient.columns) {
        Pack d = load_floats(gradient, row, column);
        Pack d_mix = d * (1 - f) + gate_weights(gate, 1, column) * logit;
        Pack d_own = d * f + gate_weights(gate, 0, column) * logit + d_mix * none;
        through_none += sum_of(d_mix * load_floats(gate.spans, row, column));
        store_floats(d_mixed, row, column, d_mix);
        store_floats(gradient, row, column, d_own);
    }
    through_none = block_sum(through_none);
    if (threadIdx.x == 0) {
        number(d_logit, row) = logit;
        number(d_none, row) = through_none;
    }
}

static void gate_backward(sl_backend *backend, sl_tensor gradient, sl_tensor d_mixed,
                          sl_tensor d_none, sl_tensor d_logit, const sl_gate *gate) {
    launch_rows(backend, gate_backward_kernel, gradient.rows, gradient.columns, gradient, d_mixed,
                d_none, d_logit, *gate);
}

void add_link_operations(sl_operations &table) {
    table.link_softmax_forward = link_softmax_forward;
    table.link_softmax_backward = link_softmax_backward;
    table.link_loss = link_loss;
    table.gate_forward = gate_forward;
    table.gate_backward = gate_backward;
}

} // namespace spanlink
