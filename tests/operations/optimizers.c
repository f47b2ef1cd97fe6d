/* Optimizers, at rates high enough that every term shows in the weights. */
#include <math.h>

#include "tests/operations/trial.h"

static void sum_squares(trial *t) {
    sl_tensor out = output(t, F32, 1, 1);
    sl_tensor x = input(t, F32, 1, t->rows * t->columns);
    RUN(t, sum_squares, out, x);
}

static void sum_squares_of_a_column(trial *t) {
    sl_tensor out = output(t, F32, 1, 1);
    sl_tensor x = input(t, F32, t->rows * t->columns, 1);
    RUN(t, sum_squares, out, x);
}

static void sum_squares_not_finite(trial *t) {
    int64_t count = t->rows * t->columns + 1;
    float *values = uniform_values(t, count, -1, 1), sum = 0;
    float planted = flip(t) ? NAN : -INFINITY;
    values[flip(t) ? count - 1 : below(t, count)] = planted;
    sl_tensor out = tensor_of(t, SCRATCH, F32, 1, 1, &sum);
    sl_tensor x = tensor_of(t, INPUT, F32, 1, count, values);
    RUN(t, sum_squares, out, x);
    RUN(t, download, &sum, out);
    assert_false(isfinite(sum));
}

static float scale_for(trial *t, float squares, float sampled, sl_clipping clipping) {
    float scale = 0;
    sl_tensor out = tensor_of(t, SCRATCH, F32, 1, 1, &scale);
    sl_tensor sums = tensor_of(t, INPUT, F32, 1, 2, (float[]){squares, sampled});
    RUN(t, choose_scale, out, sums, clipping);
    RUN(t, download, &scale, out);
    return scale;
}

static void choose_scale(trial *t) {
    assert_true(scale_for(t, 1 << 20, 9, (sl_clipping){4, NAN}) == 0.25f);
    assert_true(scale_for(t, 1 << 20, 0, (sl_clipping){4, 257}) == 0.25f);
    assert_true(scale_for(t, 1 << 20, 0, (sl_clipping){4, 64}) == 0.0625f);
    const float faults[][2] = {{NAN, 0}, {INFINITY, 0}, {1, NAN}, {1, INFINITY}, {1, 1e31f}};
    for (int i = 0; i < SL_COUNT(faults); i++)
        assert_true(isnan(scale_for(t, faults[i][0], faults[i][1], (sl_clipping){1, NAN})));
}

/* Some rows and elements have no gradient, as unused embeddings do. */
static sl_update some_update(trial *t, int64_t rows, int64_t columns, float scale,
                             tensor_role role) {
    sl_update update = {.learning_rate = 0.25, .weight_decay = 0.1};
    update.scale = tensor_of(t, INPUT, F32, 1, 1, &scale);
    update.step = 1 + below(t, flip(t) ? 3 : 100000);
    float *gradients = uniform_values(t, rows * columns, -1, 1);
    for (int64_t i = 0; i < rows * columns; i++)
        if (i % 7 == 3 || i / columns % 5 == 2)
            gradients[i] = 0;
    update.weights = updated(t, F32, rows, columns);
    update.gradients = tensor_of(t, role, F32, rows, columns, gradients);
    update.copy = flip(t) ? output(t, ACTIVATION, rows, columns) : SL_ABSENT;
    return update;
}

static sl_update row_update(trial *t, int64_t count, float scale) {
    sl_update update = some_update(t, 1, count, scale, INPUT);
    update.squares = flip(t) ? updated(t, F32, 1, 1) : SL_ABSENT;
    return update;
}

/* Zeros at the first step. */
static sl_tensor moments(trial *t, const sl_update *update, int64_t count, float low, float high) {
    float used = update->step > 1;
    return uniform(t, UPDATED, F32, 1, count, used * low, used * high);
}

static void adamw(trial *t) {
    int64_t count = t->rows * t->columns;
    sl_update update = row_update(t, count, 4);
    sl_tensor mean = moments(t, &update, count, -0.1f, 0.1f);
    sl_tensor variance = moments(t, &update, count, 0.01f, 0.02f);
    RUN(t, adamw, &update, mean, variance);
}

/* Gradients of epsilon's size show where it is added. */
static void adamw_near_epsilon(trial *t) {
    int64_t count = t->rows * t->columns;
    sl_update update = row_update(t, count, 1e-6f);
    update.step = 1;
    sl_tensor mean = moments(t, &update, count, 0, 0);
    sl_tensor variance = moments(t, &update, count, 0, 0);
    RUN(t, adamw, &update, mean, variance);
}

static void sgd(trial *t) {
    sl_update update = row_update(t, t->rows * t->columns, 4);
    RUN(t, sgd, &update);
}

static void adafactor(trial *t) {
    int64_t rows = sl_max(t->rows, 1); /* no parameter is empty, and its means would be 0 / 0 */
    sl_update update = some_update(t, rows, t->columns, 4, SCRATCH);
    update.padding_rows = below(t, 1 + rows / 5);
    update.padding_columns = below(t, 1 + t->columns / 7);
    float high = flip(t) ? 0.1f : 20; /* with and without clipping */
    sl_tensor row_moments = moments(t, &update, rows, high / 2, high);
    sl_tensor column_moments = moments(t, &update, t->columns, high / 2, high);
    sl_tensor scratch = tensor_of(t, SCRATCH, F32, 1, rows + t->columns, NULL);
    RUN(t, adafactor, &update, row_moments, column_moments, scratch);
}

static void updates_by_nan_change_nothing(trial *t) {
    int64_t count = t->columns;
    sl_update update = {.learning_rate = 0.25, .weight_decay = 0.1, .step = 2};
    update.scale = tensor_of(t, INPUT, F32, 1, 1, (float[]){NAN});
    update.weights = input(t, F32, 1, count);
    update.gradients = input(t, F32, 1, count);
    update.copy = input(t, ACTIVATION, 1, count);
    sl_tensor first = input(t, F32, 1, count), second = input(t, F32, 1, count);
    sl_tensor scratch = tensor_of(t, SCRATCH, F32, 1, 1 + count, NULL);
    RUN(t, adafactor, &update, sl_column(first, 0), second, scratch);
    update.squares = input(t, F32, 1, 1);
    RUN(t, adamw, &update, first, second);
    RUN(t, sgd, &update);
}

const operation_case OPTIMIZER_CASES[] = {CASE_UP_TO(sum_squares, ONE_PRECISION, 300001, 1),
                                          CASE(sum_squares_of_a_column, ONE_PRECISION),
                                          CASE(sum_squares_not_finite, ONE_PRECISION),
                                          CASE(choose_scale, ONE_PRECISION),
                                          CASE(updates_by_nan_change_nothing, ONE_PRECISION),
                                          CASE(adamw, EACH_STORAGE),
                                          CASE(adamw_near_epsilon, ONE_PRECISION),
                                          CASE(sgd, EACH_STORAGE),
                                          CASE(adafactor, EACH_STORAGE),
                                          {0}};
