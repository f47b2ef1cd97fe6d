/* For self_check.c: one check's inputs, and the digest of what it observes. */
#ifndef SL_KERNELS_CHECK_TRIAL_H
#define SL_KERNELS_CHECK_TRIAL_H

#include "base/random.h"
#include "kernels/backend.h"

enum { MOST_ELEMENTS = 1 << 14 };

typedef struct {
    sl_backend backend;
    const sl_operations *ops;
    sl_type stored;     /* the activations' type */
    sl_tensor observed; /* F32 [1, MOST_ELEMENTS] */
    int64_t observed_count;
    sl_random signs;
    double squares, projection;
    union {
        float numbers[MOST_ELEMENTS];
        int32_t integers[MOST_ELEMENTS];
    };
} trial;

static sl_tensor blank(trial *t, sl_type type, int64_t rows, int64_t columns) {
    return sl_take(&t->backend, SL_FOR_RUNTIME, type, rows, columns);
}

static sl_tensor zeros(trial *t, int64_t rows, int64_t columns) {
    sl_tensor tensor = blank(t, SL_F32, rows, columns);
    t->ops->zero(&t->backend, tensor);
    return tensor;
}

static sl_tensor converted(trial *t, sl_tensor tensor, sl_type type) {
    if (tensor.type == type)
        return tensor;
    sl_tensor copy = blank(t, type, tensor.rows, tensor.columns);
    t->ops->copy(&t->backend, copy, tensor, SL_NO_DROPOUT);
    return copy;
}

/* From -1 to 1, in multiples of 1 / steps. */
static sl_tensor stepped(trial *t, int seed, int steps, int64_t rows, int64_t columns) {
    sl_random random = {(uint64_t)seed};
    for (int64_t i = 0; i < rows * columns; i++)
        t->numbers[i] = (float)(sl_random_below(&random, 2 * steps + 1) - steps) / (float)steps;
    sl_tensor tensor = blank(t, SL_F32, rows, columns);
    t->ops->upload(&t->backend, tensor, t->numbers);
    return tensor;
}

static sl_tensor floats(trial *t, int seed, int64_t rows, int64_t columns) {
    return stepped(t, seed, 64, rows, columns);
}

static sl_tensor activations(trial *t, int seed, int64_t rows, int64_t columns) {
    return converted(t, floats(t, seed, rows, columns), t->stored);
}

static sl_tensor listed(trial *t, const int32_t *values, int64_t rows, int64_t columns) {
    sl_tensor tensor = blank(t, SL_I32, rows, columns);
    t->ops->upload(&t->backend, tensor, values);
    return tensor;
}

/* From -1 up to, but not including, `limit`. */
static sl_tensor indices(trial *t, int seed, int64_t rows, int limit) {
    sl_random random = {(uint64_t)seed};
    for (int64_t i = 0; i < rows; i++)
        t->integers[i] = (int32_t)sl_random_below(&random, limit + 1) - 1;
    return listed(t, t->integers, rows, 1);
}

static void add_to_digest(trial *t, sl_tensor tensor) {
    t->ops->download(&t->backend, t->numbers, tensor);
    for (int64_t i = 0; i < tensor.rows * tensor.columns; i++) {
        double value = tensor.type == SL_I32 ? (double)t->integers[i] : t->numbers[i];
        t->squares += value * value;
        t->projection += sl_random_next(&t->signs) & 1 ? value : -value;
    }
}

static void digest_observed(trial *t) {
    add_to_digest(t, sl_columns(t->observed, 0, t->observed_count));
    t->observed_count = 0;
}

/* Floats are collected on the device, since each download waits for it. */
static void observe(trial *t, sl_tensor tensor) {
    if (tensor.type == SL_I32 || t->observed_count + tensor.rows * tensor.columns > MOST_ELEMENTS)
        digest_observed(t);
    if (tensor.type == SL_I32) {
        add_to_digest(t, tensor);
        return;
    }
    sl_tensor copy = {sl_column(t->observed, t->observed_count).data, tensor.rows, tensor.columns,
                      tensor.columns, SL_F32};
    t->ops->copy(&t->backend, copy, tensor, SL_NO_DROPOUT);
    t->observed_count += tensor.rows * tensor.columns;
}

#endif
