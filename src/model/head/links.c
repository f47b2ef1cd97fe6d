#include "model/head/links.h"

#include "model/head/cross_window.h"
#include "model/head/pair_scorer.h"

typedef struct {
    const sl_kept *kept;
    const sl_pairs *pairs;
    sl_tensor scores, d_scores;        /* F32 [pairs, 1], of the order at hand */
    sl_scoring layers[SL_MOST_ORDERS]; /* of all pairs, for each order that keeps them */
    sl_tensor losses;                  /* F32 [k, 1] */
} linking;

typedef enum {
    SCORE,          /* forward only */
    SCORE_AND_LOSS, /* the last order: a tile's loss needs that tile alone, so its backward pass
                       follows at once */
    SCORE_AGAIN     /* an earlier order's backward pass, from d_scores */
} sweep_kind;

static void sweep(const sl_pass *pass, const linking *l, int order, sl_tensor spans,
                  sweep_kind kind) {
    bool backward = pass->training && kind != SCORE;
    sl_mark mark = sl_pass_mark(pass);
    sl_pair_scorer scorer = sl_pair_scorer_start(pass, l->pairs, order, spans,
                                                 backward ? l->kept->d_vectors : SL_ABSENT);
    scorer.kept = l->layers[order].scorer ? &l->layers[order] : NULL;
    bool scored = kind == SCORE_AGAIN && scorer.kept;
    if (!scored)
        sl_pair_scorer_forward(pass, &scorer);
    for (int64_t first = 0; first < spans.rows;) {
        sl_anaphors anaphors = sl_pair_tile_at(pass, l->pairs, first);
        sl_mark before_tile = sl_pass_mark(pass);
        sl_pair_tile tile = scored ? sl_pair_tile_open(pass, &scorer, anaphors)
                                   : sl_pair_tile_forward(pass, &scorer, anaphors, l->scores);
        if (kind == SCORE_AND_LOSS)
            SL_RUN(pass, link_loss, sl_rows(l->losses, first, anaphors.count),
                   sl_tile_pairs(l->d_scores, anaphors), sl_tile_pairs(l->scores, anaphors),
                   tile.scoring.places, sl_column(l->kept->spans, SL_SPAN_CLUSTER), anaphors,
                   pass->gradient_scale);
        if (backward)
            sl_pair_tile_backward(pass, &scorer, &tile, l->d_scores);
        sl_pass_give_back(pass, before_tile);
        first += anaphors.count;
    }
    if (backward) {
        sl_pair_scorer_backward(pass, &scorer);
        SL_RUN(pass, add, l->pairs->d_coarse, l->d_scores);
    }
    sl_pass_give_back(pass, mark);
}

/* The step from one order's span vectors to the next's. */
typedef struct {
    sl_gate gate;
    sl_tensor probabilities; /* F32 [pairs, 1] */
    sl_tensor next;
} refinement;

static refinement refine_forward(const sl_pass *pass, const linking *l, sl_tensor spans) {
    refinement r = {.gate = {.spans = spans,
                             .weight = pass->model->gate.weight.value,
                             .bias = pass->model->gate.bias.value}};
    /* Without a backward pass, what only that needs goes back at once. */
    r.next = sl_floats(pass, SL_FOR_PAIRS, spans.rows, spans.columns);
    sl_mark mark = sl_pass_mark(pass);
    r.probabilities = sl_floats(pass, SL_FOR_PAIRS, l->scores.rows, 1);
    r.gate.mixed = sl_zeros(pass, SL_FOR_PAIRS, spans.rows, spans.columns);
    r.gate.none = sl_floats(pass, SL_FOR_PAIRS, spans.rows, 1);
    r.gate.f = sl_floats(pass, SL_FOR_PAIRS, spans.rows, 1);
    SL_RUN(pass, link_softmax_forward, r.probabilities, r.gate.none, l->scores, l->pairs->anaphors);
    SL_RUN(pass, scatter_add, r.gate.mixed, sl_column(l->pairs->list, SL_PAIR_ANAPHOR), 0, spans,
           sl_column(l->pairs->list, SL_PAIR_ANTECEDENT), r.probabilities);
    SL_RUN(pass, gate_forward, r.next, &r.gate);
    if (!pass->training)
        sl_pass_give_back(pass, mark);
    return r;
}

/* Turns d_vectors from the next order's into this one's, and fills d_scores. */
static void refine_backward(const sl_pass *pass, const linking *l, const refinement *r) {
    sl_tensor spans = r->gate.spans, gradient = l->kept->d_vectors, list = l->pairs->list;
    sl_linear weights = pass->model->gate;
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor d_mixed = r->next; /* whose order is done */
    sl_tensor d_none = sl_floats(pass, SL_FOR_PAIRS, spans.rows, 1);
    sl_tensor d_logit = sl_floats(pass, SL_FOR_PAIRS, spans.rows, 1);
    SL_RUN(pass, gate_backward, gradient, d_mixed, d_none, d_logit, &r->gate);
    SL_RUN(pass, column_sums, sl_columns(weights.weight.gradient, 0, spans.columns), spans,
           d_logit);
    weights.weight = sl_parameter_columns(weights.weight, spans.columns, spans.columns);
    sl_score_backward(pass, weights, d_logit, r->gate.mixed);
    SL_RUN(pass, scatter_add, gradient, sl_column(list, SL_PAIR_ANTECEDENT), 0, d_mixed,
           sl_column(list, SL_PAIR_ANAPHOR), r->probabilities);
    SL_RUN(pass, pair_dots, l->d_scores, d_mixed, spans, list);
    SL_RUN(pass, link_softmax_backward, l->d_scores, d_none, r->probabilities, r->gate.none,
           l->pairs->anaphors);
    sl_pass_give_back(pass, mark);
}

void sl_links_run(const sl_pass *pass, const sl_kept *kept, const sl_pairs *pairs,
                  const sl_results *results) {
    int last = (int)pass->model->config.model.inference_order - 1;
    sl_mark mark = sl_pass_mark(pass);
    linking l = {.kept = kept, .pairs = pairs, .scores = results->scores};
    l.d_scores = sl_floats(pass, SL_FOR_PAIRS, pairs->list.rows, 1);
    l.losses = sl_floats(pass, SL_FOR_PAIRS, kept->spans.rows, 1);

    refinement refinements[SL_MOST_ORDERS] = {0};
    sl_tensor spans = kept->vectors;
    for (int order = 0; order < last; order++) {
        if (pass->tiling.keeps_pairs)
            l.layers[order] = sl_pair_scoring_start(pass, order, pairs->list);
        sweep(pass, &l, order, spans, SCORE);
        refinements[order] = refine_forward(pass, &l, spans);
        spans = refinements[order].next;
    }
    sweep(pass, &l, last, spans, SCORE_AND_LOSS);
    sl_results_add_losses(pass, results, l.losses, SL_DOCUMENT_SPAN, 0);
    sl_results_deliver(pass, results);
    if (pass->earlier)
        sl_cross_window_run(pass, kept, pairs, spans, results->outputs);
    for (int order = last - 1; order >= 0 && pass->training; order--) {
        refine_backward(pass, &l, &refinements[order]);
        sweep(pass, &l, order, refinements[order].gate.spans, SCORE_AGAIN);
    }
    sl_pass_give_back(pass, mark);
}
