/* What the CPU back end's files share. All its float tensors are float32. */
#ifndef SL_KERNELS_CPU_CPU_H
#define SL_KERNELS_CPU_CPU_H

#include "kernels/backend.h"
#include "kernels/cpu/number_format.h"

typedef struct {
    uint64_t float_mode; /* these two as they were before `begin` */
    sigset_t signals;
    int64_t tasks_taken; /* see vector/tasks.h */
} sl_cpu_thread;

typedef struct {
    sl_operations ops;
    const struct sl_instruction_set *set;
    const sl_number_format *formats[SL_PRECISIONS]; /* for each that an sl_packed may have */
    sl_precision attention_precision;
    int callers_threads, callers_dynamic; /* OpenMP's settings before `begin` */
    int failed;                           /* oneDNN's bad status in this step */
    sl_cpu_thread threads[];
} sl_cpu;

/* oneDNN generates about 6 MiB of code as it is first needed, and crashes if it has no room. */
enum { SL_ONEDNN_CODE_BYTES = 16 << 20 };

/* The table's begin and finish, and its matmul in float32. */
void sl_cpu_begin(sl_backend *backend);
sl_status sl_cpu_finish(sl_backend *backend, sl_error *error);
void sl_cpu_product(sl_backend *backend, sl_tensor out, sl_tensor a, sl_tensor b, int flags);

/* The sides of a tile of sums divide this, whatever the instruction set. */
enum { SL_TILE_MULTIPLE = 48 };

/* The workspace holds each thread's block of prepared input rows, which takes under half of a 1 MiB
 * cache. In training and in bf16 it also holds a chunk of a matrix that the threads pack for one
 * product. */
enum {
    SL_CHUNK_BYTES = 3 << 20,
    SL_PREPARED_ROWS = 128,
    SL_PREPARED_ROW_BYTES = 51 * 64,
    SL_PREPARED_BYTES = (SL_PREPARED_ROWS + SL_TILE_MULTIPLE) * SL_PREPARED_ROW_BYTES
};

_Static_assert(SL_PREPARED_BYTES >= 4 * SL_MOST_INT8_TRANSPOSED, "it must hold a transposed row");

/* Past the last thread's lies the chunk. */
static inline char *sl_cpu_prepared_rows(const sl_backend *backend, int64_t thread) {
    return (char *)backend->workspace.data + thread * SL_PREPARED_BYTES;
}

/* Fills in the vector code, for float32. NULL asks for the best set that the processor has. */
bool sl_cpu_install(sl_backend *backend, const char *instruction_set);

/* Each file in vector/ is compiled once for each instruction set, and fills its part of the table
 * through a function that carries both names. */
#define SL_VECTOR_FILES(each, set)                                                               \
    each(rows, set) each(layers, set) each(attention, set) each(spans, set) each(selection, set) \
        each(pairs, set) each(links, set) each(optimizers, set) each(products, set)              \
            each(block_output, set)
#define SL_INSTALLER_NAME(file, set) sl_cpu_install_##file##_##set
#define SL_INSTALLER(file, set) void SL_INSTALLER_NAME(file, set)(sl_operations * ops)

#endif
