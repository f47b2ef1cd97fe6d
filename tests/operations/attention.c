/* Attention, with and without relative positions. */
#include <math.h>

#include "tests/operations/trial.h"

/* Segments of equal length and shorter ones, as in a document, or of any lengths. */
static sl_segments some_segments(trial *t) {
    int64_t longest = t->rows > 2000 ? 512 : t->rows % 160;
    sl_segments segments = {.count = longest ? 1 + below(t, longest > 100 ? 2 : 4) : 0};
    segments.heads = longest == 512 ? 16 : 1 + below(t, longest > 100 ? 2 : 3);
    int32_t *starts = host_memory(t, segments.count + 1, sizeof *starts);
    bool ragged = flip(t);
    starts[0] = below(t, 5000);
    for (int64_t s = 0; s < segments.count; s++) {
        bool shorter = s == segments.count - 1 ? s > 0 : ragged;
        int32_t length = shorter ? 1 + below(t, longest) : (int32_t)longest;
        starts[s + 1] = starts[s] + length;
        segments.longest = sl_max(segments.longest, length);
    }
    segments.starts = starts;
    segments.device_starts = tensor_of(t, INPUT, I32, segments.count + 1, 1, starts);
    return segments;
}

/* More than a GPU sorts at a time. */
enum { VERY_MANY = 2100 };

/* Short segments in no order, as of packed documents, and now and then a long one among them. */
static sl_segments many_segments(trial *t) {
    bool very_many = t->rows == VERY_MANY;
    sl_segments segments = {.count = very_many ? VERY_MANY : t->rows % 24};
    segments.heads = very_many ? 1 : 1 + below(t, 2);
    int32_t *starts = host_memory(t, segments.count + 1, sizeof *starts);
    starts[0] = below(t, 5000);
    for (int64_t s = 0; s < segments.count; s++) {
        int32_t length = 1 + below(t, very_many ? 6 : below(t, 12) ? 24 : 90);
        starts[s + 1] = starts[s] + length;
        segments.longest = sl_max(segments.longest, length);
    }
    segments.starts = starts;
    segments.device_starts = tensor_of(t, INPUT, I32, segments.count + 1, 1, starts);
    return segments;
}

/* Buckets for more distances than are needed, in a table with spare rows at both ends. Each
 * distance has its own row, or some share one, or some rows are skipped. Only the rows in reach
 * exist. */
static sl_relative some_positions(trial *t, int64_t longest, int64_t hidden) {
    sl_buckets buckets = {.farthest = longest + below(t, 20)};
    int32_t *rows = host_memory(t, 2 * buckets.farthest + 1, sizeof *rows), kind = below(t, 3);
    rows[0] = below(t, 20);
    for (int64_t i = 0; i < 2 * buckets.farthest; i++)
        rows[i + 1] = rows[i] + (kind == 0 ? 1 : kind == 1 ? below(t, 3) == 0 : below(t, 3));
    buckets.rows = rows;
    buckets.device_rows = tensor_of(t, INPUT, I32, 2 * buckets.farthest + 1, 1, rows);
    int64_t count = rows[2 * buckets.farthest] + 1 + below(t, 20);
    sl_reach reach = sl_reach_of(buckets, longest, count);
    sl_tensor reached = uniform(t, INPUT, ACTIVATION, reach.count, 2 * hidden, -2, 2);
    return (sl_relative){sl_rows(reached, -reach.first, count), buckets};
}

typedef struct {
    sl_attention layer;
    sl_tensor d_qkv, d_positions, d_out;
} arguments;

static double at(sl_tensor tensor, int64_t row, int64_t column) {
    return ((const float *)tensor.data)[row * tensor.stride + column];
}

/* The contract's formulas in doubles, for one query of one head. Each sum is in a dense matrix of
 * its tensor's shape. */
typedef struct {
    double *out, *log_sums, *d_qkv, *d_positions;
    double *scores, *d_probabilities; /* of one query */
} plain_sums;

static void attend_plainly(plain_sums *sums, const arguments *a, const int32_t *start, int64_t head,
                           int64_t query) {
    const sl_attention *layer = &a->layer;
    sl_tensor qkv = layer->qkv, positions = layer->relative.positions;
    int64_t heads = layer->segments.heads, hidden = layer->out.columns, width = hidden / heads;
    int64_t first = start[0] - layer->segments.starts[0], length = start[1] - start[0];
    int64_t q = first + query, from = head * width, to = from + width;
    const int32_t *rows = layer->relative.buckets.rows + layer->relative.buckets.farthest + query;
    sl_mask mask = sl_row_mask(layer->dropout, (start[0] + query) * heads + head);
    double scale = 1 / sqrt(3.0 * (double)width), total = 0, expected = 0;
    for (int64_t key = 0; key < length; key++) {
        int64_t k = first + key, r = rows[-key];
        double score = 0, d = 0;
        for (int64_t c = from; c < to; c++) {
            score += at(qkv, q, c) * at(qkv, k, hidden + c) +
                     at(qkv, q, c) * at(positions, r, hidden + c) +
                     at(positions, r, c) * at(qkv, k, hidden + c);
            d += at(a->d_out, q, c) * at(qkv, k, 2 * hidden + c);
        }
        total += sums->scores[key] = exp(scale * score);
        sums->d_probabilities[key] = d * sl_mask_at(mask, (uint32_t)key);
        expected += sums->scores[key] * sums->d_probabilities[key];
    }
    sums->log_sums[q * heads + head] = log(total);
    for (int64_t key = 0; key < length; key++) {
        int64_t k = first + key, r = rows[-key];
        double whole = sums->scores[key] / total, kept = whole * sl_mask_at(mask, (uint32_t)key);
        double d = scale * whole * (sums->d_probabilities[key] - expected / total);
        for (int64_t c = from; c < to; c++) {
            double own = at(qkv, q, c), other = at(qkv, k, hidden + c);
            sums->out[q * hidden + c] += kept * at(qkv, k, 2 * hidden + c);
            sums->d_qkv[3 * q * hidden + c] += d * (other + at(positions, r, hidden + c));
            sums->d_qkv[(3 * k + 1) * hidden + c] += d * (own + at(positions, r, c));
            sums->d_qkv[(3 * k + 2) * hidden + c] += kept * at(a->d_out, q, c);
            sums->d_positions[2 * r * hidden + c] += d * other;
            sums->d_positions[(2 * r + 1) * hidden + c] += d * own;
        }
    }
}

static void store(sl_tensor out, const double *sums, bool adds) {
    for (int64_t r = 0; r < out.rows; r++)
        for (int64_t c = 0; c < out.columns; c++)
            ((float *)out.data)[r * out.stride + c] =
                (float)(sums[r * out.columns + c] + (adds ? at(out, r, c) : 0));
}

static double *sums_for(trial *t, sl_tensor tensor) {
    return host_memory(t, tensor.rows * tensor.columns, sizeof(double));
}

static void run_plainly(trial *t, const arguments *a, sl_reach reach) {
    sl_segments segments = a->layer.segments;
    plain_sums sums = {sums_for(t, a->layer.out),
                       sums_for(t, a->layer.log_sums),
                       sums_for(t, a->d_qkv),
                       sums_for(t, a->d_positions),
                       host_memory(t, segments.longest, sizeof(double)),
                       host_memory(t, segments.longest, sizeof(double))};
    for (const int32_t *start = segments.starts; start < segments.starts + segments.count; start++)
        for (int64_t head = 0; head < segments.heads; head++)
            for (int64_t query = 0; query < start[1] - start[0]; query++)
                attend_plainly(&sums, a, start, head, query);
    store(a->layer.out, sums.out, false);
    store(a->layer.log_sums, sums.log_sums, false);
    store(a->d_qkv, sums.d_qkv, false);
    store(sl_rows(a->d_positions, reach.first, reach.count),
          sums.d_positions + reach.first * a->d_positions.columns, true);
}

static void attend(trial *t, sl_segments segments, bool relative) {
    arguments a = {.layer.segments = segments};
    sl_attention *layer = &a.layer;
    int64_t rows = segments.starts[segments.count] - segments.starts[0];
    int64_t hidden = segments.heads * (t->columns % 64 ? t->columns % 64 : 64);
    layer->qkv = uniform(t, INPUT, ACTIVATION, rows, 3 * hidden, -2, 2);
    layer->out = output(t, ACTIVATION, rows, hidden);
    layer->log_sums = output(t, F32, rows, segments.heads);
    layer->dropout = some_dropout(t, SL_ABSENT);
    a.d_out = input(t, ACTIVATION, rows, hidden);
    a.d_qkv = output(t, ACTIVATION, rows, 3 * hidden);
    sl_reach reach = {0};
    if (relative) {
        layer->relative = some_positions(t, segments.longest, hidden);
        int64_t count = layer->relative.positions.rows;
        reach = sl_reach_of(layer->relative.buckets, segments.longest, count);
        a.d_positions = sl_rows(updated(t, F32, reach.count, 2 * hidden), -reach.first, count);
    }
    sl_tensor scratch[2];
    for (int backward = 0; backward < 2; backward++)
        scratch[backward] = aligned_scratch(
            t, sl_attention_scratch(&t->backend->traits, segments, hidden, reach.count, backward));
    if (relative && t->is_reference) {
        run_plainly(t, &a, reach);
    } else {
        RUN(t, attention_forward, layer, scratch[0]);
        RUN(t, attention_backward, a.d_qkv, a.d_positions, a.d_out, layer, scratch[1]);
    }
    t->inner_roundings = 4; /* scores, probabilities, and the gradients of both */
    t->magnitude = 2;
}

static void attention(trial *t) {
    attend(t, some_segments(t), false);
}

static void relative_attention(trial *t) {
    attend(t, some_segments(t), true);
}

static void attention_in_many_segments(trial *t) {
    attend(t, many_segments(t), flip(t));
}

const operation_case ATTENTION_CASES[] = {
    CASE(attention, EACH_PRECISION),
    CASE(relative_attention, EACH_PRECISION),
    CASE_UP_TO(attention_in_many_segments, EACH_STORAGE, VERY_MANY, 4),
    {0}};
