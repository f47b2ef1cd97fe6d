/* Loops and functions that the compiler turns into the current instruction set's vector code. */
#ifndef SL_KERNELS_CPU_VECTOR_H
#define SL_KERNELS_CPU_VECTOR_H

#include <math.h>
#include <omp.h>
#include <string.h>

#include "base/array.h"
#include "kernels/cpu/cpu.h"

#ifndef SL_INSTRUCTION_SET
#define SL_INSTRUCTION_SET baseline
#endif

/* The table's signatures pass the back end, which most of these operations do not need. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define INLINE static inline __attribute__((always_inline))

/* Less work than this is done sooner than a second thread can be woken. */
INLINE bool is_large(sl_tensor tensor) {
    return tensor.rows * tensor.columns >= 1 << 14;
}

INLINE float *row_of(sl_tensor tensor, int64_t row) {
    return (float *)tensor.data + row * tensor.stride;
}

INLINE int32_t *integers_of(sl_tensor tensor, int64_t row) {
    return (int32_t *)tensor.data + row * tensor.stride;
}

INLINE float number_or(sl_tensor optional, int64_t row, float absent) {
    return optional.data ? *row_of(optional, row) : absent;
}

typedef struct {
    int64_t first, count;
} share;

/* The calling thread's part of `total` items, in whole cache lines. When threads share the columns
 * of a sum over rows, each column is summed in row order however many threads there are. */
INLINE share my_share(int64_t total) {
    int64_t each = sl_round_up(sl_divide_up(total, omp_get_num_threads()), 16);
    int64_t first = sl_min(each * omp_get_thread_num(), total);
    return (share){first, sl_min(each, total - first)};
}

INLINE float dot(const float *a, const float *b, int64_t count) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t c = 0; c < count; c++)
        sum += a[c] * b[c];
    return sum;
}

/* out += scale x */
INLINE void add_scaled(float *out, float scale, const float *x, int64_t count) {
#pragma omp simd
    for (int64_t c = 0; c < count; c++)
        out[c] += scale * x[c];
}

/* out = scale x */
INLINE void set_scaled(float *out, float scale, const float *x, int64_t count) {
#pragma omp simd
    for (int64_t c = 0; c < count; c++)
        out[c] = scale * x[c];
}

INLINE void set_zero(void *out, int64_t count) {
    memset(out, 0, 4 * (size_t)count);
}

INLINE void apply_dropout(float *x, int64_t count, sl_dropout dropout, int64_t row) {
    if (dropout.probability == 0)
        return;
    sl_mask mask = sl_row_mask(dropout, row);
#pragma omp simd
    for (int32_t c = 0; c < (int32_t)count; c++)
        x[c] *= sl_mask_at(mask, (uint32_t)c);
}

/* Keeps a NaN, so that a fault is not hidden. */
INLINE float relu(float x) {
    return x < 0 ? 0 : x;
}

/* e^x for x < 88, within two units in the last place: x = n ln 2 + r, and a series in r. */
INLINE float exponential(float x) {
    const float shifter = 12582912.0f; /* 1.5 * 2^23: adding it rounds to a whole number */
    float bounded = x < -87.0f ? -87.0f : x;
    union {
        float number;
        uint32_t bits;
    } power = {bounded * 1.44269504f + shifter};
    float n = power.number - shifter;
    float r = bounded - n * 0.693359375f + n * 2.12194440e-4f;
    float series = 1.0f / 720 + r * (1.0f / 5040);
    series = 1.0f / 24 + r * (1.0f / 120 + r * series);
    series = 1 + r * (1 + r * (0.5f + r * (1.0f / 6 + r * series)));
    power.bits = (power.bits + 127) << 23;
    return series * power.number;
}

#endif
