/* Inputs are multiples of 1/64, which every precision holds exactly, and outputs are float32 where
 * they may be. So one set of numbers serves all precisions, and only attention is held to a loose
 * bound. They are the CPU's numbers: tests/unit/test_cuda.c checks that, and prints any new ones.
 */
#include "kernels/self_check.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "kernels/check_trial.h"

/* A row takes more than one warp, and ends within a pack. */
enum { ROWS = 12, WIDTH = 268, TENSOR_BYTES = 1 << 20 };

static const sl_dropout dropout = {.key = 7, .probability = 0.25f};

static void check_rows(trial *t) {
    sl_backend *b = &t->backend;
    sl_tensor x = activations(t, 1, ROWS, WIDTH), out = blank(t, SL_F32, ROWS, WIDTH);
    sl_tensor column = floats(t, 2, ROWS, 1), row = floats(t, 3, 1, WIDTH);
    sl_tensor from = indices(t, 4, ROWS, ROWS), chosen = blank(t, SL_I32, ROWS, 1);
    sl_tensor scores = blank(t, SL_F32, ROWS, 1);
    t->ops->copy(b, out, x, dropout);
    t->ops->add(b, out, x);
    t->ops->outer(b, out, column, row, SL_ACCUMULATE);
    observe(t, out);
    t->ops->gather(b, out, x, from, column);
    observe(t, out);
    t->ops->gather(b, chosen, indices(t, 5, ROWS, 9), from, SL_ABSENT);
    observe(t, chosen);
    t->ops->score(b, scores, x, row, floats(t, 6, 1, 1), column);
    observe(t, scores);
}

/* With enough terms that a GPU adds them in several parts. */
static void check_sums(trial *t) {
    enum { TERMS = 1030, NARROW = 4 };
    sl_backend *b = &t->backend;
    sl_tensor x = activations(t, 1, TERMS, NARROW), out = floats(t, 2, ROWS, NARROW);
    sl_tensor weights = floats(t, 3, TERMS, 1);
    t->ops->scatter_add(b, out, indices(t, 4, TERMS, ROWS), 0, x, SL_ABSENT, weights);
    t->ops->column_sums(b, sl_rows(out, 0, 1), x, weights);
    t->ops->sum_squares(b, sl_view(out, 1, 1, 0, 1), floats(t, 5, 1, 90));
    observe(t, out);
}

/* Each transposition, into both types. The sums of whole numbers are small enough for 16 bits. */
static void check_products(trial *t) {
    enum { SIDE = 40 };
    for (int steps = 1; steps <= 64; steps *= 64) {
        sl_tensor left = converted(t, stepped(t, 1, steps, SIDE, SIDE), t->stored);
        sl_tensor right = converted(t, stepped(t, 2, steps, SIDE, SIDE), t->stored);
        sl_tensor out = blank(t, steps == 1 ? t->stored : SL_F32, SIDE, SIDE);
        t->ops->matmul(&t->backend, out, left, right, 0);
        for (int turn = 1; turn <= (SL_TRANSPOSE_A | SL_TRANSPOSE_B); turn++)
            t->ops->matmul(&t->backend, out, left, right, turn | SL_ACCUMULATE);
        observe(t, out);
    }
}

static void check_activations(trial *t) {
    sl_backend *b = &t->backend;
    sl_tensor x = activations(t, 1, ROWS, WIDTH), bias = floats(t, 2, 1, WIDTH);
    sl_tensor out = blank(t, SL_F32, ROWS, WIDTH), gradient = floats(t, 3, ROWS, WIDTH);
    sl_tensor d_bias = zeros(t, 1, WIDTH);
    t->ops->activation_forward(b, out, x, bias, SL_GELU, dropout);
    t->ops->activation_backward(b, gradient, d_bias, x, bias, SL_GELU, 1);
    observe(t, out);
    t->ops->activation_forward(b, out, x, bias, SL_RELU, SL_NO_DROPOUT);
    t->ops->activation_backward(b, gradient, d_bias, out, SL_ABSENT, SL_RELU, 1);
    observe(t, out);
    observe(t, gradient);
    observe(t, d_bias);
}

static void check_norm(trial *t) {
    sl_backend *b = &t->backend;
    sl_norm norm = {floats(t, 1, ROWS, WIDTH), blank(t, SL_F32, ROWS, 2), floats(t, 2, 1, WIDTH),
                    1e-5f, dropout};
    sl_tensor out = blank(t, SL_F32, ROWS, WIDTH), gradient = floats(t, 3, ROWS, WIDTH);
    sl_tensor sums = zeros(t, 3, WIDTH);
    t->ops->norm_forward(b, out, &norm, floats(t, 4, 1, WIDTH), activations(t, 5, ROWS, WIDTH),
                         floats(t, 6, 1, WIDTH));
    observe(t, out);
    t->ops->norm_backward(b, gradient, out, sl_rows(sums, 0, 1), sl_rows(sums, 1, 1),
                          sl_rows(sums, 2, 1), &norm);
    observe(t, gradient);
    observe(t, out);
    observe(t, sums);
}

/* A short segment before a longer one, which a GPU sorts and pads. */
enum { SHORT = 8, LENGTH = 12, PIECES = SHORT + LENGTH, HEADS = 2, HIDDEN = 32 };

static void attend(trial *t, sl_relative relative, sl_tensor d_positions) {
    static const int32_t starts[] = {0, SHORT, PIECES};
    sl_backend *b = &t->backend;
    sl_attention attention = {blank(t, t->stored, PIECES, HIDDEN),
                              blank(t, SL_F32, PIECES, HEADS),
                              activations(t, 1, PIECES, 3 * HIDDEN),
                              {starts, listed(t, starts, 3, 1), 2, LENGTH, HEADS},
                              dropout,
                              relative};
    sl_tensor d_qkv = blank(t, t->stored, PIECES, 3 * HIDDEN);
    int64_t scratch =
        sl_attention_scratch(&b->traits, attention.segments, HIDDEN, relative.positions.rows, true);
    t->ops->attention_forward(b, &attention, zeros(t, 1, scratch));
    t->ops->attention_backward(b, d_qkv, d_positions, activations(t, 2, PIECES, HIDDEN), &attention,
                               zeros(t, 1, scratch));
    observe(t, attention.out);
    observe(t, d_qkv);
}

static void check_attention(trial *t) {
    attend(t, (sl_relative){0}, SL_ABSENT);
}

static void check_relative_attention(trial *t) {
    enum { DISTANCES = 2 * LENGTH - 1, POSITIONS = 8 };
    int32_t rows[DISTANCES];
    for (int32_t i = 0; i < DISTANCES; i++)
        rows[i] = i * POSITIONS / DISTANCES;
    sl_buckets buckets = {rows, listed(t, rows, DISTANCES, 1), LENGTH - 1};
    /* Four times as large, so that the loss of one of their terms shows even under bf16's bound. */
    sl_tensor positions = floats(t, 3, POSITIONS, 2 * HIDDEN);
    for (int i = 0; i < POSITIONS * 2 * HIDDEN; i++)
        t->numbers[i] *= 4;
    t->ops->upload(&t->backend, positions, t->numbers);
    sl_tensor d_positions = zeros(t, POSITIONS, 2 * HIDDEN);
    attend(t, (sl_relative){converted(t, positions, t->stored), buckets}, d_positions);
    observe(t, d_positions);
}

static void check_spans(trial *t) {
    enum { WORDS = 3, SPANS = 6 };
    static const int32_t spans[SPANS * SL_SPAN_COLUMNS] = {0, 0, 0, -1, 0, 1, 1, 0,  0, 2, 2, -1,
                                                           1, 1, 0, 1,  1, 2, 1, -1, 2, 2, 0, 0};
    sl_backend *b = &t->backend;
    sl_span_sum sum = {floats(t, 1, WORDS, WIDTH), floats(t, 2, WORDS, 1),
                       listed(t, spans, SPANS, SL_SPAN_COLUMNS), 0, WORDS};
    sl_tensor out = blank(t, SL_F32, SPANS, WIDTH), two = blank(t, SL_F32, SPANS, 2);
    sl_tensor d_values = zeros(t, WORDS, WIDTH), d_logits = zeros(t, WORDS, 1);
    t->ops->span_sum_forward(b, out, &sum);
    observe(t, out);
    t->ops->span_sum_backward(b, d_values, d_logits, activations(t, 3, SPANS, WIDTH), &sum, two);
    observe(t, d_values);
    observe(t, d_logits);
    t->ops->span_layer(b, out, floats(t, 4, WORDS, WIDTH), floats(t, 5, WORDS, WIDTH),
                       floats(t, 6, WORDS, WIDTH), &sum, dropout);
    observe(t, out);
    t->ops->mention_loss(b, sl_column(two, 0), sl_column(two, 1), floats(t, 7, SPANS, 1),
                         sl_column(sum.spans, SL_SPAN_CLUSTER), 2, 3);
    observe(t, two);
    t->ops->class_loss(b, sl_column(two, 0), out, floats(t, 8, SPANS, WIDTH),
                       sl_column(sum.spans, SL_SPAN_WIDTH), SL_ABSENT, 2, 3);
    observe(t, two);
    observe(t, out);
}

/* Two documents, the first of which keeps SPLIT spans. */
enum { ANTECEDENTS = 3, SPLIT = 5, PAIRS = ANTECEDENTS * (ROWS - 4) };

static sl_anaphors anaphors(trial *t) {
    static const int32_t starts[][SL_DOCUMENT_COLUMNS] = {
        {0}, {ROWS, SPLIT, ANTECEDENTS * (SPLIT - 2)}, {WIDTH, ROWS}};
    sl_documents documents = {*starts, listed(t, *starts, 3, SL_DOCUMENT_COLUMNS), 2};
    return (sl_anaphors){documents, ANTECEDENTS, 0, ROWS, 0, PAIRS};
}

static void check_selection(trial *t) {
    sl_anaphors tile = anaphors(t);
    sl_tensor chosen = blank(t, SL_I32, ROWS, 1), coarse = blank(t, SL_F32, PAIRS, 1);
    sl_tensor pairs = blank(t, SL_I32, PAIRS, SL_PAIR_COLUMNS);
    t->ops->select_top(&t->backend, chosen, floats(t, 1, WIDTH, 1), tile.documents);
    observe(t, chosen);
    t->ops->choose_antecedents(&t->backend, pairs, coarse, tile, floats(t, 2, ROWS, 1),
                               floats(t, 3, ROWS, ROWS), indices(t, 4, ROWS, 1));
    observe(t, pairs);
    observe(t, coarse);
}

static sl_tensor nearest_pairs(trial *t) {
    int32_t *next = t->integers;
    for (int32_t i = 0; i < ROWS; i++)
        for (int32_t distance = 1; distance <= sl_min(i < SPLIT ? i : i - SPLIT, ANTECEDENTS);
             distance++) {
            next[SL_PAIR_ANAPHOR] = i;
            next[SL_PAIR_ANTECEDENT] = i - distance;
            next[SL_PAIR_FEATURE] = distance;
            next += SL_PAIR_COLUMNS;
        }
    return listed(t, t->integers, PAIRS, SL_PAIR_COLUMNS);
}

static void check_pairs(trial *t) {
    enum { NARROW = 44 };
    sl_backend *b = &t->backend;
    sl_tensor pairs = nearest_pairs(t), out = blank(t, SL_F32, PAIRS, NARROW);
    sl_tensor first = floats(t, 1, ROWS, NARROW), second = floats(t, 2, ROWS, NARROW);
    sl_tensor d_spans = zeros(t, ROWS, NARROW), dots = blank(t, SL_F32, PAIRS, 1);
    t->ops->pair_products_forward(b, out, first, pairs);
    t->ops->pair_layer(b, out, first, second, floats(t, 3, ANTECEDENTS + 1, NARROW), pairs,
                       dropout);
    observe(t, out);
    t->ops->pair_products_backward(b, d_spans, activations(t, 4, PAIRS, NARROW), first, pairs);
    observe(t, d_spans);
    t->ops->pair_dots(b, dots, first, second, pairs);
    observe(t, dots);
}

static void check_links(trial *t) {
    sl_anaphors tile = anaphors(t);
    sl_backend *b = &t->backend;
    sl_tensor scores = floats(t, 1, PAIRS, 1), gradient = floats(t, 2, PAIRS, 1);
    sl_tensor a_pair = blank(t, SL_F32, PAIRS, 1), an_anaphor = blank(t, SL_F32, ROWS, 1);
    t->ops->link_softmax_forward(b, a_pair, an_anaphor, scores, tile);
    t->ops->link_softmax_backward(b, gradient, floats(t, 3, ROWS, 1), a_pair, an_anaphor, tile);
    observe(t, gradient);
    t->ops->link_loss(b, an_anaphor, a_pair, scores, nearest_pairs(t), indices(t, 4, ROWS, 2), tile,
                      2);
    t->ops->range_sums(b, sl_rows(a_pair, 0, 2), an_anaphor,
                       sl_column(tile.documents.device_starts, SL_DOCUMENT_SPAN), 0);
    observe(t, an_anaphor);
    observe(t, a_pair);
}

static void check_gate(trial *t) {
    enum { NARROW = 44 };
    sl_gate gate = {floats(t, 1, ROWS, NARROW), floats(t, 2, ROWS, NARROW),  floats(t, 3, ROWS, 1),
                    blank(t, SL_F32, ROWS, 1),  floats(t, 4, 1, 2 * NARROW), floats(t, 5, 1, 1)};
    sl_tensor out = blank(t, SL_F32, ROWS, NARROW), gradient = floats(t, 6, ROWS, NARROW);
    sl_tensor two = blank(t, SL_F32, ROWS, 2);
    t->ops->gate_forward(&t->backend, out, &gate);
    observe(t, out);
    t->ops->gate_backward(&t->backend, gradient, out, sl_column(two, 0), sl_column(two, 1), &gate);
    observe(t, gradient);
    observe(t, out);
    observe(t, two);
}

static void check_optimizers(trial *t) {
    sl_backend *b = &t->backend;
    sl_tensor sums = zeros(t, 1, 2);
    sl_update update = {.weights = floats(t, 1, 1, WIDTH),
                        .gradients = floats(t, 2, 1, WIDTH),
                        .scale = blank(t, SL_F32, 1, 1),
                        .squares = sl_column(sums, 0),
                        .learning_rate = 0.5,
                        .weight_decay = 0.1,
                        .step = 3};
    t->ops->sum_squares(b, sl_column(sums, 0), floats(t, 6, ROWS, 1));
    t->ops->choose_scale(b, update.scale, sums, (sl_clipping){0.5, 4});
    t->ops->adamw(b, &update, zeros(t, 1, WIDTH), zeros(t, 1, WIDTH));
    observe(t, sums);
    update.squares = SL_ABSENT;
    update.gradients = floats(t, 3, 1, WIDTH);
    t->ops->sgd(b, &update);
    observe(t, update.weights);
    update.weights = floats(t, 4, ROWS, ROWS);
    update.gradients = floats(t, 5, ROWS, ROWS);
    t->ops->adafactor(b, &update, zeros(t, 1, ROWS), zeros(t, 1, ROWS),
                      blank(t, SL_F32, 1, 2 * ROWS));
    observe(t, update.weights);
}

typedef struct {
    const char *subject;
    void (*run)(trial *t);
    bool rounds; /* what it works out, to the precision in use */
    sl_digest known;
} check;

static const check checks[] = {
    {"operations on rows", check_rows, false, {76.876811, -54.310383}},
    {"sums", check_sums, false, {58.971603, 20.189209}},
    {"matrix products", check_products, false, {393.5786, 660.17432}},
    {"activations", check_activations, false, {64.109898, 10.363072}},
    {"LayerNorm", check_norm, false, {72.536112, 20.29085}},
    {"attention", check_attention, true, {7.9489638, 1.9907692}},
    {"attention with relative positions", check_relative_attention, true, {12.266849, 27.17444}},
    {"the span layers", check_spans, false, {58.538323, -10.643925}},
    {"the choice of spans and antecedents", check_selection, false, {415.92487, -108.15625}},
    {"the pair layers", check_pairs, false, {35.566198, -4.7781578}},
    {"the links' softmax and loss", check_links, false, {9.2747437, 14.296533}},
    {"the gate", check_gate, false, {22.997705, -3.0842634}},
    {"the optimizers", check_optimizers, false, {96.064104, 92.930005}},
};

/* As a share of the length. Where a check rounds, it is 8 roundoffs. */
static double tolerance(const check *c, sl_precision precision) {
    if (!c->rounds || precision == SL_PRECISION_FP32)
        return 5e-5;
    return precision == SL_PRECISION_BF16 ? 8.0 / 256 : 8.0 / 2048;
}

static sl_status run_check(trial *t, const check *c, sl_mismatch *mismatch, sl_error *error) {
    sl_mark mark = sl_arena_mark(&t->backend);
    t->signs = (sl_random){0};
    t->squares = t->projection = 0;
    sl_backend_begin(&t->backend);
    t->observed = blank(t, SL_F32, 1, MOST_ELEMENTS);
    c->run(t);
    digest_observed(t);
    SL_TRY(sl_backend_finish(&t->backend, error));
    sl_give_back(&t->backend, mark);
    sl_digest found = {sqrt(t->squares), t->projection};
    double bound = tolerance(c, t->backend.traits.precision) * c->known.length;
    bool right = fabs(found.length - c->known.length) <= bound &&
                 fabs(found.projection - c->known.projection) <= bound;
    if (!right)
        *mismatch = (sl_mismatch){c->subject, found, c->known};
    return SL_OK;
}

static sl_status run_checks(trial *t, sl_mismatch *mismatch, sl_error *error) {
    sl_backend *backend = &t->backend;
    int64_t bytes = backend->traits.workspace_bytes + TENSOR_BYTES;
    void *block;
    SL_TRY(t->ops->allocate(backend, &block, bytes, error));
    backend->step = sl_arena_over(block, bytes, backend->traits.on_host);
    backend->workspace = blank(t, SL_F32, 1, backend->traits.workspace_bytes / 4);
    sl_status status = SL_OK;
    for (int i = 0; i < SL_COUNT(checks) && status == SL_OK && !mismatch->subject; i++)
        status = run_check(t, &checks[i], mismatch, error);
    sl_arena_end(&backend->step);
    t->ops->release(backend, block, bytes);
    return status;
}

sl_status sl_self_check(const sl_backend *backend, sl_mismatch *mismatch, sl_error *error) {
    *mismatch = (sl_mismatch){0};
    trial *t = sl_allocate(1, sizeof *t);
    if (!t)
        return sl_out_of_memory(error);
    t->backend = *backend;
    t->ops = backend->ops;
    t->stored = sl_activation_type(&backend->traits);
    sl_status status = run_checks(t, mismatch, error);
    free(t);
    return status;
}
