/* Adafactor: the second moment of a matrix's gradient is kept as a row's times a column's. */
#include "kernels/cuda/columns.cuh"

namespace spanlink {

struct Adafactor {
    sl_tensor weights, gradients, copy;
    float *row_moments, *column_moments;
    float *row_squares; /* the mean square of each row of the direction */
    sl_tensor
        column_factors; /* first each column's sum of squares, then its moment's inverse root */
    float *mean_moment, *mean_square; /* over the rows */
    const float *scale;
    float fresh, rate, decay;
    int64_t real_rows, real_columns;
};

SL_DEVICE Pack scaled_gradient(const Adafactor &state, int64_t row, int64_t column) {
    return load_floats(state.gradients, row, column) * *state.scale;
}

SL_DEVICE bool is_skipped(const Adafactor &state) {
    return *state.scale != *state.scale;
}

SL_DEVICE void move_moment(float &moment, const Adafactor &state, float squares, int64_t count) {
    if (!is_skipped(state))
        moment = (1 - state.fresh) * moment + state.fresh * (squares / (float)count + 1e-30f);
}

static __global__ void row_moments_kernel(Adafactor state) {
    float squares = 0;
    SL_MY_COLUMNS (column, state.gradients.columns) {
        Pack d = scaled_gradient(state, blockIdx.x, column);
        squares += sum_of(d * d);
    }
    squares = block_sum(squares);
    if (threadIdx.x == 0)
        move_moment(state.row_moments[blockIdx.x], state, squares, state.real_columns);
}

static __global__ void column_squares_kernel(ColumnSums sums, Adafactor state) {
    Pack squares = {};
    SL_MY_ROWS (row, sums) {
        Pack d = scaled_gradient(state, row, my_strip_column());
        squares += d * d;
    }
    contribute(sums, 0, squares);
}

static __global__ void column_moments_kernel(Adafactor state) {
    int64_t column = my_item();
    if (column >= state.gradients.columns)
        return;
    float &factor = number(state.column_factors, 0, column);
    move_moment(state.column_moments[column], state, factor, state.real_rows);
    factor = 1 / sqrtf(state.column_moments[column]);
}

/* The roots are taken apart, since the ratio of the moments may be beyond a float. */
SL_DEVICE Pack direction(const Adafactor &state, int64_t row, int64_t column) {
    float row_factor = sqrtf(*state.mean_moment) / sqrtf(state.row_moments[row]);
    return scaled_gradient(state, row, column) * load_floats(state.column_factors, 0, column) *
           row_factor;
}

static __global__ void row_squares_kernel(Adafactor state) {
    float squares = 0;
    SL_MY_COLUMNS (column, state.gradients.columns) {
        Pack d = direction(state, blockIdx.x, column);
        squares += sum_of(d * d);
    }
    squares = block_sum(squares);
    if (threadIdx.x == 0)
        state.row_squares[blockIdx.x] = squares / (float)state.real_columns;
}

static __global__ void adafactor_kernel(Adafactor state) {
    auto [row, column] = my_pack(state.weights.columns);
    if (row >= state.weights.rows || is_skipped(state))
        return;
    float rate = state.rate / fmaxf(1, sqrtf(*state.mean_square));
    Pack w = load_floats(state.weights, row, column);
    w = w - w * state.decay - direction(state, row, column) * rate;
    store_floats(state.weights, row, column, w);
    if (state.copy.data)
        store(state.copy, row, column, w);
}

static void adafactor(sl_backend *backend, const sl_update *update, sl_tensor row_moments,
                      sl_tensor column_moments, sl_tensor scratch) {
    int64_t rows = update->weights.rows, columns = update->weights.columns;
    if (rows == 0 || columns == 0)
        return;
    auto *means = (float *)((char *)workspace_scratch(backend) + COLUMN_SCRATCH_BYTES);
    Adafactor state = {.weights = update->weights,
                       .gradients = update->gradients,
                       .copy = update->copy,
                       .row_moments = (float *)row_moments.data,
                       .column_moments = (float *)column_moments.data,
                       .row_squares = (float *)scratch.data + columns,
                       .column_factors = sl_columns(scratch, 0, columns),
                       .mean_moment = means,
                       .mean_square = means + 1,
                       .scale = (const float *)update->scale.data,
                       .fresh = (float)pow((double)update->step, -0.8),
                       .rate = (float)update->learning_rate,
                       .decay = (float)(update->learning_rate * update->weight_decay),
                       .real_rows = sl_real_rows(update),
                       .real_columns = sl_real_columns(update)};
    launch_rows(backend, row_moments_kernel, rows, columns, state);
    add_up(backend, state.mean_moment, state.row_moments, rows, 1 / (float)state.real_rows);
    backend->ops->zero(backend, state.column_factors);
    launch_columns(backend, column_squares_kernel,
                   plan_column_sums(backend, state.gradients, state.column_factors), state);
    launch_items(backend, column_moments_kernel, columns, state);
    launch_rows(backend, row_squares_kernel, rows, columns, state);
    add_up(backend, state.mean_square, state.row_squares, rows, 1 / (float)state.real_rows);
    launch_packs(backend, adafactor_kernel, rows, columns, state);
}

void add_adafactor_operations(sl_operations &table) {
    table.adafactor = adafactor;
}

} // namespace spanlink
