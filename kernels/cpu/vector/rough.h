/* Functions with no more digits than bf16 or int8 would keep, on whole vectors. */
#ifndef SL_KERNELS_CPU_VECTOR_ROUGH_H
#define SL_KERNELS_CPU_VECTOR_ROUGH_H

#include "kernels/cpu/vector/lanes.h"

/* Keeps a NaN, so that a fault is not hidden. */
INLINE floats at_least(floats x, float bound) {
    return higher((floats){0} + bound, x);
}

/* 2^x for x < 128, to 1 part in 10,000. */
INLINE floats rough_power_of_two(floats x) {
    typedef uint32_t words __attribute__((vector_size(4 * LANES)));
    const float shifter = 12582912.0f + 127; /* as in exponential(), with the exponent's bias */
    floats bounded = at_least(x, -125), whole = bounded + shifter, r = bounded - (whole - shifter);
    return (1 + r * (0.69328293f + r * (0.24221101f + r * 0.05500895f))) *
           (floats)((words)whole << 23);
}

/* Within 0.0002: a minimax polynomial that is exact at -4 and 4. */
INLINE floats rough_gelu(floats x) {
    floats t = at_least(-at_least(-0.25f * x, -1), -1), u = t * t;
    floats series = 7.372849f + u * (-5.14814f + u * 1.515863f);
    series = -1.091481f + u * (3.040001f + u * (-5.934014f + u * series));
    return x * (0.5f + t * (0.5f + (u - 1) * series));
}

/* x = GELU(x + bias) */
INLINE void rough_gelu_row(float *x, const float *bias, int64_t count) {
    int64_t whole = count / LANES * LANES;
    for (int64_t c = 0; c < whole; c += LANES)
        *(floats *)(x + c) = rough_gelu(*(floats *)(x + c) + *(const floats *)(bias + c));
    for (int64_t c = whole; c < count; c++)
        x[c] = rough_gelu((floats){0} + (x[c] + bias[c]))[0];
}

#endif
