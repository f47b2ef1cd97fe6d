/* Each anaphor's distribution over its antecedents: softmax, loss, and the gate between orders. */
#include "kernels/cpu/vector/vector.h"

static double log_add(double a, double b) {
    return a > b ? a + log1p(exp(b - a)) : b + log1p(exp(a - b));
}

/* Over the pairs first up to last, and the 0 of no antecedent. */
static double log_total(sl_tensor scores, int64_t first, int64_t last) {
    double highest = 0;
    for (int64_t p = first; p < last; p++)
        highest = fmax(highest, *row_of(scores, p));
    double total = exp(-highest);
    for (int64_t p = first; p < last; p++)
        total += exp(*row_of(scores, p) - highest);
    return highest + log(total);
}

static void link_softmax_forward(sl_backend *backend, sl_tensor probabilities, sl_tensor none,
                                 sl_tensor scores, sl_anaphors tile) {
    for (int64_t row = 0; row < tile.count; row++) {
        sl_anaphor anaphor = sl_tile_row(&tile, row);
        int64_t first = anaphor.first_pair, last = anaphor.end_pair;
        double all = log_total(scores, first, last);
        *row_of(none, row) = (float)exp(-all);
        for (int64_t p = first; p < last; p++)
            *row_of(probabilities, p) = (float)exp(*row_of(scores, p) - all);
    }
}

static void link_softmax_backward(sl_backend *backend, sl_tensor gradient, sl_tensor d_none,
                                  sl_tensor probabilities, sl_tensor none, sl_anaphors tile) {
    for (int64_t row = 0; row < tile.count; row++) {
        sl_anaphor anaphor = sl_tile_row(&tile, row);
        int64_t first = anaphor.first_pair, last = anaphor.end_pair;
        float expected = *row_of(none, row) * *row_of(d_none, row);
        for (int64_t p = first; p < last; p++)
            expected += *row_of(probabilities, p) * *row_of(gradient, p);
        for (int64_t p = first; p < last; p++)
            *row_of(gradient, p) = *row_of(probabilities, p) * (*row_of(gradient, p) - expected);
    }
}

INLINE bool is_gold(sl_tensor pairs, int64_t pair, sl_tensor clusters) {
    int32_t cluster = *integers_of(clusters, integers_of(pairs, pair)[SL_PAIR_ANAPHOR]);
    return cluster >= 0 &&
           cluster == *integers_of(clusters, integers_of(pairs, pair)[SL_PAIR_ANTECEDENT]);
}

INLINE bool is_labelled(sl_tensor pairs, int64_t pair, sl_tensor clusters) {
    const int32_t *spans = integers_of(pairs, pair);
    return *integers_of(clusters, spans[SL_PAIR_ANAPHOR]) != SL_UNLABELLED &&
           *integers_of(clusters, spans[SL_PAIR_ANTECEDENT]) != SL_UNLABELLED;
}

static void link_loss(sl_backend *backend, sl_tensor losses, sl_tensor d_scores, sl_tensor scores,
                      sl_tensor pairs, sl_tensor clusters, sl_anaphors tile, float scale) {
    for (int64_t row = 0; row < tile.count; row++) {
        sl_anaphor anaphor = sl_tile_row(&tile, row);
        int64_t first = anaphor.first_pair, last = anaphor.end_pair, golds = 0;
        for (int64_t p = first; p < last; p++) /* for now, the scores that count */
            *row_of(d_scores, p) = is_labelled(pairs, p, clusters) ? *row_of(scores, p) : -INFINITY;
        double all = log_total(d_scores, first, last), gold = 0;
        for (int64_t p = first; p < last; p++)
            if (is_gold(pairs, p, clusters))
                gold = golds++ ? log_add(gold, *row_of(scores, p)) : *row_of(scores, p);
        *row_of(losses, row) = (float)(all - gold);
        for (int64_t p = first; p < last; p++) {
            double score = *row_of(d_scores, p);
            double wanted = is_gold(pairs, p, clusters) ? exp(score - gold) : 0;
            *row_of(d_scores, p) = (float)(scale * (exp(score - all) - wanted));
        }
    }
}

static void gate_forward(sl_backend *backend, sl_tensor next, const sl_gate *gate) {
    const int64_t n = next.columns;
    const float *weight = gate->weight.data;
#pragma omp parallel for if (is_large(next))
    for (int64_t i = 0; i < next.rows; i++) {
        const float *own = row_of(gate->spans, i);
        float *mixed = row_of(gate->mixed, i), *out = row_of(next, i);
        add_scaled(mixed, *row_of(gate->none, i), own, n);
        float logit = dot(own, weight, n) + dot(mixed, weight + n, n) + *row_of(gate->bias, 0);
        float f = *row_of(gate->f, i) = 1 / (1 + expf(-logit));
#pragma omp simd
        for (int64_t c = 0; c < n; c++)
            out[c] = f * own[c] + (1 - f) * mixed[c];
    }
}

static void gate_backward(sl_backend *backend, sl_tensor gradient, sl_tensor d_mixed,
                          sl_tensor d_none, sl_tensor d_logit, const sl_gate *gate) {
    const int64_t n = gradient.columns;
    const float *weight = gate->weight.data;
#pragma omp parallel for if (is_large(gradient))
    for (int64_t i = 0; i < gradient.rows; i++) {
        const float *own = row_of(gate->spans, i), *mixed = row_of(gate->mixed, i);
        float *d = row_of(gradient, i), *d_mix = row_of(d_mixed, i);
        float f = *row_of(gate->f, i), none = *row_of(gate->none, i), d_f = 0;
#pragma omp simd reduction(+ : d_f)
        for (int64_t c = 0; c < n; c++)
            d_f += d[c] * (own[c] - mixed[c]);
        float logit = *row_of(d_logit, i) = d_f * f * (1 - f);
#pragma omp simd
        for (int64_t c = 0; c < n; c++) {
            d_mix[c] = (1 - f) * d[c] + logit * weight[n + c];
            d[c] = f * d[c] + logit * weight[c] + none * d_mix[c];
        }
        *row_of(d_none, i) = dot(d_mix, own, n);
    }
}

SL_INSTALLER(links, SL_INSTRUCTION_SET) {
    ops->link_softmax_forward = link_softmax_forward;
    ops->link_softmax_backward = link_softmax_backward;
    ops->link_loss = link_loss;
    ops->gate_forward = gate_forward;
    ops->gate_backward = gate_backward;
}
