/* The gradient's norm, and the optimizers. AdamW and SGD make one pass over memory, which reads the
 * gradient once and never writes it. */
#include "kernels/cpu/vector/vector.h"

/* A row is cut into so many parts whatever the threads, so that its sum does not depend on them.
 * A block is short enough to be summed in float32, and to stay in the nearest cache. */
enum { PARTS = 256, BLOCK = 1024 };

/* Returns the sum of the squares that it has read. */
typedef float block_pass(const void *context, int64_t first, int64_t count);

static double over_blocks(block_pass *pass, const void *context, sl_tensor row) {
    double parts[PARTS], total = 0;
    int64_t length = row.rows * row.columns;
    int64_t each = sl_round_up(sl_divide_up(length, PARTS), BLOCK);
#pragma omp parallel for schedule(static, 1) if (is_large(row))
    for (int64_t part = 0; part < PARTS; part++) {
        int64_t end = sl_min((part + 1) * each, length);
        double sum = 0;
        for (int64_t first = part * each; first < end; first += BLOCK)
            sum += pass(context, first, sl_min(BLOCK, end - first));
        parts[part] = sum;
    }
    for (int part = 0; part < PARTS; part++)
        total += parts[part];
    return total;
}

static float row_squares_block(const void *context, int64_t first, int64_t count) {
    const float *values = row_of(*(const sl_tensor *)context, 0) + first;
    return dot(values, values, count);
}

static float column_squares_block(const void *context, int64_t first, int64_t count) {
    sl_tensor column = *(const sl_tensor *)context;
    float sum = 0;
    for (int64_t r = first; r < first + count; r++)
        sum += *row_of(column, r) * *row_of(column, r);
    return sum;
}

static void sum_squares(sl_backend *backend, sl_tensor out, sl_tensor x) {
    *row_of(out, 0) =
        (float)over_blocks(x.rows == 1 ? row_squares_block : column_squares_block, &x, x);
}

static void choose_scale(sl_backend *backend, sl_tensor scale, sl_tensor sums,
                         sl_clipping clipping) {
    *row_of(scale, 0) = sl_gradient_scale(clipping, row_of(sums, 0)[0], row_of(sums, 0)[1]);
}

static float scale_of(const sl_update *update) {
    return *row_of(update->scale, 0);
}

static void refresh_copy(sl_backend *backend, const sl_update *update) {
    if (update->copy.data)
        backend->ops->copy(backend, update->copy, update->weights, SL_NO_DROPOUT);
}

typedef struct {
    const sl_update *update;
    float rate, decay;
    float *means, *variances;
} stepping;

static void step_row(sl_backend *backend, block_pass *pass, stepping step) {
    const sl_update *update = step.update;
    if (isnan(scale_of(update)))
        return;
    double squares = over_blocks(pass, &step, update->weights);
    if (update->squares.data)
        *row_of(update->squares, 0) += (float)squares;
    refresh_copy(backend, update);
}

static float adamw_block(const void *context, int64_t first, int64_t count) {
    const stepping step = *(const stepping *)context;
    const float *d = row_of(step.update->gradients, 0) + first, scale = scale_of(step.update);
    float *w = row_of(step.update->weights, 0) + first, squares = 0;
    float *m = step.means + first, *v = step.variances + first;
#pragma omp simd reduction(+ : squares)
    for (int64_t c = 0; c < count; c++) {
        float gradient = scale * d[c];
        squares += d[c] * d[c];
        m[c] = 0.9f * m[c] + 0.1f * gradient;
        v[c] = 0.999f * v[c] + 0.001f * gradient * gradient;
        float moved = w[c] - step.rate * m[c] / (sqrtf(v[c]) + 1e-8f);
        w[c] = moved - step.decay * moved;
    }
    return squares;
}

static void adamw(sl_backend *backend, const sl_update *update, sl_tensor mean,
                  sl_tensor variance) {
    double step = (double)update->step;
    float rate = (float)(update->learning_rate * sqrt(1 - pow(0.999, step)) / (1 - pow(0.9, step)));
    float decay = (float)(update->learning_rate * update->weight_decay);
    step_row(backend, adamw_block, (stepping){update, rate, decay, mean.data, variance.data});
}

static float sgd_block(const void *context, int64_t first, int64_t count) {
    const stepping step = *(const stepping *)context;
    const float *d = row_of(step.update->gradients, 0) + first, scale = scale_of(step.update);
    float *w = row_of(step.update->weights, 0) + first, squares = 0;
#pragma omp simd reduction(+ : squares)
    for (int64_t c = 0; c < count; c++) {
        squares += d[c] * d[c];
        w[c] -= step.rate * (scale * d[c] + step.decay * w[c]);
    }
    return squares;
}

static void sgd(sl_backend *backend, const sl_update *update) {
    step_row(
        backend, sgd_block,
        (stepping){update, (float)update->learning_rate, .decay = (float)update->weight_decay});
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
            set_scaled(row, scale_of(update), row, d.columns);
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
    if (isnan(scale_of(update)))
        return;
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
        for (int64_t c = 0; c < d.columns; c++)
            w[c] = w[c] - decay * w[c] - rate * row[c];
    }
    refresh_copy(backend, update);
}

SL_INSTALLER(optimizers, SL_INSTRUCTION_SET) {
    ops->sum_squares = sum_squares;
    ops->choose_scale = choose_scale;
    ops->adamw = adamw;
    ops->sgd = sgd;
    ops->adafactor = adafactor;
}
