#include "tests/support/processors.h"

#include <math.h>

#include "base/array.h"
#include "kernels/cpu/cpu.h"
#include "tests/support/imitated_amx.h"
#include "tests/support/testing.h"

const processor PROCESSORS[PROCESSOR_COUNT] = {
    {"baseline", 1},    {"baseline", 3},    {"avx2", 2}, {"avx2_vnni", 2},   {"avx512", 2},
    {"avx512_vnni", 1}, {"avx512_bf16", 2}, {"amx", 2},  {"imitated amx", 2}};

bool processor_open(sl_backend *backend, processor on, sl_precision precision) {
    sl_error error;
    bool imitated = on.set && strcmp(on.set, "imitated amx") == 0;
    if (imitated && precision != SL_PRECISION_BF16)
        return false;
    if (sl_cpu_open(backend, on.threads, imitated ? "baseline" : on.set, &error) != SL_OK)
        return false;
    if (imitated)
        imitate_amx(backend->context);
    sl_cpu_configure(backend, precision, true);
    assert_ok(sl_backend_reserve_lasting(backend, backend->traits.workspace_bytes + 256, &error));
    memset(backend->workspace.data, 0xff, (size_t)backend->traits.workspace_bytes);
    sl_backend_begin(backend);
    return true;
}

void processor_close(sl_backend *backend) {
    sl_error error;
    assert_ok(sl_backend_finish(backend, &error));
    sl_backend_close(backend);
}

sl_tensor matrix(int64_t rows, int64_t columns, float value) {
    int64_t count = sl_max(rows * (columns + GAP) - GAP, 1);
    float *values = sl_allocate(count, sizeof *values);
    if (!values)
        fail_with("out of memory");
    for (int64_t i = 0; i < count; i++)
        values[i] = value;
    return (sl_tensor){values, rows, columns, columns + GAP, SL_F32};
}

sl_tensor random_matrix(sl_random *random, int64_t rows, int64_t columns) {
    sl_tensor made = matrix(rows, columns, NAN);
    for (int64_t i = 0; i < rows * columns; i++)
        *at(made, i / columns, i % columns) = (float)(2 * sl_random_uniform(random) - 1);
    return made;
}
