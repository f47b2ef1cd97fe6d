/* Moving data, products and sums. */
#include <math.h>

#include "tests/operations/trial.h"

/* Bits go down from one view and up into another, and must then equal a copy. */
static void upload_and_download(trial *t) {
    tensor_storage storage = flip(t) ? F32 : ACTIVATION;
    sl_tensor in = input(t, storage, t->rows, t->columns);
    sl_tensor out = output(t, storage, t->rows, t->columns);
    int64_t bytes = t->rows * t->columns * sl_type_size(in.type);
    char *host = host_memory(t, bytes, 1);
    RUN(t, download, host, in);
    assert_int_equal(host[bytes], 0);
    sl_backend_begin(t->backend);
    t->backend->ops->upload(t->backend, out, host);
    memset(host, 0, bytes); /* the host's memory may be reused on return */
    finish(t);
    t->exact = true;
}

static void zero(trial *t) {
    sl_tensor out = output(t, flip(t) ? EITHER : I32, t->rows, t->columns);
    RUN(t, zero, out);
    t->exact = true;
}

static sl_tensor some_places(trial *t) {
    int32_t *places = host_memory(t, t->rows * 2, sizeof *places);
    for (int64_t i = 0; i < t->rows * 2; i++)
        places[i] = below(t, 100000);
    return tensor_of(t, INPUT, I32, t->rows, 2, places);
}

static void copy(trial *t) {
    bool in_place = below(t, 3) == 0;
    sl_tensor in = (in_place ? updated : input)(t, EITHER, t->rows, t->columns);
    sl_tensor out = in_place ? in : output(t, EITHER, t->rows, t->columns);
    sl_dropout dropout = some_dropout(t, some_places(t));
    RUN(t, copy, out, in, dropout);
    t->exact = dropout.probability == 0;
}

/* Loss scaling relies on an overflow becoming an infinity, not the largest number. */
static void copy_overflows(trial *t) {
    sl_tensor in = uniform(t, INPUT, F32, t->rows, t->columns, -1e5f, 1e5f);
    sl_tensor out = output(t, ACTIVATION, t->rows, t->columns);
    RUN(t, copy, out, in, SL_NO_DROPOUT);
    t->exact = true;
}

static void add(trial *t) {
    sl_tensor out = updated(t, F32, t->rows, t->columns);
    sl_tensor in = input(t, EITHER, t->rows, t->columns);
    RUN(t, add, out, in);
    t->exact = true;
}

static void gather(trial *t) {
    int64_t sources = 1 + below(t, 2 * t->rows);
    sl_tensor out = output(t, EITHER, t->rows, t->columns);
    sl_tensor source = input(t, EITHER, sources, t->columns);
    sl_tensor from = indices(t, t->rows, -1, sources);
    sl_tensor weights = maybe(t, input(t, F32, t->rows, 1));
    RUN(t, gather, out, source, from, weights);
}

/* As floats these would be NaNs and subnormals, which arithmetic would not leave alone. */
static void gather_integers(trial *t) {
    int64_t sources = 1 + below(t, 2 * t->rows);
    int32_t *values = host_memory(t, sources * t->columns, sizeof *values);
    for (int64_t i = 0; i < sources * t->columns; i++)
        values[i] = below(t, 1 << 24) - (1 << 23);
    sl_tensor out = output(t, I32, t->rows, t->columns);
    sl_tensor source = tensor_of(t, INPUT, I32, sources, t->columns, values);
    sl_tensor from = indices(t, t->rows, -1, sources);
    RUN(t, gather, out, source, from, SL_ABSENT);
}

static void scatter_add(trial *t) {
    int64_t targets = 1 + below(t, flip(t) ? 3 : 2 * t->rows), first = flip(t) ? 0 : 1000;
    int32_t *to_rows = host_memory(t, t->rows, sizeof *to_rows);
    for (int64_t row = 0; row < t->rows; row++)
        to_rows[row] = below(t, 5) ? (int32_t)first + below(t, targets) : -1;
    bool indirect = flip(t);
    int64_t sources = indirect ? 1 + below(t, t->rows) : t->rows;
    sl_tensor out = updated(t, F32, targets, t->columns);
    sl_tensor to = tensor_of(t, INPUT, I32, t->rows, 1, to_rows);
    sl_tensor source = input(t, EITHER, sources, t->columns);
    sl_tensor from = indirect ? indices(t, t->rows, 0, sources) : SL_ABSENT;
    sl_tensor weights = maybe(t, input(t, F32, t->rows, 1));
    RUN(t, scatter_add, out, to, first, source, from, weights);
    int64_t terms = t->rows / targets + 1;
    t->magnitude = sqrtf((float)terms);
}

static void multiply(trial *t, int64_t m, int64_t n, int64_t k, int flags) {
    sl_tensor out = (flags & SL_ACCUMULATE ? updated : output)(t, EITHER, m, n);
    sl_tensor a = flags & SL_TRANSPOSE_A ? input(t, ACTIVATION, k, m) : input(t, ACTIVATION, m, k);
    sl_tensor b = flags & SL_TRANSPOSE_B ? input(t, ACTIVATION, n, k) : input(t, ACTIVATION, k, n);
    RUN(t, matmul, out, a, b, flags);
    t->magnitude = sqrtf(k);
    t->inner_size = k;
}

static void matmul(trial *t) {
    int flags = below(t, 8), small = 1 + below(t, 40);
    if (t->rows < 600 || t->columns < 600) {
        bool long_inner = flip(t);
        multiply(t, t->rows, long_inner ? small : t->columns, long_inner ? t->columns : small,
                 flags);
        return;
    }
    for (int transposes = 0; transposes < 4; transposes++)
        multiply(t, t->rows, t->columns, 645, transposes | flip(t) * SL_ACCUMULATE);
}

static void score(trial *t) {
    sl_tensor out = output(t, F32, t->rows, 1);
    sl_tensor x = input(t, EITHER, t->rows, t->columns);
    sl_tensor weight = input(t, F32, 1, t->columns);
    sl_tensor bias = input(t, F32, 1, 1);
    sl_tensor base = maybe(t, input(t, F32, t->rows, 1));
    RUN(t, score, out, x, weight, bias, base);
    t->magnitude = sqrtf(t->columns);
}

static void outer(trial *t) {
    int flags = flip(t) ? SL_ACCUMULATE : 0;
    sl_tensor out = (flags ? updated : output)(t, EITHER, t->rows, t->columns);
    sl_tensor column = input(t, F32, t->rows, 1);
    sl_tensor row = input(t, F32, 1, t->columns);
    RUN(t, outer, out, column, row, flags);
}

static void column_sums(trial *t) {
    sl_tensor out = updated(t, F32, 1, t->columns);
    sl_tensor x = input(t, EITHER, t->rows, t->columns);
    sl_tensor weights = maybe(t, input(t, F32, t->rows, 1));
    RUN(t, column_sums, out, x, weights);
    t->magnitude = sqrtf(t->rows + 1);
}

/* Ranges may be empty, and may lie partly or wholly outside the rows. */
static void range_sums(trial *t) {
    int64_t count = 1 + below(t, 9), first = below(t, t->rows + 1);
    int32_t *starts = host_memory(t, count + 1, sizeof *starts);
    for (int64_t d = 1; d <= count; d++)
        starts[d] = starts[d - 1] + (below(t, 4) ? below(t, 4 * t->rows / count + 2) : 0);
    sl_tensor out = updated(t, F32, count, 1), x = input(t, F32, t->rows, 1);
    RUN(t, range_sums, out, x, tensor_of(t, INPUT, I32, count + 1, 1, starts), first);
    t->magnitude = sqrtf(t->rows + 1);
}

const operation_case MOVING_CASES[] = {CASE(upload_and_download, EACH_STORAGE),
                                       CASE(zero, EACH_STORAGE),
                                       CASE(copy, EACH_STORAGE),
                                       CASE(copy_overflows, EACH_STORAGE),
                                       CASE(add, EACH_STORAGE),
                                       CASE(gather, EACH_STORAGE),
                                       CASE(gather_integers, ONE_PRECISION),
                                       CASE_UP_TO(scatter_add, EACH_STORAGE, 33001, 3),
                                       CASE_UP_TO(matmul, EACH_PRECISION, 651, 643),
                                       CASE(score, EACH_STORAGE),
                                       CASE(outer, EACH_STORAGE),
                                       CASE_UP_TO(column_sums, EACH_STORAGE, 33001, 3),
                                       CASE_UP_TO(range_sums, ONE_PRECISION, 33001, 1),
                                       {0}};
