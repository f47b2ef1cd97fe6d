/* Moving, adding and summing rows. */
#include "kernels/cpu/vector/vector.h"

static void zero(sl_backend *backend, sl_tensor out) {
#pragma omp parallel if (is_large(out))
    {
        share mine = my_share(out.columns);
        for (int64_t r = 0; r < out.rows; r++)
            set_zero(row_of(out, r) + mine.first, mine.count);
    }
}

static void copy(sl_backend *backend, sl_tensor out, sl_tensor in, sl_dropout dropout) {
#pragma omp parallel for if (is_large(out))
    for (int64_t r = 0; r < out.rows; r++) {
        if (out.data != in.data)
            memcpy(row_of(out, r), row_of(in, r), 4 * (size_t)out.columns);
        apply_dropout(row_of(out, r), out.columns, dropout, r);
    }
}

static void add(sl_backend *backend, sl_tensor out, sl_tensor in) {
#pragma omp parallel for if (is_large(out))
    for (int64_t r = 0; r < out.rows; r++)
        add_scaled(row_of(out, r), 1, row_of(in, r), out.columns);
}

static void gather(sl_backend *backend, sl_tensor out, sl_tensor source, sl_tensor from,
                   sl_tensor weights) {
#pragma omp parallel for if (is_large(out))
    for (int64_t r = 0; r < out.rows; r++) {
        int32_t row = *integers_of(from, r);
        if (row < 0)
            set_zero(row_of(out, r), out.columns);
        else if (weights.data)
            set_scaled(row_of(out, r), *row_of(weights, r), row_of(source, row), out.columns);
        else
            memcpy(row_of(out, r), row_of(source, row), 4 * (size_t)out.columns);
    }
}

static void scatter_add(sl_backend *backend, sl_tensor out, sl_tensor to, int64_t first,
                        sl_tensor source, sl_tensor from, sl_tensor weights) {
#pragma omp parallel if (is_large(sl_rows(out, 0, to.rows)))
    {
        share mine = my_share(out.columns);
        for (int64_t r = 0; r < to.rows && mine.count > 0; r++) {
            int32_t target = *integers_of(to, r);
            if (target < 0)
                continue;
            const float *added = row_of(source, from.data ? *integers_of(from, r) : r);
            add_scaled(row_of(out, target - first) + mine.first, number_or(weights, r, 1),
                       added + mine.first, mine.count);
        }
    }
}

static void score(sl_backend *backend, sl_tensor out, sl_tensor x, sl_tensor weight, sl_tensor bias,
                  sl_tensor base) {
#pragma omp parallel for if (is_large(x))
    for (int64_t r = 0; r < x.rows; r++)
        *row_of(out, r) =
            dot(row_of(x, r), weight.data, x.columns) + *row_of(bias, 0) + number_or(base, r, 0);
}

static void outer(sl_backend *backend, sl_tensor out, sl_tensor column, sl_tensor row, int flags) {
#pragma omp parallel for if (is_large(out))
    for (int64_t r = 0; r < out.rows; r++) {
        if (flags & SL_ACCUMULATE)
            add_scaled(row_of(out, r), *row_of(column, r), row.data, out.columns);
        else
            set_scaled(row_of(out, r), *row_of(column, r), row.data, out.columns);
    }
}

/* In double precision, since a loss has up to millions of terms. */
static float sum_of_column(sl_tensor x, sl_tensor weights) {
    double sum = 0;
    for (int64_t r = 0; r < x.rows; r++)
        sum += number_or(weights, r, 1) * *row_of(x, r);
    return (float)sum;
}

static void column_sums(sl_backend *backend, sl_tensor out, sl_tensor x, sl_tensor weights) {
    if (x.columns == 1) {
        *row_of(out, 0) += sum_of_column(x, weights);
        return;
    }
#pragma omp parallel if (is_large(x))
    {
        share mine = my_share(x.columns);
        for (int64_t r = 0; r < x.rows; r++)
            add_scaled(row_of(out, 0) + mine.first, number_or(weights, r, 1),
                       row_of(x, r) + mine.first, mine.count);
    }
}

static void range_sums(sl_backend *backend, sl_tensor out, sl_tensor x, sl_tensor starts,
                       int64_t first) {
    for (int64_t d = 0; d < out.rows; d++) {
        int64_t start = sl_max(*integers_of(starts, d) - first, 0);
        int64_t end = sl_min(*integers_of(starts, d + 1) - first, x.rows);
        if (start < end)
            *row_of(out, d) += sum_of_column(sl_rows(x, start, end - start), SL_ABSENT);
    }
}

SL_INSTALLER(rows, SL_INSTRUCTION_SET) {
    ops->zero = zero;
    ops->copy = copy;
    ops->add = add;
    ops->gather = gather;
    ops->scatter_add = scatter_add;
    ops->score = score;
    ops->outer = outer;
    ops->column_sums = column_sums;
    ops->range_sums = range_sums;
}
