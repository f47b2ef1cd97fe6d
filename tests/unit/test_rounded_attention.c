/* The CPU's attention in bf16 and int8, against its float32, which tests/operations checks. */
#include <math.h>

#include "base/array.h"
#include "tests/support/device.h"
#include "tests/support/processors.h"

enum { HEADS = 2, SEGMENTS = 3 };

typedef struct {
    int64_t longest, width;
    bool relative, backward;
    float key_bias; /* which no softmax sees */
    float sink;     /* what the first key of a segment adds to every score */
} problem;

enum { OUT, D_QKV, D_POSITIONS, RESULTS };

typedef struct {
    sl_tensor tensors[RESULTS];
} solution;

static sl_tensor inputs_for(problem p, const int32_t *starts, sl_random *random) {
    int64_t hidden = HEADS * p.width;
    sl_tensor qkv = random_matrix(random, starts[SEGMENTS], 3 * hidden);
    for (int64_t r = 0; r < qkv.rows; r++)
        for (int64_t c = 0; c < hidden; c++) {
            *at(qkv, r, hidden + c) += p.key_bias;
            *at(qkv, r, 2 * hidden + c) += p.sink > 0 && r > 0;
        }
    for (int64_t c = 0; c < hidden && p.sink > 0; c += p.width) {
        for (int64_t r = 0; r < qkv.rows; r++)
            *at(qkv, r, c) = sqrtf((float)p.width);
        *at(qkv, 0, hidden + c) += p.sink;
    }
    return qkv;
}

/* The scratch has just the planned size. Absent if the processor lacks the set. */
static solution solve(problem p, processor on, sl_precision precision) {
    sl_backend backend;
    if (!processor_open(&backend, on, precision))
        return (solution){0};
    sl_random random = {1};
    int32_t length = (int32_t)p.longest,
            starts[] = {0, length, length + 1, length + 2 + length / 2};
    int32_t *buckets = sl_allocate(2 * p.longest, sizeof *buckets);
    for (int32_t i = 0; buckets && i < 2 * length; i++)
        buckets[i] = i;
    int64_t rows = starts[SEGMENTS], hidden = HEADS * p.width;
    sl_tensor positions = random_matrix(&random, 2 * p.longest, 2 * hidden);
    sl_tensor d_out = random_matrix(&random, rows, hidden);
    solution s = {{matrix(rows, hidden, NAN), matrix(rows, 3 * hidden, 0),
                   matrix(positions.rows, positions.columns, 0)}};
    sl_attention layer = {s.tensors[OUT],
                          matrix(rows, HEADS, NAN),
                          inputs_for(p, starts, &random),
                          {starts, SL_ABSENT, SEGMENTS, p.longest, HEADS},
                          .dropout = {.key = 1, .probability = p.backward ? 0.1f : 0}};
    if (p.relative)
        layer.relative = (sl_relative){positions, {buckets, SL_ABSENT, p.longest - 1}};
    for (int backward = 0; backward <= p.backward; backward++) {
        sl_tensor scratch = matrix(
            1, sl_attention_scratch(&backend.traits, layer.segments, hidden, p.relative, backward),
            NAN);
        if (backward)
            backend.ops->attention_backward(&backend, s.tensors[D_QKV], s.tensors[D_POSITIONS],
                                            d_out, &layer, scratch);
        else
            backend.ops->attention_forward(&backend, &layer, scratch);
        free(scratch.data);
    }
    processor_close(&backend);
    void *used[] = {buckets, positions.data, d_out.data, layer.log_sums.data, layer.qkv.data};
    for (int i = 0; i < SL_COUNT(used); i++)
        free(used[i]);
    return s;
}

static void forget(solution s) {
    for (int i = 0; i < RESULTS; i++)
        free(s.tensors[i].data);
}

/* The Euclidean length of the difference, over that of what is expected. */
static double relative_error(sl_tensor found, sl_tensor expected) {
    double difference = 0, length = 1e-30;
    for (int64_t r = 0; r < found.rows; r++)
        for (int64_t c = 0; c < found.columns; c++) {
            difference += pow(*at(found, r, c) - *at(expected, r, c), 2);
            length += pow(*at(expected, r, c), 2);
        }
    return sqrt(difference / length);
}

static void assert_close(problem p, sl_precision precision, double tolerance) {
    solution expected = solve(p, PROCESSORS[0], SL_PRECISION_FP32);
    for (int i = 0; i < PROCESSOR_COUNT; i++) {
        solution found = solve(p, PROCESSORS[i], precision);
        for (int t = 0; t < RESULTS; t++)
            assert_near(PROCESSORS[i].set, relative_error(found.tensors[t], expected.tensors[t]), 0,
                        tolerance);
        forget(found);
    }
    forget(expected);
}

/* Lengths and widths on both sides of a panel, a block of bf16 and a block of queries. */
static const int64_t SHAPES[][2] = {{2, 1},   {16, 16},  {17, 7}, {48, 48},
                                    {65, 33}, {130, 64}, {20, 80}};

/* A rounding to 8 bits has a relative deviation of 0.0017. A result has up to six behind it. */
TEST(bf16_stays_within_its_rounding) {
    for (int i = 0; i < 2 * SL_COUNT(SHAPES); i++)
        assert_close((problem){SHAPES[i / 2][0], SHAPES[i / 2][1], i % 2, .backward = true},
                     SL_PRECISION_BF16, 0.01);
}

/* A step of 1/127 of the largest number is a relative deviation of 0.004, and there are four. */
TEST(int8_stays_within_its_steps) {
    for (int i = 0; i < 2 * SL_COUNT(SHAPES); i++)
        assert_close((problem){SHAPES[i / 2][0], SHAPES[i / 2][1], .relative = i % 2},
                     SL_PRECISION_INT8, 0.016);
}

TEST(a_large_bias_of_the_keys_costs_int8_no_digits) {
    assert_close((problem){100, 64, .key_bias = 50}, SL_PRECISION_INT8, 0.016);
}

/* Beside the first key the other 63 round to nothing, though they have a tenth of the weight. */
TEST(int8_keeps_the_weight_of_the_keys_beside_a_dominant_one) {
    assert_close((problem){64, 64, .sink = 6.5f}, SL_PRECISION_INT8, 0.016);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bf16_stays_within_its_rounding),
        cmocka_unit_test(int8_stays_within_its_steps),
        cmocka_unit_test(a_large_bias_of_the_keys_costs_int8_no_digits),
        cmocka_unit_test(int8_keeps_the_weight_of_the_keys_beside_a_dominant_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
