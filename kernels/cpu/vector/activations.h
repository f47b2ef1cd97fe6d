/* The activation functions. */
#ifndef SL_KERNELS_CPU_VECTOR_ACTIVATIONS_H
#define SL_KERNELS_CPU_VECTOR_ACTIVATIONS_H

#include "kernels/cpu/vector/vector.h"

/* The standard normal distribution's mass below x, given bell = exp(-x^2 / 2). This is formula
 * 7.1.26 of Abramowitz and Stegun for erf, whose error is that of float32's rounding. */
INLINE float normal_mass(float x, float bell) {
    float t = 1 / (1 + 0.23164189f * fabsf(x));
    float series = 1.421413741f + t * (-1.453152027f + t * 1.061405429f);
    float tail = 0.5f * bell * t * (0.254829592f + t * (-0.284496736f + t * series));
    return x < 0 ? tail : 1 - tail;
}

INLINE float gelu(float x) {
    return x * normal_mass(x, exponential(-0.5f * x * x));
}

INLINE float gelu_slope(float x) {
    float bell = exponential(-0.5f * x * x);
    return normal_mass(x, bell) + x * bell * 0.39894228f;
}

INLINE void activate_row(float *out, const float *x, const float *bias, int64_t count,
                         sl_activation activation) {
    /* NOLINTNEXTLINE(bugprone-branch-clone): the check does not look inside OpenMP's loops */
    if (activation == SL_GELU) {
#pragma omp simd
        for (int64_t c = 0; c < count; c++)
            out[c] = gelu(x[c] + bias[c]);
    } else if (activation == SL_RELU) {
#pragma omp simd
        for (int64_t c = 0; c < count; c++)
            out[c] = relu(x[c] + bias[c]);
    } else {
#pragma omp simd
        for (int64_t c = 0; c < count; c++)
            out[c] = x[c] + bias[c];
    }
}

#endif
