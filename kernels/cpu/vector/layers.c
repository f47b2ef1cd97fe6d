/* Activations and LayerNorm. */
#include "kernels/cpu/vector/activations.h"
#include "kernels/cpu/vector/norm_row.h"

static void activation_forward(sl_backend *backend, sl_tensor out, sl_tensor x, sl_tensor bias,
                               sl_activation activation, sl_dropout dropout) {
#pragma omp parallel for if (is_large(out))
    for (int64_t r = 0; r < out.rows; r++) {
        activate_row(row_of(out, r), row_of(x, r), bias.data, out.columns, activation);
        apply_dropout(row_of(out, r), out.columns, dropout, r);
    }
}

static void activation_backward(sl_backend *backend, sl_tensor gradient, sl_tensor d_bias,
                                sl_tensor saved, sl_tensor bias, sl_activation activation,
                                float scale) {
#pragma omp parallel if (is_large(gradient))
    {
        share mine = d_bias.data ? my_share(gradient.columns) : (share){0, gradient.columns};
        share rows = d_bias.data ? (share){0, gradient.rows} : my_share(gradient.rows);
        for (int64_t r = rows.first; r < rows.first + rows.count; r++) {
            float *d = row_of(gradient, r) + mine.first;
            const float *x = row_of(saved, r) + mine.first;
            if (activation == SL_GELU) {
                const float *added = row_of(bias, 0) + mine.first;
#pragma omp simd
                for (int64_t c = 0; c < mine.count; c++)
                    d[c] *= gelu_slope(x[c] + added[c]);
            } else {
#pragma omp simd
                for (int64_t c = 0; c < mine.count; c++)
                    d[c] *= x[c] > 0 ? scale : 0;
            }
            if (d_bias.data)
                add_scaled(row_of(d_bias, 0) + mine.first, 1, d, mine.count);
        }
    }
}

static void norm_forward(sl_backend *backend, sl_tensor out, const sl_norm *norm, sl_tensor bias,
                         sl_tensor residual, sl_tensor beta) {
#pragma omp parallel for if (is_large(out))
    for (int64_t r = 0; r < out.rows; r++)
        norm_row(row_of(out, r), norm, r, bias.data, row_of(residual, r), beta.data);
}

static void norm_backward_row(float *d, float *d_x, const sl_norm *norm, int64_t r) {
    const int64_t n = norm->sum.columns;
    const float *sum = row_of(norm->sum, r), *gamma = norm->gamma.data;
    const float mean = row_of(norm->statistics, r)[0], inverse = row_of(norm->statistics, r)[1];
    float level = 0, tilt = 0;
#pragma omp simd reduction(+ : level, tilt)
    for (int64_t c = 0; c < n; c++) {
        level += d[c] * gamma[c];
        tilt += d[c] * gamma[c] * (sum[c] - mean);
    }
    level /= (float)n;
    tilt *= inverse * inverse / (float)n;
#pragma omp simd
    for (int64_t c = 0; c < n; c++)
        d_x[c] = d[c] = inverse * (d[c] * gamma[c] - level - (sum[c] - mean) * tilt);
    apply_dropout(d_x, n, norm->dropout, r);
}

static void norm_backward(sl_backend *backend, sl_tensor gradient, sl_tensor d_x, sl_tensor d_gamma,
                          sl_tensor d_beta, sl_tensor d_bias, const sl_norm *norm) {
    const int64_t summed = d_gamma.data ? gradient.rows : 0;
#pragma omp parallel if (is_large(gradient))
    {
        share mine = my_share(gradient.columns);
        for (int64_t r = 0; r < summed; r++) {
            const float *d = row_of(gradient, r) + mine.first;
            float *gammas = row_of(d_gamma, 0) + mine.first;
            float *betas = row_of(d_beta, 0) + mine.first;
            const float *sum = row_of(norm->sum, r) + mine.first;
            float mean = row_of(norm->statistics, r)[0], inverse = row_of(norm->statistics, r)[1];
#pragma omp simd
            for (int64_t c = 0; c < mine.count; c++) {
                gammas[c] += d[c] * (sum[c] - mean) * inverse;
                betas[c] += d[c];
            }
        }
#pragma omp barrier
#pragma omp for
        for (int64_t r = 0; r < gradient.rows; r++)
            norm_backward_row(row_of(gradient, r), row_of(d_x, r), norm, r);
        for (int64_t r = 0; r < summed; r++)
            add_scaled(row_of(d_bias, 0) + mine.first, 1, row_of(d_x, r) + mine.first, mine.count);
    }
}

SL_INSTALLER(layers, SL_INSTRUCTION_SET) {
    ops->activation_forward = activation_forward;
    ops->activation_backward = activation_backward;
    ops->norm_forward = norm_forward;
    ops->norm_backward = norm_backward;
}
