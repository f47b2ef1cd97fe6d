/* Sums over spans, and the choice of spans. */
#include <math.h>

#include "tests/operations/trial.h"

/* Candidates from the middle of a document's list: consecutive ones, or one in `spacing`. */
static sl_span_sum some_spans(trial *t, int spacing) {
    sl_span_sum sum = {.first_word = below(t, 50), .widest = 1 + below(t, flip(t) ? 4 : 40)};
    int32_t *spans = host_memory(t, t->rows * SL_SPAN_COLUMNS, sizeof *spans);
    int32_t start = (int32_t)sum.first_word, sentence_end = start + below(t, 50), last = start;
    int32_t end = start + below(t, sl_min(sum.widest, sentence_end - start + 1));
    for (int32_t *span = spans; span < spans + t->rows * SL_SPAN_COLUMNS;) {
        if (below(t, spacing) == 0) {
            span[SL_SPAN_START] = start;
            span[SL_SPAN_END] = end;
            span[SL_SPAN_WIDTH] = end - start;
            span[SL_SPAN_CLUSTER] = -1;
            span += SL_SPAN_COLUMNS;
            last = (int32_t)sl_max(last, end);
        }
        if (++end > sentence_end || end - start == sum.widest)
            end = ++start;
        if (start > sentence_end)
            sentence_end = start + below(t, 50);
    }
    int64_t words = last - sum.first_word + 1;
    float spread = flip(t) ? 2 : 120; /* exp overflows without a running maximum */
    sum.values = input(t, F32, words, t->columns);
    sum.logits = uniform(t, INPUT, F32, words, 1, -spread, spread);
    sum.spans = tensor_of(t, INPUT, I32, t->rows, SL_SPAN_COLUMNS, spans);
    return sum;
}

static void span_sum_forward(trial *t) {
    sl_span_sum sum = some_spans(t, 1 + below(t, 6));
    sl_tensor out = output(t, F32, t->rows, t->columns);
    RUN(t, span_sum_forward, out, &sum);
}

static void span_sum_backward(trial *t) {
    sl_span_sum sum = some_spans(t, 1 + below(t, 6));
    sl_tensor d_values = below(t, 4) ? updated(t, F32, sum.values.rows, t->columns) : SL_ABSENT;
    sl_tensor d_logits = updated(t, F32, sum.values.rows, 1);
    sl_tensor d_out = input(t, EITHER, t->rows, t->columns);
    sl_tensor scratch = tensor_of(t, SCRATCH, F32, t->rows, 2, NULL);
    RUN(t, span_sum_backward, d_values, d_logits, d_out, &sum, scratch);
    t->magnitude = sqrtf(t->columns) * sum.widest;
}

static void span_layer(trial *t) {
    sl_span_sum sum = some_spans(t, 1);
    sl_tensor out = output(t, EITHER, t->rows, t->columns);
    sl_tensor starts = input(t, F32, sum.values.rows, t->columns);
    sl_tensor ends = input(t, F32, sum.values.rows, t->columns);
    sl_tensor widths = input(t, F32, sum.widest, t->columns);
    RUN(t, span_layer, out, starts, ends, widths, &sum, some_dropout(t, sum.spans));
}

static void mention_loss(trial *t) {
    float spread = flip(t) ? 3 : 120;
    sl_tensor losses = output(t, F32, t->rows, 1);
    sl_tensor d_scores = output(t, F32, t->rows, 1);
    sl_tensor scores = uniform(t, INPUT, F32, t->rows, 1, -spread, spread);
    sl_tensor clusters = indices(t, t->rows, SL_UNLABELLED, 2);
    RUN(t, mention_loss, losses, d_scores, scores, clusters, 0.7f, 3);
}

static void class_loss(trial *t) {
    float spread = flip(t) ? 3 : 120;
    int64_t classes = 1 + below(t, 30), fewest = 1 + below(t, classes);
    sl_tensor losses = output(t, F32, t->rows, 1);
    sl_tensor d_scores = output(t, F32, t->rows, classes);
    sl_tensor scores = uniform(t, INPUT, F32, t->rows, classes, -spread, spread);
    sl_tensor targets = indices(t, t->rows, -1, fewest);
    sl_tensor lasts = flip(t) ? indices(t, t->rows, fewest - 1, classes) : SL_ABSENT;
    RUN(t, class_loss, losses, d_scores, scores, targets, lasts, 0.7f, 3);
}

/* One document has all the candidates, or several have some or none. */
static void select_from(trial *t, const float *values, int64_t count) {
    int64_t documents = flip(t) ? 1 : 2 + below(t, 6);
    int32_t *starts = host_memory(t, (documents + 1) * SL_DOCUMENT_COLUMNS, sizeof *starts);
    int32_t *row = starts;
    for (int64_t d = 0; d < documents; d++, row += SL_DOCUMENT_COLUMNS) {
        int32_t left = (int32_t)count - row[SL_DOCUMENT_CANDIDATE],
                *next = row + SL_DOCUMENT_COLUMNS;
        int32_t own = d + 1 < documents ? below(t, left / 2 + 1) : left;
        int32_t kept = below(t, 4) ? below(t, own + 1) : flip(t) * own;
        next[SL_DOCUMENT_CANDIDATE] = row[SL_DOCUMENT_CANDIDATE] + own;
        next[SL_DOCUMENT_SPAN] = row[SL_DOCUMENT_SPAN] + kept;
    }
    sl_tensor chosen = output(t, I32, row[SL_DOCUMENT_SPAN], 1);
    sl_tensor scores = tensor_of(t, INPUT, F32, count, 1, values);
    sl_tensor table = tensor_of(t, INPUT, I32, documents + 1, SL_DOCUMENT_COLUMNS, starts);
    RUN(t, select_top, chosen, scores, (sl_documents){starts, table, documents});
}

static void select_top(trial *t) {
    int64_t count = t->rows * t->columns;
    select_from(t, uniform_values(t, count, -20, 20), count);
}

static void select_top_with_ties(trial *t) {
    int64_t count = t->rows * t->columns;
    select_from(t, tied_values(t, count), count);
}

const operation_case SPAN_CASES[] = {CASE(span_sum_forward, ONE_PRECISION),
                                     CASE(span_sum_backward, EACH_STORAGE),
                                     CASE(span_layer, EACH_STORAGE),
                                     CASE(mention_loss, ONE_PRECISION),
                                     CASE(class_loss, ONE_PRECISION),
                                     CASE(select_top, ONE_PRECISION),
                                     CASE_UP_TO(select_top_with_ties, ONE_PRECISION, 20001, 3),
                                     {0}};
