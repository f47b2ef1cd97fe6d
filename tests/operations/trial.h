/* One run of one operation. A case declares its tensors and calls the operation; the suite runs it
 * on the reference and on the back end under test with the same random numbers, and compares. */
#ifndef SL_TESTS_OPERATIONS_TRIAL_H
#define SL_TESTS_OPERATIONS_TRIAL_H

#include "base/array.h"
#include "base/random.h"
#include "kernels/backend.h"
#include "tests/support/testing.h"

typedef enum {
    F32,
    I32,
    ACTIVATION,
    EITHER /* F32 or the activation type, by chance */
} tensor_storage;

typedef enum {
    INPUT,   /* must come back unchanged */
    OUTPUT,  /* starts as poison */
    UPDATED, /* read and written */
    SCRATCH  /* may hold anything afterwards */
} tensor_role;

typedef enum {
    PADDED,  /* as the arena lays tensors out */
    SHIFTED, /* neither the start nor the stride is aligned */
    DENSE,   /* nothing between the rows */
    MIXED,   /* each tensor one of the above */
    LAYOUTS
} tensor_layout;

/* A tensor inside an allocation of its own, the rest of which is poison. */
typedef struct {
    sl_tensor tensor, block;
    tensor_role role;
    int64_t first;        /* the tensor's offset in the block, in elements */
    char *before, *after; /* the block's bytes */
} guarded_tensor;

typedef struct {
    /* For the case to read. */
    sl_backend *backend;
    bool is_reference; /* then tensors are the host's floats, and the case may fill them itself */
    int64_t rows, columns;

    /* For the case to set; compare.c says how they make the tolerance. */
    float magnitude;     /* of the terms that are summed, if the results may be far smaller */
    int64_t inner_size;  /* of a matrix product whose sums are the results */
    int inner_roundings; /* how often values pass through the activation type on the way */
    bool exact;          /* F32 results must be equal */
    bool not_finite;     /* results may be infinite or NaN */

    /* The suite's own. */
    sl_precision precision; /* of the back end under test; inputs are exact in it */
    tensor_layout layout;
    bool unguarded; /* blocks end with their tensors, for tools that know allocations' bounds */
    sl_random random;
    guarded_tensor tensors[24];
    void *host_memory[32];
    int tensor_count, host_count;
} trial;

/* The precisions in which an operation runs different code. */
typedef enum { ONE_PRECISION, EACH_STORAGE, EACH_PRECISION } precision_range;

typedef struct {
    const char *name;
    void (*run)(trial *);
    precision_range precisions;
    int64_t rows, columns; /* optional: one more shape, for code that only such a size reaches */
} operation_case;

/* Each ends with {0}. */
extern const operation_case MOVING_CASES[], LAYER_CASES[], ATTENTION_CASES[], SPAN_CASES[],
    PAIR_CASES[], OPTIMIZER_CASES[];

#define CASE(name, precisions) CASE_UP_TO(name, precisions, 0, 0)
#define CASE_UP_TO(name, precisions, rows, columns) \
    { #name, name, precisions, rows, columns }

#define RUN(t, operation, ...)                                   \
    do {                                                         \
        sl_backend_begin((t)->backend);                          \
        (t)->backend->ops->operation((t)->backend, __VA_ARGS__); \
        finish(t);                                               \
    } while (0)

void finish(trial *t);

bool flip(trial *t);
int32_t below(trial *t, int64_t limit);

/* Zeros that last as long as the trial. */
void *host_memory(trial *t, int64_t count, int64_t size);
float *uniform_values(trial *t, int64_t count, float low, float high);
/* Few distinct numbers: both zeros, and now and then infinities and NaNs of both signs. */
float *tied_values(trial *t, int64_t count);

/* `values` are int32_t for I32 and otherwise float; without them the tensor is poison. */
sl_tensor tensor_of(trial *t, tensor_role role, tensor_storage storage, int64_t rows,
                    int64_t columns, const void *values);
sl_tensor uniform(trial *t, tensor_role role, tensor_storage storage, int64_t rows, int64_t columns,
                  float low, float high);
/* The values of inputs and updated tensors lie between -1 and 1. */
sl_tensor input(trial *t, tensor_storage storage, int64_t rows, int64_t columns);
sl_tensor updated(trial *t, tensor_storage storage, int64_t rows, int64_t columns);
sl_tensor output(trial *t, tensor_storage storage, int64_t rows, int64_t columns);
/* An I32 [rows, 1] input, from `low` up to but not including `limit`. */
sl_tensor indices(trial *t, int64_t rows, int64_t low, int64_t limit);
/* F32 [1, count] on 256 bytes. Its size may depend on the back end. */
sl_tensor aligned_scratch(trial *t, int64_t count);

/* The tensor or, by chance, SL_ABSENT. Not for outputs. */
sl_tensor maybe(trial *t, sl_tensor tensor);
/* By chance none, one that counts rows, or one that uses `places` if present. */
sl_dropout some_dropout(trial *t, sl_tensor places);

/* For the suite. */
enum { POISON = 0x7fc1 }; /* a NaN in every float type, and not one that arithmetic makes */
float rounded_to(sl_type type, float value);
float number_at(sl_type type, const void *elements, int64_t index);
void collect(trial *t); /* downloads and frees the blocks */
void forget(trial *t);

/* What an element may be off by beyond its own rounding, among results of up to `scale`. */
float slack_of(const trial *t, float scale);

/* compare.c: each fails the test, naming `what`. */
void check_guards(const trial *t, const char *what);
void check_close(const trial *t, const trial *reference, const char *what);
void check_identical(const trial *t, const trial *earlier, const char *what);

#endif
