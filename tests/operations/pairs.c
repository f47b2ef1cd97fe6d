/* Antecedents, their scores and the gate. */
#include <math.h>

#include "tests/operations/trial.h"

typedef struct {
    sl_anaphors tile;
    int64_t spans, pairs; /* all kept spans; the tile's pairs */
} pairing;

/* A tile with about `pairs` pairs, or `most` anaphors. The last document has room for it, and
 * `skipped` spans more. Those before may be empty, and the tile may start in any of them. */
static pairing tile_after(trial *t, int64_t pairs, int64_t most, int64_t skipped) {
    sl_anaphors tile = {.limit = 1 + below(t, sl_min(pairs, flip(t) ? 5 : 70))};
    int64_t count = flip(t) ? 1 : 2 + below(t, 9);
    int64_t first = skipped + (flip(t) ? 0 : below(t, flip(t) ? 10 : 400));
    int32_t *starts = host_memory(t, (count + 1) * SL_DOCUMENT_COLUMNS, sizeof *starts);
    int32_t *row = starts;
    for (int64_t d = 0; d < count; d++, row += SL_DOCUMENT_COLUMNS) {
        int64_t kept = d + 1 < count ? below(t, flip(t) ? 3 : 20) : first + pairs + 2;
        int32_t *next = row + SL_DOCUMENT_COLUMNS;
        next[SL_DOCUMENT_SPAN] = (int32_t)(row[SL_DOCUMENT_SPAN] + kept);
        next[SL_DOCUMENT_PAIR] =
            (int32_t)(row[SL_DOCUMENT_PAIR] + sl_pairs_before(kept, tile.limit));
    }
    tile.documents = (sl_documents){
        starts, tensor_of(t, INPUT, I32, count + 1, SL_DOCUMENT_COLUMNS, starts), count};
    tile = sl_some_anaphors(tile, first, pairs == 1);
    while (tile.pair_count < pairs - 1 && tile.count < most)
        tile = sl_some_anaphors(tile, first, tile.count + 1);
    return (pairing){tile, tile.first + tile.count + 1 + below(t, 3), tile.pair_count};
}

static pairing some_tile(trial *t, int64_t pairs) {
    return tile_after(t, pairs, INT64_MAX, 0);
}

/* Each anaphor's antecedents are distinct and come nearest first. */
static sl_tensor some_pairs(trial *t, pairing p) {
    int32_t *pairs = host_memory(t, p.pairs * SL_PAIR_COLUMNS, sizeof *pairs), *pair = pairs;
    for (int64_t i = p.tile.first; i < p.tile.first + p.tile.count; i++) {
        int64_t start = sl_anaphor_at(&p.tile, i).first_span,
                wanted = sl_min(i - start, p.tile.limit);
        for (int64_t j = i - 1; wanted > 0; j--) {
            if (j - start >= wanted && below(t, 3) == 0)
                continue;
            pair[SL_PAIR_ANAPHOR] = (int32_t)i;
            pair[SL_PAIR_ANTECEDENT] = (int32_t)j;
            pair[SL_PAIR_FEATURE] = below(t, 2 * SL_DISTANCE_BUCKETS);
            pair += SL_PAIR_COLUMNS;
            wanted--;
        }
    }
    return tensor_of(t, INPUT, I32, p.pairs, SL_PAIR_COLUMNS, pairs);
}

/* For operations without a width, whose rows are cheap. */
static pairing long_tile(trial *t) {
    return some_tile(t, t->rows * sl_min(t->columns, 3));
}

static void choose_among(trial *t, bool ties) {
    /* A wide shape has more antecedents than a block has threads. */
    pairing p = tile_after(t, t->rows, 80, t->columns > 1000 ? t->columns : 0);
    p.spans = p.tile.first + p.tile.count;
    int64_t columns = p.spans - sl_anaphor_at(&p.tile, p.tile.first).first_span;
    int64_t count = p.tile.count * columns;
    float *scores = ties ? tied_values(t, p.spans) : uniform_values(t, p.spans, -9, 9);
    float *values = ties ? tied_values(t, count) : uniform_values(t, count, -9, 9);
    sl_tensor pairs = output(t, I32, p.pairs, SL_PAIR_COLUMNS);
    sl_tensor coarse = output(t, F32, p.pairs, 1);
    sl_tensor mention = tensor_of(t, INPUT, F32, p.spans, 1, scores);
    sl_tensor products =
        below(t, 4) ? tensor_of(t, SCRATCH, F32, p.tile.count, columns, values) : SL_ABSENT;
    sl_tensor speakers = maybe(t, indices(t, p.spans, 0, 3));
    RUN(t, choose_antecedents, pairs, coarse, p.tile, mention, products, speakers);
    t->exact = true;
}

static void choose_antecedents(trial *t) {
    choose_among(t, false);
}

static void choose_antecedents_with_ties(trial *t) {
    choose_among(t, true);
}

static void pair_products_forward(trial *t) {
    pairing p = some_tile(t, t->rows);
    sl_tensor out = output(t, EITHER, p.pairs, t->columns);
    sl_tensor spans = input(t, F32, p.spans, t->columns);
    RUN(t, pair_products_forward, out, spans, some_pairs(t, p));
}

static void pair_products_backward(trial *t) {
    pairing p = some_tile(t, t->rows);
    sl_tensor d_spans = updated(t, F32, p.spans, t->columns);
    sl_tensor d_out = input(t, EITHER, p.pairs, t->columns);
    sl_tensor spans = input(t, F32, p.spans, t->columns);
    RUN(t, pair_products_backward, d_spans, d_out, spans, some_pairs(t, p));
}

static void pair_layer(trial *t) {
    pairing p = some_tile(t, t->rows);
    sl_tensor x = updated(t, EITHER, p.pairs, t->columns);
    sl_tensor anaphors = input(t, F32, p.spans, t->columns);
    sl_tensor antecedents = input(t, F32, p.spans, t->columns);
    sl_tensor features = input(t, F32, 2 * SL_DISTANCE_BUCKETS, t->columns);
    sl_tensor pairs = some_pairs(t, p);
    RUN(t, pair_layer, x, anaphors, antecedents, features, pairs, some_dropout(t, pairs));
}

static void pair_dots(trial *t) {
    pairing p = some_tile(t, t->rows);
    sl_tensor out = output(t, F32, p.pairs, 1);
    sl_tensor a = input(t, F32, p.spans, t->columns);
    sl_tensor b = input(t, F32, p.spans, t->columns);
    RUN(t, pair_dots, out, a, b, some_pairs(t, p));
    t->magnitude = sqrtf(t->columns);
}

/* Ordinary scores, or ones whose exp overflows or underflows. */
static sl_tensor some_scores(trial *t, int64_t count) {
    const float ranges[][2] = {{-3, 3}, {-3, 3}, {-120, 120}, {-130, -110}};
    const float *range = ranges[below(t, 4)];
    return uniform(t, INPUT, F32, count, 1, range[0], range[1]);
}

static void link_softmax_forward(trial *t) {
    pairing p = long_tile(t);
    sl_tensor probabilities = output(t, F32, p.pairs, 1);
    sl_tensor none = output(t, F32, p.tile.count, 1);
    RUN(t, link_softmax_forward, probabilities, none, some_scores(t, p.pairs), p.tile);
}

static void link_softmax_backward(trial *t) {
    pairing p = long_tile(t);
    sl_tensor gradient = updated(t, F32, p.pairs, 1);
    sl_tensor d_none = input(t, F32, p.tile.count, 1);
    sl_tensor probabilities = uniform(t, INPUT, F32, p.pairs, 1, 0, 1);
    sl_tensor none = uniform(t, INPUT, F32, p.tile.count, 1, 0, 1);
    RUN(t, link_softmax_backward, gradient, d_none, probabilities, none, p.tile);
}

static void link_loss(trial *t) {
    pairing p = long_tile(t);
    sl_tensor losses = output(t, F32, p.tile.count, 1);
    sl_tensor d_scores = output(t, F32, p.pairs, 1);
    sl_tensor scores = some_scores(t, p.pairs);
    sl_tensor pairs = some_pairs(t, p);
    sl_tensor clusters =
        indices(t, p.spans, flip(t) ? SL_NO_MENTION : SL_UNLABELLED, 1 + below(t, 8));
    RUN(t, link_loss, losses, d_scores, scores, pairs, clusters, p.tile, 3);
    t->magnitude = 3;
}

static sl_gate some_gate(trial *t, bool forward) {
    float spread = 3 / sqrtf(t->columns);
    sl_gate gate = {.spans = input(t, F32, t->rows, t->columns)};
    gate.mixed = (forward ? updated : input)(t, F32, t->rows, t->columns);
    gate.none = uniform(t, INPUT, F32, t->rows, 1, 0, 1);
    gate.f = forward ? output(t, F32, t->rows, 1) : uniform(t, INPUT, F32, t->rows, 1, 0, 1);
    gate.weight = uniform(t, INPUT, F32, 1, 2 * t->columns, -spread, spread);
    gate.bias = input(t, F32, 1, 1);
    return gate;
}

static void gate_forward(trial *t) {
    sl_gate gate = some_gate(t, true);
    sl_tensor next = output(t, F32, t->rows, t->columns);
    RUN(t, gate_forward, next, &gate);
}

static void gate_backward(trial *t) {
    sl_gate gate = some_gate(t, false);
    sl_tensor gradient = updated(t, F32, t->rows, t->columns);
    sl_tensor d_mixed = output(t, F32, t->rows, t->columns);
    sl_tensor d_none = output(t, F32, t->rows, 1);
    sl_tensor d_logit = output(t, F32, t->rows, 1);
    RUN(t, gate_backward, gradient, d_mixed, d_none, d_logit, &gate);
    t->magnitude = sqrtf(t->columns);
}

const operation_case PAIR_CASES[] = {CASE(choose_antecedents, ONE_PRECISION),
                                     CASE(choose_antecedents_with_ties, ONE_PRECISION),
                                     CASE(pair_products_forward, EACH_STORAGE),
                                     CASE_UP_TO(pair_products_backward, EACH_STORAGE, 3001, 3),
                                     CASE(pair_layer, EACH_STORAGE),
                                     CASE(pair_dots, ONE_PRECISION),
                                     CASE(link_softmax_forward, ONE_PRECISION),
                                     CASE(link_softmax_backward, ONE_PRECISION),
                                     CASE(link_loss, ONE_PRECISION),
                                     CASE(gate_forward, ONE_PRECISION),
                                     CASE(gate_backward, ONE_PRECISION),
                                     {0}};
