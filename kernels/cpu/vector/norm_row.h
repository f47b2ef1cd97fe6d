/* One row of norm_forward. */
#ifndef SL_KERNELS_CPU_VECTOR_NORM_ROW_H
#define SL_KERNELS_CPU_VECTOR_NORM_ROW_H

#include "kernels/cpu/vector/lanes.h"

/* Of x - center, or of its squares. Four sums at a time, so that none waits for its own last step.
 */
INLINE float total_of(const float *x, int64_t count, float center, bool squared) {
    floats sums[4] = {0};
    int64_t c = 0;
    for (; c + 4 * LANES <= count; c += 4 * LANES) {
        UNROLLED
        for (int64_t i = 0; i < 4; i++) {
            floats term = *(const floats *)(x + c + i * LANES) - center;
            if (squared)
                term *= term;
            sums[i] += term;
        }
    }
    float total = sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; c < count; c++)
        total += squared ? (x[c] - center) * (x[c] - center) : x[c] - center;
    return total;
}

static inline void norm_row(float *out, const sl_norm *norm, int64_t r, const float *bias,
                            const float *residual, const float *beta) {
    const int64_t n = norm->sum.columns;
    const float *gamma = norm->gamma.data;
    float *sum = row_of(norm->sum, r);
    add_scaled(sum, 1, bias, n);
    apply_dropout(sum, n, norm->dropout, r);
    add_scaled(sum, 1, residual, n);
    float mean = total_of(sum, n, 0, false) / (float)n;
    float inverse = 1 / sqrtf(total_of(sum, n, mean, true) / (float)n + norm->epsilon);
#pragma omp simd
    for (int64_t c = 0; c < n; c++)
        out[c] = (sum[c] - mean) * inverse * gamma[c] + beta[c];
    row_of(norm->statistics, r)[0] = mean;
    row_of(norm->statistics, r)[1] = inverse;
}

#endif
