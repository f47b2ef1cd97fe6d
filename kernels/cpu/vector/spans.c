/* Sums over a span's words, the mention scorer's first layer, and the losses on spans. */
#include "kernels/cpu/vector/vector.h"

/* A softmax taken one word at a time. */
typedef struct {
    float highest, total;
} running_softmax;

/* Takes in a word, and returns its weight among the words so far. */
INLINE float take_word(running_softmax *softmax, float logit) {
    if (softmax->total == 0 || logit > softmax->highest) {
        float earlier = softmax->total == 0 ? 0 : softmax->total * expf(softmax->highest - logit);
        *softmax = (running_softmax){logit, earlier + 1};
        return 1 / softmax->total;
    }
    float weight = expf(logit - softmax->highest);
    softmax->total += weight;
    return weight / softmax->total;
}

/* Extends the weighted mean in `mean` by the words first to last, as rows of sum->values. */
INLINE void extend(float *mean, running_softmax *softmax, const sl_span_sum *sum, int64_t first,
                   int64_t last) {
    if (softmax->total == 0)
        set_zero(mean, sum->values.columns);
    for (int64_t word = first; word <= last; word++) {
        float weight = take_word(softmax, *row_of(sum->logits, word));
        const float *value = row_of(sum->values, word);
#pragma omp simd
        for (int64_t c = 0; c < sum->values.columns; c++)
            mean[c] += weight * (value[c] - mean[c]);
    }
}

INLINE int64_t start_of(const sl_span_sum *sum, int64_t span) {
    return integers_of(sum->spans, span)[SL_SPAN_START] - sum->first_word;
}

INLINE int64_t end_of(const sl_span_sum *sum, int64_t span) {
    return integers_of(sum->spans, span)[SL_SPAN_END] - sum->first_word;
}

static void span_sum_forward(sl_backend *backend, sl_tensor out, const sl_span_sum *sum) {
#pragma omp parallel for if (is_large(out))
    for (int64_t s = 0; s < out.rows; s++) {
        running_softmax softmax = {0};
        extend(row_of(out, s), &softmax, sum, start_of(sum, s), end_of(sum, s));
    }
}

/* Notes the span's log sum exp, and the product of its sum with that sum's gradient. */
static void describe_span(float *noted, const float *d_out, const sl_span_sum *sum, int64_t span) {
    running_softmax softmax = {0};
    float expected = 0;
    for (int64_t word = start_of(sum, span); word <= end_of(sum, span); word++) {
        float weight = take_word(&softmax, *row_of(sum->logits, word));
        expected +=
            weight * (dot(d_out, row_of(sum->values, word), sum->values.columns) - expected);
    }
    noted[0] = softmax.highest + logf(softmax.total);
    noted[1] = expected;
}

static int64_t first_span_from(const sl_span_sum *sum, int64_t word) {
    int64_t low = 0, high = sum->spans.rows;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (start_of(sum, middle) < word)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

enum { COLUMN_BLOCK = 512 };

/* A word collects from the spans that hold it, so no two threads write one row. */
static void collect_for_word(float *d_value, float *d_logit, int64_t word, sl_tensor d_out,
                             const sl_span_sum *sum, sl_tensor noted) {
    int64_t first = first_span_from(sum, word - sum->widest + 1);
    int64_t last = first_span_from(sum, word + 1);
    float logit = *row_of(sum->logits, word), pulled = 0, expected = 0;
    for (int64_t column = 0; column < d_out.columns; column += COLUMN_BLOCK) {
        int64_t count = sl_min(COLUMN_BLOCK, d_out.columns - column);
        float collected[COLUMN_BLOCK];
        set_zero(collected, count);
        for (int64_t s = first; s < last; s++) {
            if (end_of(sum, s) < word)
                continue;
            float weight = exponential(logit - row_of(noted, s)[0]);
            add_scaled(collected, weight, row_of(d_out, s) + column, count);
            expected += column == 0 ? weight * row_of(noted, s)[1] : 0;
        }
        if (d_value)
            add_scaled(d_value + column, 1, collected, count);
        pulled += dot(collected, row_of(sum->values, word) + column, count);
    }
    *d_logit += pulled - expected;
}

static void span_sum_backward(sl_backend *backend, sl_tensor d_values, sl_tensor d_logits,
                              sl_tensor d_out, const sl_span_sum *sum, sl_tensor scratch) {
#pragma omp parallel if (is_large(d_out))
    {
#pragma omp for schedule(dynamic, 64)
        for (int64_t s = 0; s < d_out.rows; s++)
            describe_span(row_of(scratch, s), row_of(d_out, s), sum, s);
#pragma omp for schedule(dynamic, 8)
        for (int64_t word = 0; word < d_logits.rows; word++)
            collect_for_word(d_values.data ? row_of(d_values, word) : NULL, row_of(d_logits, word),
                             word, d_out, sum, scratch);
    }
}

static void span_layer(sl_backend *backend, sl_tensor out, sl_tensor starts, sl_tensor ends,
                       sl_tensor widths, const sl_span_sum *sum, sl_dropout dropout) {
#pragma omp parallel if (is_large(out))
    {
        share mine = my_share(out.rows);
        running_softmax softmax = {0};
        for (int64_t s = mine.first, last = mine.first + mine.count; s < last; s++) {
            int64_t start = start_of(sum, s), end = end_of(sum, s);
            float *row = row_of(out, s);
            /* A span that goes on from its predecessor finds that one's mean in its own row. */
            if (s == mine.first || start == end)
                softmax = (running_softmax){0};
            extend(row, &softmax, sum, softmax.total == 0 ? start : end, end);
            if (s + 1 < last && start_of(sum, s + 1) == start)
                memcpy(row_of(out, s + 1), row, 4 * (size_t)out.columns);
            const float *a = row_of(starts, start), *b = row_of(ends, end);
            const float *w = row_of(widths, end - start);
#pragma omp simd
            for (int64_t c = 0; c < out.columns; c++)
                row[c] = relu(row[c] + a[c] + b[c] + w[c]);
            apply_dropout(row, out.columns, dropout, s);
        }
    }
}

static void mention_loss(sl_backend *backend, sl_tensor losses, sl_tensor d_scores,
                         sl_tensor scores, sl_tensor clusters, float weight, float scale) {
    for (int64_t s = 0; s < scores.rows; s++) {
        float sign = *integers_of(clusters, s) >= 0 ? -1.0f : 1.0f;
        float wrongness = sign * *row_of(scores, s), small = expf(-fabsf(wrongness));
        float own = *integers_of(clusters, s) == SL_UNLABELLED ? 0 : weight;
        *row_of(losses, s) = own * (relu(wrongness) + log1pf(small));
        *row_of(d_scores, s) = scale * own * sign * (wrongness > 0 ? 1 : small) / (1 + small);
    }
}

static void class_loss(sl_backend *backend, sl_tensor losses, sl_tensor d_scores, sl_tensor scores,
                       sl_tensor targets, sl_tensor lasts, float weight, float scale) {
    for (int64_t s = 0; s < scores.rows; s++) {
        const float *row = row_of(scores, s);
        int32_t target = *integers_of(targets, s);
        int64_t count = target < 0 ? 0 : lasts.data ? *integers_of(lasts, s) + 1 : scores.columns;
        running_softmax all = {0};
        for (int64_t c = 0; c < count; c++)
            take_word(&all, row[c]);
        *row_of(losses, s) = count ? weight * (all.highest - row[target] + logf(all.total)) : 0;
        set_zero(row_of(d_scores, s), scores.columns);
        for (int64_t c = 0; c < count; c++)
            row_of(d_scores, s)[c] =
                scale * weight * (expf(row[c] - all.highest) / all.total - (float)(c == target));
    }
}

SL_INSTALLER(spans, SL_INSTRUCTION_SET) {
    ops->span_sum_forward = span_sum_forward;
    ops->span_sum_backward = span_sum_backward;
    ops->span_layer = span_layer;
    ops->mention_loss = mention_loss;
    ops->class_loss = class_loss;
}
