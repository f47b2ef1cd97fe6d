/* What the program and the CUDA plug-in agree on. It needs no toolkit. */
#ifndef SL_KERNELS_CUDA_INTERFACE_H
#define SL_KERNELS_CUDA_INTERFACE_H

#include "kernels/backend.h"

/* Raise it whenever an operation or a structure that both sides see changes its meaning. A change
 * of size is noticed without that. */
#define SL_CUDA_INTERFACE ((int64_t)9 << 32 | sizeof(sl_operations) << 16 | sizeof(sl_backend))

/* Tells a card or a MIG instance from every other, whatever its ordinal in this process. */
typedef struct {
    char bytes[16];
} sl_cuda_id;

/* Lets another library work on an open card, on a second stream, beside the back end's operations.
 * They never wait for it. Failures are left for `finish` to report. */
typedef struct {
    /* Makes the card current, has what is queued next on that stream follow all operations so far,
     * and returns its cudaStream_t. NULL if it cannot. */
    void *(*follow)(sl_backend *backend);
    bool (*is_busy)(sl_backend *backend); /* that stream; it does not wait */
} sl_cuda_queue;

/* The first work on a card, after which `open` measures what the libraries hold. */
typedef sl_status sl_cuda_trial(sl_backend *backend, sl_error *error);

/* The functions are those of kernels/cuda.h. */
typedef struct {
    uint64_t interface;
    sl_status (*count)(int *count, bool *expected, sl_error *error);
    sl_status (*look)(sl_backend *backend, sl_memory *memory, int ordinal, sl_precision precision,
                      sl_error *error);
    sl_status (*open)(sl_backend *backend, int ordinal, sl_precision precision, bool alone,
                      sl_cuda_trial *trial, sl_error *error);
    sl_status (*identify)(int ordinal, sl_cuda_id *id, sl_error *error);
    sl_cuda_queue queue;
} sl_cuda_plugin;

/* The plug-in's only symbol. */
__attribute__((visibility("default"))) const sl_cuda_plugin *spanlink_cuda_plugin(void);

/* The workspace holds cuBLAS's share, of the size that it asks for on Hopper, and then the partial
 * sums of our own kernels. */
enum { SL_CUDA_BLAS_BYTES = 32 << 20, SL_CUDA_SCRATCH_BYTES = 16 << 20 };

/* Allowances: for the kernels that cuBLAS loads after the trial, and rounding to whole pages; and
 * for the whole runtime of a card that is not opened. */
enum { SL_CUDA_LATE_BYTES = 192 << 20, SL_CUDA_UNMEASURED_BYTES = 1 << 30 };

static inline sl_traits sl_cuda_traits(sl_precision precision, int64_t runtime_bytes) {
    sl_traits traits = {.precision = precision,
                        .on_host = false,
                        .packs_weights = false,
                        .threads = 0,
                        .workspace_bytes = SL_CUDA_BLAS_BYTES + SL_CUDA_SCRATCH_BYTES,
                        .runtime_bytes = runtime_bytes,
                        .segments_per_batch = 16,
                        .span_tile = 32768,
                        .pair_tile = 32768};
    return traits;
}

#endif
