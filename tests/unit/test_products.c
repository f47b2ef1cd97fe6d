/* The CPU's own products, in each instruction set, against sums in double precision. */
#include <math.h>

#include "base/array.h"
#include "tests/support/device.h"
#include "tests/support/processors.h"

enum { UNTOUCHED = 12345, EARLIER_SUM = 3 };

#define FP32 SL_PRECISION_FP32
#define BF16 SL_PRECISION_BF16
#define INT8 SL_PRECISION_INT8

/* x weight^T. The flags say how the two are stored, as they do to matmul. */
typedef struct {
    sl_tensor x, weight, bias; /* [rows, depth], [columns, depth], and optional [1, columns] */
    sl_activation activation;
    sl_precision precision;
    int flags;
    bool unpacked;
} problem;

static problem problem_of(sl_tensor x, sl_tensor weight, sl_precision precision) {
    return (problem){x, weight, .precision = precision, .flags = SL_TRANSPOSE_B};
}

static problem random_problem(int64_t rows, int64_t columns, int64_t depth,
                              sl_precision precision) {
    sl_random random = {(uint64_t)(rows * columns + depth)};
    sl_tensor x = random_matrix(&random, rows, depth);
    return problem_of(x, random_matrix(&random, columns, depth), precision);
}

static void forget(problem p) {
    free(p.x.data);
    free(p.weight.data);
    free(p.bias.data);
}

static sl_tensor copy_of(sl_tensor in, bool transposed) {
    sl_tensor out =
        transposed ? matrix(in.columns, in.rows, NAN) : matrix(in.rows, in.columns, NAN);
    for (int64_t r = 0; r < in.rows; r++)
        for (int64_t c = 0; c < in.columns; c++)
            *(transposed ? at(out, c, r) : at(out, r, c)) = *at(in, r, c);
    return out;
}

static sl_packed room_for(int64_t rows, int64_t columns, sl_precision precision) {
    sl_packed packed = {NULL, rows, columns, precision};
    packed.data = matrix(1, sl_packed_bytes(packed) / 4, NAN).data;
    return packed;
}

/* In two unequal parts. */
static sl_packed packed_copy(sl_backend *backend, sl_tensor weight) {
    sl_packed packed = room_for(weight.rows, weight.columns, backend->traits.precision);
    int64_t cut = packed.rows * 2 / 3;
    backend->ops->pack(backend, packed, cut, sl_rows(weight, cut, packed.rows - cut));
    backend->ops->pack(backend, packed, 0, sl_rows(weight, 0, cut));
    return packed;
}

/* As the model does: for its backward pass all but float32 have a packed transpose. */
static void multiply_packed(sl_backend *backend, sl_tensor out, sl_tensor a, sl_tensor b,
                            problem p) {
    bool turns = p.precision != FP32 && !(p.flags & SL_TRANSPOSE_B);
    sl_packed packed = turns ? room_for(b.columns, b.rows, p.precision) : packed_copy(backend, b);
    if (turns)
        backend->ops->pack_transposed(backend, packed, b);
    backend->ops->packed_product(backend, out, a, packed, p.flags | (turns ? SL_TRANSPOSE_B : 0),
                                 p.bias, p.activation);
    free(packed.data);
}

/* Absent if the processor lacks the set. */
static sl_tensor solve(problem p, processor on) {
    sl_backend backend;
    if (!processor_open(&backend, on, p.precision))
        return SL_ABSENT;
    sl_tensor a = copy_of(p.x, p.flags & SL_TRANSPOSE_A);
    sl_tensor b = copy_of(p.weight, !(p.flags & SL_TRANSPOSE_B));
    sl_tensor out = matrix(p.x.rows, p.weight.rows, UNTOUCHED);
    for (int64_t i = 0; i < out.rows * out.columns; i++)
        *at(out, i / out.columns, i % out.columns) = p.flags & SL_ACCUMULATE ? EARLIER_SUM : NAN;
    if (p.unpacked)
        backend.ops->matmul(&backend, out, a, b, p.flags);
    else
        multiply_packed(&backend, out, a, b, p);
    processor_close(&backend);
    for (int64_t r = 1; r < out.rows; r++)
        for (int64_t c = -GAP; c < 0; c++)
            assert_true(*at(out, r, c) == UNTOUCHED);
    free(a.data);
    free(b.data);
    return out;
}

/* bf16 has 8 significant bits. */
static double operand(sl_precision precision, float x) {
    int exponent;
    double fraction = frexp((double)x, &exponent);
    return precision == BF16 ? ldexp(nearbyint(ldexp(fraction, 8)), exponent - 8) : x;
}

static void round_operands(sl_tensor tensor, sl_precision precision) {
    for (int64_t r = 0; r < tensor.rows; r++)
        for (int64_t c = 0; c < tensor.columns; c++)
            *at(tensor, r, c) = (float)operand(precision, *at(tensor, r, c));
}

static double exact(problem p, int64_t row, int64_t column) {
    double sum = p.bias.data ? *at(p.bias, 0, column) : 0;
    const float *x = at(p.x, row, 0), *weight = at(p.weight, column, 0);
    sum += p.flags & SL_ACCUMULATE ? EARLIER_SUM : 0;
    for (int64_t k = 0; k < p.x.columns; k++)
        sum += (double)x[k] * weight[k];
    if (p.activation == SL_GELU)
        return sum * (1 + erf(sum / sqrt(2))) / 2;
    return p.activation == SL_RELU ? fmax(sum, 0) : sum;
}

/* Frees the problem. */
static void assert_solved(problem p, double tolerance) {
    sl_tensor outs[PROCESSOR_COUNT];
    for (int i = 0; i < PROCESSOR_COUNT; i++)
        outs[i] = solve(p, PROCESSORS[i]);
    round_operands(p.x, p.precision);
    round_operands(p.weight, p.precision);
    for (int64_t r = 0; r < p.x.rows; r++) {
        for (int64_t c = 0; c < p.weight.rows; c++) {
            double expected = exact(p, r, c);
            for (int i = 0; i < PROCESSOR_COUNT; i++)
                if (outs[i].data)
                    assert_near(PROCESSORS[i].set, *at(outs[i], r, c), expected, tolerance);
        }
    }
    for (int i = 0; i < PROCESSOR_COUNT; i++)
        free(outs[i].data);
    forget(p);
}

/* Rows, columns and depths on both sides of a tile, a panel, a block of rows and a prepared row. */
static const int64_t SHAPES[][3] = {{0, 5, 3},    {1, 1, 1},     {3, 17, 7},    {8, 48, 64},
                                    {9, 33, 65},  {130, 20, 31}, {385, 49, 40}, {7, 801, 100},
                                    {5, 16, 769}, {2, 19, 3073}, {263, 770, 9}, {17, 64, 33}};

static void assert_all_shapes(sl_precision precision, double tolerance_a_root_term) {
    sl_random random = {1};
    for (int i = 0; i < SL_COUNT(SHAPES); i++) {
        for (int variant = 0; variant < 2; variant++) {
            problem p = random_problem(SHAPES[i][0], SHAPES[i][1], SHAPES[i][2], precision);
            if (variant) {
                p.bias = random_matrix(&random, 1, p.weight.rows);
                p.activation = (sl_activation)(i % (SL_GELU + 1));
            }
            p.flags |= (i + variant) % 2 ? SL_ACCUMULATE : 0;
            assert_solved(p, tolerance_a_root_term * sqrt((double)p.x.columns));
        }
    }
}

/* Also with more of the weight than the workspace holds. */
static void assert_all_shapes_in_chunks(sl_precision precision, int flags, bool unpacked) {
    const int64_t large[] = {2, 1100, 1536};
    for (int i = 0; i <= SL_COUNT(SHAPES); i++) {
        const int64_t *shape = i < SL_COUNT(SHAPES) ? SHAPES[i] : large;
        problem p = random_problem(shape[0], shape[1], shape[2], precision);
        p.flags = flags | (i % 2 ? SL_ACCUMULATE : 0);
        p.unpacked = unpacked;
        assert_solved(p, 1e-6 * sqrt((double)p.x.columns));
    }
}

TEST(float32_is_exact_to_rounding) {
    assert_all_shapes(FP32, 1e-6);
}

TEST(bf16_rounds_its_operands_to_the_nearest_and_sums_in_float32) {
    assert_all_shapes(BF16, 1e-6);
}

TEST(a_packed_weight_also_serves_the_backward_pass) {
    assert_all_shapes_in_chunks(FP32, 0, false);
    assert_all_shapes_in_chunks(BF16, 0, false);
}

TEST(bf16_multiplies_matrices_that_are_not_packed) {
    for (int flags = 0; flags <= (SL_TRANSPOSE_A | SL_TRANSPOSE_B); flags++)
        assert_all_shapes_in_chunks(BF16, flags, true);
}

TEST(a_float32_weight_is_unpacked_as_it_was) {
    problem p = random_problem(0, 53, 70, FP32);
    for (int i = 0; i < PROCESSOR_COUNT; i++) {
        sl_backend backend;
        if (!processor_open(&backend, PROCESSORS[i], FP32))
            continue;
        sl_packed packed = packed_copy(&backend, p.weight);
        sl_tensor rows = matrix(48, 70, NAN);
        backend.ops->unpack(&backend, rows, packed, 5);
        processor_close(&backend);
        for (int64_t r = 0; r < rows.rows; r++)
            assert_memory_equal(at(rows, r, 0), at(p.weight, 5 + r, 0), 70 * sizeof(float));
        free(rows.data);
        free(packed.data);
    }
    forget(p);
}

/* Beside 2^24 each further 1 rounds away, so one long sum would lose all 767. */
TEST(a_huge_term_swallows_only_its_own_run) {
    problem p = problem_of(matrix(1, 768, 1), matrix(1, 768, 1), FP32);
    *at(p.x, 0, 0) = 0x1p24f;
    assert_solved(p, 255);
}

/* The steps are about 1/36 and 1/64, so a term's error has a deviation of 0.0053. Six of those. */
TEST(int8_is_exact_to_its_steps) {
    assert_all_shapes(INT8, 0.032);
}

TEST(a_transpose_in_int8_gives_what_the_weight_would) {
    problem forward = random_problem(21, 53, 210, INT8), backward = forward;
    backward.flags = 0;
    for (int i = 0; i < PROCESSOR_COUNT; i++) {
        sl_tensor expected = solve(forward, PROCESSORS[i]), found = solve(backward, PROCESSORS[i]);
        for (int64_t r = 0; r < found.rows; r++)
            assert_memory_equal(at(found, r, 0), at(expected, r, 0), 53 * sizeof(float));
        free(expected.data);
        free(found.data);
    }
    forget(forward);
}

/* With VNNI both steps are 1/127, so a term's error has a deviation of 0.0019. Six of those. */
TEST(vnni_uses_the_whole_range_of_a_byte) {
    problem p = random_problem(20, 50, 640, INT8);
    for (int i = 0; i < PROCESSOR_COUNT; i++) {
        sl_tensor out = strstr(PROCESSORS[i].set, "vnni") ? solve(p, PROCESSORS[i]) : SL_ABSENT;
        for (int64_t r = 0; r < out.rows; r++)
            for (int64_t c = 0; c < out.columns; c++)
                assert_near(PROCESSORS[i].set, *at(out, r, c), exact(p, r, c), 0.012 * sqrt(640));
        free(out.data);
    }
    forget(p);
}

/* Inputs parallel to the weights, on 1 to 64 of a block's columns and with either sign, bring a
 * 16-bit sum as near to saturating or wrapping as the scales allow. Either would cost far more than
 * the half steps of 1 in 22 and 1 in 44 that are allowed here. */
TEST(int8_sums_do_not_overflow) {
    for (int64_t used = 1; used <= SL_INT8_DEPTH; used++) {
        problem p = problem_of(matrix(2, SL_INT8_DEPTH, 0), matrix(2, SL_INT8_DEPTH, 0), INT8);
        for (int64_t k = 0; k < used; k++) {
            *at(p.x, 0, k) = *at(p.weight, 0, k) = 1;
            *at(p.x, 1, k) = *at(p.weight, 1, k) = -1;
        }
        assert_solved(p, 0.035 * (double)used);
    }
}

TEST(an_outlier_costs_only_its_own_block_its_digits) {
    problem p = random_problem(4, 20, 640, INT8);
    for (int64_t r = 0; r < p.x.rows; r++)
        *at(p.x, r, 70) = 1000;
    for (int64_t c = 0; c < p.weight.rows; c++)
        memset(at(p.weight, c, SL_INT8_DEPTH), 0, SL_INT8_DEPTH * sizeof(float));
    assert_solved(p, 0.032 * sqrt(640));
}

static const sl_precision PRECISIONS[] = {FP32, BF16, INT8};

TEST(zeros_give_zeros_and_a_nan_stays_in_its_row) {
    for (int i = 0; i < 3 * PROCESSOR_COUNT; i++) {
        problem p = random_problem(3, 2, 100, PRECISIONS[i % 3]);
        memset(at(p.x, 0, 0), 0, 100 * sizeof(float));
        memset(at(p.weight, 0, 0), 0, 100 * sizeof(float));
        *at(p.x, 1, 97) = NAN;
        sl_tensor out = solve(p, PROCESSORS[i / 3]);
        if (out.data) {
            assert_true(*at(out, 0, 0) == 0 && *at(out, 0, 1) == 0 && *at(out, 2, 0) == 0);
            assert_true(isnan(*at(out, 1, 1)) && isfinite(*at(out, 2, 1)));
        }
        free(out.data);
        forget(p);
    }
}

/* In int8 a last bit could otherwise grow into a whole step in the next layer. */
TEST(a_row_does_not_depend_on_the_threads_or_on_the_other_rows) {
    for (int i = 0; i < SL_COUNT(PRECISIONS); i++) {
        problem all = random_problem(300, 400, 300, PRECISIONS[i]);
        all.flags |= SL_ACCUMULATE;
        problem some = all;
        some.x = sl_rows(all.x, 131, 11);
        sl_tensor whole = solve(all, (processor){NULL, 3}),
                  part = solve(some, (processor){NULL, 1});
        for (int64_t r = 0; r < part.rows; r++)
            assert_memory_equal(at(part, r, 0), at(whole, 131 + r, 0), 400 * sizeof(float));
        free(whole.data);
        free(part.data);
        forget(all);
    }
}

TEST(the_gelu_of_int8_is_within_its_bound) {
    problem p = problem_of(matrix(1, 1, 0), matrix(2001, 1, 0), INT8);
    p.bias = matrix(1, 2001, 0);
    p.activation = SL_GELU;
    for (int64_t c = 0; c < p.bias.columns; c++)
        *at(p.bias, 0, c) = powf((float)(c - 1000) / 200, 3);
    assert_solved(p, 2e-4);
}

static void multiply_and_norm(sl_backend *backend, sl_tensor out, sl_tensor x, sl_packed_norm step,
                              sl_tensor residual, const sl_block_output *block) {
    sl_norm norm = {block->sums, matrix(out.rows, 2, NAN), step.gamma, .epsilon = block->epsilon};
    backend->ops->packed_product(backend, norm.sum, x, step.weight, SL_TRANSPOSE_B, SL_ABSENT,
                                 SL_IDENTITY);
    backend->ops->norm_forward(backend, out, &norm, step.bias, residual, step.beta);
    free(norm.statistics.data);
}

static sl_tensor block_output(sl_backend *backend, int64_t rows, bool at_once) {
    enum { HIDDEN = 70, INNER = 100 };
    sl_random random = {1};
    sl_tensor out = random_matrix(&random, rows, HIDDEN),
              all = random_matrix(&random, INNER, INNER);
    sl_tensor vectors = sl_columns(all, 0, HIDDEN);
    sl_block_output block = {{packed_copy(backend, sl_rows(vectors, 0, HIDDEN)),
                              sl_rows(vectors, 0, 1), sl_rows(vectors, 1, 1),
                              sl_rows(vectors, 2, 1)},
                             {packed_copy(backend, sl_rows(all, 0, HIDDEN)), sl_rows(vectors, 3, 1),
                              sl_rows(vectors, 4, 1), sl_rows(vectors, 5, 1)},
                             packed_copy(backend, vectors),
                             sl_rows(all, 6, 1),
                             1e-5f,
                             random_matrix(&random, rows, HIDDEN),
                             matrix(rows, HIDDEN, NAN),
                             matrix(rows, INNER, NAN)};
    if (at_once) {
        backend->ops->packed_block_output(backend, out, out, &block);
    } else {
        multiply_and_norm(backend, out, block.attended, block.attention_out, out, &block);
        backend->ops->packed_product(backend, block.activated, out, block.inner, SL_TRANSPOSE_B,
                                     block.inner_bias, SL_GELU);
        multiply_and_norm(backend, out, block.activated, block.outer, out, &block);
    }
    void *used[] = {all.data,
                    block.attention_out.weight.data,
                    block.outer.weight.data,
                    block.inner.data,
                    block.attended.data,
                    block.sums.data,
                    block.activated.data};
    for (int i = 0; i < SL_COUNT(used); i++)
        free(used[i]);
    return out;
}

TEST(a_blocks_output_at_once_is_that_of_its_steps_to_the_bit) {
    for (int i = 0; i < 2 * PROCESSOR_COUNT; i++) {
        sl_backend backend;
        if (!processor_open(&backend, PROCESSORS[i / 2], INT8))
            continue;
        int64_t rows = backend.traits.threads * SL_FUSED_ROWS + i % 2 * 101;
        assert_true(sl_fuses_block_output(&backend.traits, rows));
        sl_tensor found = block_output(&backend, rows, true),
                  expected = block_output(&backend, rows, false);
        processor_close(&backend);
        for (int64_t r = 0; r < rows; r++)
            assert_memory_equal(at(found, r, 0), at(expected, r, 0),
                                sizeof(float) * (size_t)found.columns);
        assert_true(isfinite(*at(found, rows - 1, 0)));
        free(found.data);
        free(expected.data);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(float32_is_exact_to_rounding),
        cmocka_unit_test(bf16_rounds_its_operands_to_the_nearest_and_sums_in_float32),
        cmocka_unit_test(a_packed_weight_also_serves_the_backward_pass),
        cmocka_unit_test(bf16_multiplies_matrices_that_are_not_packed),
        cmocka_unit_test(a_float32_weight_is_unpacked_as_it_was),
        cmocka_unit_test(vnni_uses_the_whole_range_of_a_byte),
        cmocka_unit_test(the_gelu_of_int8_is_within_its_bound),
        cmocka_unit_test(a_blocks_output_at_once_is_that_of_its_steps_to_the_bit),
        cmocka_unit_test(a_huge_term_swallows_only_its_own_run),
        cmocka_unit_test(int8_is_exact_to_its_steps),
        cmocka_unit_test(a_transpose_in_int8_gives_what_the_weight_would),
        cmocka_unit_test(int8_sums_do_not_overflow),
        cmocka_unit_test(an_outlier_costs_only_its_own_block_its_digits),
        cmocka_unit_test(zeros_give_zeros_and_a_nan_stays_in_its_row),
        cmocka_unit_test(a_row_does_not_depend_on_the_threads_or_on_the_other_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
