/* Each of the CPU's instruction sets, and matrices to try their own products on. */
#ifndef SL_TESTS_SUPPORT_PROCESSORS_H
#define SL_TESTS_SUPPORT_PROCESSORS_H

#include "base/random.h"
#include "kernels/backend.h"

typedef struct {
    const char *set; /* NULL for the best */
    int threads;
} processor;

enum { PROCESSOR_COUNT = 9, GAP = 3 };

/* "imitated amx" is the AMX code over a model of its instructions. */
extern const processor PROCESSORS[PROCESSOR_COUNT];

/* With its workspace, and begun. False if this processor lacks the set. */
bool processor_open(sl_backend *backend, processor on, sl_precision precision);
void processor_close(sl_backend *backend);

static inline float *at(sl_tensor tensor, int64_t row, int64_t column) {
    return (float *)tensor.data + row * tensor.stride + column;
}

/* Its rows are GAP apart and unaligned, and its memory ends with its last element. */
sl_tensor matrix(int64_t rows, int64_t columns, float value);

/* From -1 to 1, with NaNs in the gaps. */
sl_tensor random_matrix(sl_random *random, int64_t rows, int64_t columns);

#endif
