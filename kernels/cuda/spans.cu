/* Sums over a span's words, the mention scorer's first layer, and the mention loss. */
#include "kernels/cuda/grids.cuh"

namespace spanlink {

/* As rows of sum.values. */
struct Span {
    int64_t start, end;
};

SL_DEVICE Span span_at(const sl_span_sum &sum, int64_t row) {
    return {integer(sum.spans, row, SL_SPAN_START) - sum.first_word,
            integer(sum.spans, row, SL_SPAN_END) - sum.first_word};
}

/* A softmax taken one word at a time. */
struct Softmax {
    float highest = -INFINITY, total = 0;
};

/* Takes in a word, and returns its weight among the words so far. */
SL_DEVICE float take_word(Softmax &softmax, float logit) {
    float small = expf(-fabsf(logit - softmax.highest));
    bool higher = logit > softmax.highest;
    softmax.total = higher ? softmax.total * small + 1 : softmax.total + small;
    softmax.highest = higher ? logit : softmax.highest;
    return (higher ? 1 : small) / softmax.total;
}

/* One pack of the weighted mean of some words. */
struct Mean {
    Softmax softmax;
    Pack value = {};
};

SL_DEVICE void extend(Mean &mean, const sl_span_sum &sum, Span words, int64_t column) {
    for (int64_t word = words.start; word <= words.end; word++) {
        Pack value = load_floats(sum.values, word, column);
        mean.value += (value - mean.value) * take_word(mean.softmax, number(sum.logits, word));
    }
}

static __global__ void span_sum_forward_kernel(sl_tensor out, sl_span_sum sum) {
    auto [row, column] = my_pack(out.columns);
    if (row >= out.rows)
        return;
    Mean mean;
    extend(mean, sum, span_at(sum, row), column);
    store_floats(out, row, column, mean.value);
}

static void span_sum_forward(sl_backend *backend, sl_tensor out, const sl_span_sum *sum) {
    launch_packs(backend, span_sum_forward_kernel, out.rows, out.columns, out, *sum);
}

/* Notes the span's log sum exp, and the product of its sum with that sum's gradient. */
static __global__ void describe_spans_kernel(sl_tensor notes, sl_tensor d_out, sl_span_sum sum) {
    int64_t row = blockIdx.x;
    Softmax softmax;
    float expected = 0;
    SL_MY_COLUMNS (column, d_out.columns) {
        Mean mean;
        extend(mean, sum, span_at(sum, row), column);
        expected += sum_of(mean.value * load(d_out, row, column));
        softmax = mean.softmax;
    }
    expected = block_sum(expected);
    if (threadIdx.x == 0) {
        number(notes, row, 0) = softmax.highest + logf(softmax.total);
        number(notes, row, 1) = expected;
    }
}

SL_DEVICE int64_t first_span_from(const sl_span_sum &sum, int64_t word) {
    int64_t low = 0, high = sum.spans.rows;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (span_at(sum, middle).start < word)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A word collects from the spans that hold it, so no two blocks write one row. */
static __global__ void collect_words_kernel(sl_tensor d_values, sl_tensor d_logits, sl_tensor d_out,
                                            sl_span_sum sum, sl_tensor notes) {
    int64_t word = blockIdx.x;
    int64_t first = first_span_from(sum, word - sum.widest + 1);
    int64_t last = first_span_from(sum, word + 1);
    if (first == last)
        return;
    float logit = number(sum.logits, word), pulled = 0, expected = 0;
    SL_MY_COLUMNS (column, d_out.columns) {
        Pack collected = {};
        expected = 0;
        for (int64_t row = first; row < last; row++) {
            if (span_at(sum, row).end < word)
                continue;
            float weight = expf(logit - number(notes, row, 0));
            expected += weight * number(notes, row, 1);
            collected += load(d_out, row, column) * weight;
        }
        pulled += sum_of(collected * load_floats(sum.values, word, column));
        if (d_values.data)
            add_floats(d_values, word, column, collected);
    }
    pulled = block_sum(pulled);
    if (threadIdx.x == 0)
        number(d_logits, word) += pulled - expected;
}

static void span_sum_backward(sl_backend *backend, sl_tensor d_values, sl_tensor d_logits,
                              sl_tensor d_out, const sl_span_sum *sum, sl_tensor scratch) {
    launch_rows(backend, describe_spans_kernel, d_out.rows, d_out.columns, scratch, d_out, *sum);
    launch_rows(backend, collect_words_kernel, d_logits.rows, d_out.columns, d_values, d_logits,
                d_out, *sum, scratch);
}

/* A thread takes this many candidates in a row. It sums the first from its start, and each of the
 * others is the one before it and one word more, or a single word. */
constexpr int STRETCH = 16;

static __global__ void span_layer_kernel(sl_tensor out, sl_tensor starts, sl_tensor ends,
                                         sl_tensor widths, sl_span_sum sum, sl_dropout dropout) {
    auto [stretch, column] = my_pack(out.columns);
    int64_t first = stretch * STRETCH;
    Mean mean;
    Pack start = {};
    for (int64_t row = first; row < first + STRETCH && row < out.rows; row++) {
        Span span = span_at(sum, row);
        bool fresh = row == first || span.start == span.end;
        if (fresh) {
            mean = Mean{};
            start = load_floats(starts, span.start, column);
        }
        Pack end = load_floats(ends, span.end, column);
        Pack width = load_floats(widths, span.end - span.start, column);
        extend(mean, sum, {fresh ? span.start : span.end, span.end}, column);
        store(out, row, column,
              drop(relu(mean.value + start + end + width), mask_of(dropout, row), column));
    }
}

static void span_layer(sl_backend *backend, sl_tensor out, sl_tensor starts, sl_tensor ends,
                       sl_tensor widths, const sl_span_sum *sum, sl_dropout dropout) {
    launch_packs(backend, span_layer_kernel, divide_up(out.rows, STRETCH), out.columns, out, starts,
                 ends, widths, *sum, dropout);
}

static __global__ void mention_loss_kernel(sl_tensor losses, sl_tensor d_scores, sl_tensor scores,
                                           sl_tensor clusters, float weight, float scale) {
    int64_t row = my_item();
    if (row >= scores.rows)
        return;
    float sign = integer(clusters, row) >= 0 ? -1.0f : 1.0f;
    weight = integer(clusters, row) == SL_UNLABELLED ? 0 : weight;
    float wrongness = sign * number(scores, row), small = expf(-fabsf(wrongness));
    number(losses, row) = weight * (fmaxf(wrongness, 0) + log1pf(small));
    number(d_scores, row) = scale * weight * sign * (wrongness > 0 ? 1 : small) / (1 + small);
}

static void mention_loss(sl_backend *backend, sl_tensor losses, sl_tensor d_scores,
                         sl_tensor scores, sl_tensor clusters, float weight, float scale) {
    launch_items(backend, mention_loss_kernel, scores.rows, losses, d_scores, scores, clusters,
                 weight, scale);
}

static __global__ void class_loss_kernel(sl_tensor losses, sl_tensor d_scores, sl_tensor scores,
                                         sl_tensor targets, sl_tensor lasts, float weight,
                                         float scale) {
    int64_t row = my_item();
    if (row >= scores.rows)
        return;
    int32_t target = integer(targets, row);
    int64_t count = target < 0 ? 0 : lasts.data ? integer(lasts, row) + 1 : scores.columns;
    auto score = [&](int64_t c) { return number(sl_column(scores, c), row); };
    float highest = -INFINITY, total = 0;
    for (int64_t c = 0; c < count; c++)
        highest = fmaxf(highest, score(c));
    for (int64_t c = 0; c < count; c++)
        total += expf(score(c) - highest);
    number(losses, row) = count ? weight * (highest - score(target) + logf(total)) : 0;
    for (int64_t c = 0; c < scores.columns; c++)
        number(sl_column(d_scores, c), row) =
            c < count ? scale * weight * (expf(score(c) - highest) / total - (c == target)) : 0;
}

static void class_loss(sl_backend *backend, sl_tensor losses, sl_tensor d_scores, sl_tensor scores,
                       sl_tensor targets, sl_tensor lasts, float weight, float scale) {
    launch_items(backend, class_loss_kernel, scores.rows, losses, d_scores, scores, targets, lasts,
                 weight, scale);
}

void add_span_operations(sl_operations &table) {
    table.span_sum_forward = span_sum_forward;
    table.span_sum_backward = span_sum_backward;
    table.span_layer = span_layer;
    table.mention_loss = mention_loss;
    table.class_loss = class_loss;
}

} // namespace spanlink
