/* An open card: its stream, its cuBLAS handle and its first failure. */
#ifndef SL_KERNELS_CUDA_DEVICE_CUH
#define SL_KERNELS_CUDA_DEVICE_CUH

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

extern "C" {
#include "kernels/cuda/plugin.h"
}

namespace spanlink {

struct Device {
    int ordinal;
    cudaStream_t stream;
    cublasHandle_t blas;

    bool owns_context, has_allocated;
    int64_t allocated;    /* the arena's bytes */
    int64_t runtime;      /* the context's and cuBLAS's bytes, as last measured */
    int64_t free_without; /* what would be free without this process, as found on opening */
    int64_t peak;

    sl_status status; /* after a failure nothing is launched until `finish` has reported it */
    sl_error error;
    cudaError_t cause; /* of that failure, if it was the runtime's */
};

inline Device &device_of(sl_backend *backend) {
    return *static_cast<Device *>(backend->context);
}

/* SL_CUDA_SCRATCH_BYTES of device memory, aligned to 256, that last for one operation. */
inline void *workspace_scratch(sl_backend *backend) {
    return static_cast<char *>(backend->workspace.data) + SL_CUDA_BLAS_BYTES;
}

/* The plug-in's own sl_fail_as, since it links nothing of the program. */
sl_status fail(sl_status status, sl_error *error, const char *format, ...) SL_PRINTF(3, 4);

/* Each keeps the first failure and tells whether there has been none. `task` follows "could not".
 */
bool check(Device &device, cudaError_t result, const char *task);
bool check(Device &device, cublasStatus_t result, const char *task);
bool require(Device &device, bool holds, const char *task);

/* Hands over the first failure, and forgets it. */
sl_status report(Device &device, sl_error *error);

/* The functions of sl_cuda_queue. */
void *current_stream(sl_backend *backend);
bool is_busy(sl_backend *backend);

/* Each file fills in its part of the table. */
void add_device_operations(sl_operations &table);
void add_product_operations(sl_operations &table);
void add_row_operations(sl_operations &table);
void add_column_operations(sl_operations &table);
void add_scatter_operations(sl_operations &table);
void add_layer_operations(sl_operations &table);
void add_attention_operations(sl_operations &table);
void add_span_operations(sl_operations &table);
void add_selection_operations(sl_operations &table);
void add_pair_operations(sl_operations &table);
void add_link_operations(sl_operations &table);
void add_optimizer_operations(sl_operations &table);
void add_adafactor_operations(sl_operations &table);

} // namespace spanlink

#endif
