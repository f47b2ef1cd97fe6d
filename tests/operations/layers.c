/* Activations and LayerNorm. */
#include <math.h>

#include "tests/operations/trial.h"

static void activation_forward(trial *t) {
    bool in_place = flip(t);
    sl_tensor x = uniform(t, in_place ? UPDATED : INPUT, EITHER, t->rows, t->columns, -6, 6);
    sl_tensor out = in_place ? x : output(t, EITHER, t->rows, t->columns);
    sl_tensor bias = input(t, F32, 1, t->columns);
    sl_activation activation = below(t, SL_GELU + 1);
    RUN(t, activation_forward, out, x, bias, activation, some_dropout(t, SL_ABSENT));
}

static void activation_backward(trial *t) {
    bool gelu = flip(t);
    float *values = uniform_values(t, t->rows * t->columns, -6, 6);
    for (int64_t i = 0; !gelu && i < t->rows * t->columns; i++)
        values[i] = values[i] > 0 ? values[i] : 0;
    sl_tensor gradient = updated(t, EITHER, t->rows, t->columns);
    sl_tensor d_bias = maybe(t, updated(t, F32, 1, t->columns));
    sl_tensor saved = tensor_of(t, INPUT, EITHER, t->rows, t->columns, values);
    sl_tensor bias = gelu ? input(t, F32, 1, t->columns) : SL_ABSENT;
    RUN(t, activation_backward, gradient, d_bias, saved, bias, gelu ? SL_GELU : SL_RELU,
        gelu ? 1 : 1.25f);
}

static void norm_forward(trial *t) {
    bool in_place = flip(t);
    sl_norm norm = {.epsilon = flip(t) ? 1e-12f : 0.01f};
    norm.sum = updated(t, EITHER, t->rows, t->columns);
    norm.statistics = output(t, F32, t->rows, 2);
    norm.gamma = input(t, F32, 1, t->columns);
    norm.dropout = some_dropout(t, SL_ABSENT);
    sl_tensor bias = input(t, F32, 1, t->columns);
    sl_tensor beta = input(t, F32, 1, t->columns);
    /* Signs alternate, since a row of nearly equal numbers would magnify any rounding. */
    float *values = uniform_values(t, t->rows * t->columns, 4, 5);
    for (int64_t i = 0; i < t->rows * t->columns; i += 2)
        values[i] = -values[i];
    sl_tensor residual =
        tensor_of(t, in_place ? UPDATED : INPUT, EITHER, t->rows, t->columns, values);
    sl_tensor out = in_place ? residual : output(t, EITHER, t->rows, t->columns);
    RUN(t, norm_forward, out, &norm, bias, residual, beta);
    t->inner_roundings = 1; /* the sum may be normalised as it is stored */
    t->magnitude = 8;
}

/* The mean of the squares less the square of the mean would lose every digit here. */
static void norm_forward_far_from_zero(trial *t) {
    sl_norm norm = {.epsilon = 0.01f};
    norm.sum = updated(t, F32, t->rows, t->columns);
    norm.statistics = tensor_of(t, SCRATCH, F32, t->rows, 2, NULL);
    norm.gamma = input(t, F32, 1, t->columns);
    sl_tensor bias = input(t, F32, 1, t->columns);
    sl_tensor residual = uniform(t, INPUT, F32, t->rows, t->columns, 999, 1001);
    sl_tensor out = output(t, F32, t->rows, t->columns);
    RUN(t, norm_forward, out, &norm, bias, residual, bias);
    t->magnitude = 1000;
}

static void normalize_backward(trial *t, bool frozen) {
    sl_norm norm = {.epsilon = 1e-12f};
    norm.sum = input(t, EITHER, t->rows, t->columns);
    norm.statistics = uniform(t, INPUT, F32, t->rows, 2, 0.2f, 1.2f);
    norm.gamma = input(t, F32, 1, t->columns);
    norm.dropout = some_dropout(t, SL_ABSENT);
    sl_tensor gradient = updated(t, EITHER, t->rows, t->columns);
    sl_tensor d_x = output(t, EITHER, t->rows, t->columns);
    sl_tensor d_gamma = updated(t, F32, 1, t->columns);
    sl_tensor d_beta = updated(t, F32, 1, t->columns);
    sl_tensor d_bias = updated(t, F32, 1, t->columns);
    if (frozen)
        d_gamma = d_beta = d_bias = SL_ABSENT;
    RUN(t, norm_backward, gradient, d_x, d_gamma, d_beta, d_bias, &norm);
}

static void norm_backward(trial *t) {
    normalize_backward(t, false);
}

static void norm_backward_without_sums(trial *t) {
    normalize_backward(t, true);
}

const operation_case LAYER_CASES[] = {CASE(activation_forward, EACH_STORAGE),
                                      CASE(activation_backward, EACH_STORAGE),
                                      CASE(norm_forward, EACH_STORAGE),
                                      CASE(norm_forward_far_from_zero, ONE_PRECISION),
                                      CASE(norm_backward, EACH_STORAGE),
                                      CASE(norm_backward_without_sums, ONE_PRECISION),
                                      {0}};
