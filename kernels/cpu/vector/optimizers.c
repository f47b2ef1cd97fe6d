/* The gradient's norm, and the optimizers. AdamW and SGD make one pass over memory. */
#include "kernels/cpu/vector/vector.h"

static void sum_squares(sl_backend *backend, sl_tensor out, sl_tensor x) {
    enum { PARTS = 256 };
    double parts[PARTS], total = 0;
    const float *values = x.data;
    int64_t each = sl_divide_up(x.columns, PARTS);
#pragma omp parallel for if (is_large(x))
    for (int64_t part = 0; part < PARTS; part++) {
        int64_t last = sl_min((part + 1) * each, x.columns);
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t c = part * each; c < last; c++)
            sum += (double)values[c] * values[c];
        parts[part] = sum;
    }
    for (int part = 0; part < PARTS; part++)
        total += parts[part];
    *row_of(out, 0) = (float)total;
}

static void refresh_copy(sl_backend *backend, const sl_update *update) {
    if (update->copy.data)
        backend->ops->copy(backend, update->copy, update->weights, SL_NO_DROPOUT);
}

static void adamw(sl_backend *backend, const sl_update *update, sl_tensor mean,
                  sl_tensor variance) {
    double step = (double)update->step;
    float rate = (float)(update->learning_rate * sqrt(1 - pow(0.999, step)) / (1 - pow(0.9, step)));
    float decay = (float)(update->learning_rate * update->weight_decay);
    float scale = (float)update->gradient_scale;
#pragma omp parallel if (is_large(mean))
    {
        share mine = my_share(mean.columns);
        float *w = update->weights.data, *d = update->gradients.data;
        float *m = mean.data, *v = variance.data;
#pragma omp simd
        for (int64_t c = mine.first; c < mine.first + mine.count; c++) {
            float gradient = scale * d[c];
            m[c] = 0.9f * m[c] + 0.1f * gradient;
            v[c] = 0.999f * v[c] + 0.001f * gradient * gradient;
            float moved = w[c] - rate * m[c] / (sqrtf(v[c]) + 1e-8f);
            w[c] = moved - decay * moved;
            d[c] = 0;
        }
    }
    refresh_copy(backend, update);
}

static void sgd(sl_backend *backend, const sl_update *update) {
    float rate = (float)update->learning_rate, decay = (float)update->weight_decay;
    float scale = (float)update->gradient_scale;
#pragma omp parallel if (is_large(update->weights))
    {
        share mine = my_share(update->weights.columns);
        float *w = update->weights.data, *d = update->gradients.data;
#pragma omp simd
        for (int64_t c = mine.first; c < mine.first + mine.count; c++) {
            w[c] -= rate * (scale * d[c] + decay * w[c]);
            d[c] = 0;
        }
    }
    refresh_copy(backend, update);
}

/* Scales the gradient, and moves the moments towards its rows' and columns' mean squares. Leaves
 * each column's inverse root in `column_factors`. */
static void update_moments(const sl_update *update, float *row_moments, float *column_moments,
                           float *column_factors) {
    sl_tensor d = update->gradients;
    const float fresh = (float)pow((double)update->step, -0.8), floor = 1e-30f;
#pragma omp parallel if (is_large(d))
    {
#pragma omp for
        for (int64_t r = 0; r < d.rows; r++) {
            float *row = row_of(d, r);
            set_scaled(row, (float)update->gradient_scale, row, d.columns);
            float square = dot(row, row, d.columns) / (float)sl_real_columns(update) + floor;
            row_moments[r] = (1 - fresh) * row_moments[r] + fresh * square;
        }
        share mine = my_share(d.columns);
        set_zero(column_factors + mine.first, mine.count);
        for (int64_t r = 0; r < d.rows; r++) {
            const float *row = row_of(d, r);
#pragma omp simd
            for (int64_t c = mine.first; c < mine.first + mine.count; c++)
                column_factors[c] += row[c] * row[c];
        }
        for (int64_t c = mine.first; c < mine.first + mine.count; c++) {
            float square = column_factors[c] / (float)sl_real_rows(update) + floor;
            column_moments[c] = (1 - fresh) * column_moments[c] + fresh * square;
            column_factors[c] = 1 / sqrtf(column_moments[c]);
        }
    }
}

static double mean_of_rows(const float *values, const sl_update *update) {
    double sum = 0;
    for (int64_t i = 0; i < update->weights.rows; i++)
        sum += values[i];
    return sum / (double)sl_real_rows(update);
}

static void adafactor(sl_backend *backend, const sl_update *update, sl_tensor row_moments,
                      sl_tensor column_moments, sl_tensor scratch) {
    sl_tensor d = update->gradients;
    float *moments = row_moments.data, *row_squares = scratch.data, *factors = row_squares + d.rows;
    update_moments(update, moments, column_moments.data, factors);
    double mean_moment = mean_of_rows(moments, update);
#pragma omp parallel for if (is_large(d))
    for (int64_t r = 0; r < d.rows; r++) {
        float *row = row_of(d, r), factor = (float)sqrt(mean_moment / moments[r]);
#pragma omp simd
        for (int64_t c = 0; c < d.columns; c++)
            row[c] = row[c] * factors[c] * factor;
        row_squares[r] = dot(row, row, d.columns) / (float)sl_real_columns(update);
    }
    float rate = (float)(update->learning_rate / fmax(1, sqrt(mean_of_rows(row_squares, update))));
    float decay = (float)(update->learning_rate * update->weight_decay);
#pragma omp parallel for if (is_large(d))
    for (int64_t r = 0; r < d.rows; r++) {
        float *w = row_of(update->weights, r), *row = row_of(d, r);
#pragma omp simd
        for (int64_t c = 0; c < d.columns; c++) {
            w[c] = w[c] - decay * w[c] - rate * row[c];
            row[c] = 0;
        }
    }
    refresh_copy(backend, update);
}

SL_INSTALLER(optimizers, SL_INSTRUCTION_SET) {
    ops->sum_squares = sum_squares;
    ops->adamw = adamw;
    ops->sgd = sgd;
    ops->adafactor = adafactor;
}
