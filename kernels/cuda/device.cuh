/* An open card: its stream, its cuBLAS handle and its first failure. */
#ifndef SL_KERNELS_CUDA_DEVICE_CUH
#define SL_KERNELS_CUDA_DEVICE_CUH

#include <cublas_v2.h>

#include "kernels/cuda/driver.cuh"

namespace spanlink {

constexpr int64_t MIB = 1 << 20;

/* What we hold on the card: see memory.cu. */
struct Meter {
    NvmlCard card;
    int64_t allocated; /* the arena's bytes */
    int64_t runtime;   /* the context's and the libraries' bytes, as last measured */
    int64_t peak;
    /* The last readings, as they would be without the arena. */
    int64_t last_free, last_own; /* the second is 0 if NVML does not list this process */
    int last_processes;
};

constexpr int RING_SLOTS = 4;

/* Pinned memory that uploads go through: see transfers.cu. */
struct Ring {
    char *slots;
    cudaEvent_t emptied[RING_SLOTS];
    int slot;
    size_t used; /* of that slot */
};

struct Device {
    int ordinal;
    cudaStream_t stream;
    cudaStream_t second_stream; /* sl_cuda_queue's, made on first use */
    cudaEvent_t followed;       /* the last point of the first that the second waits for */
    cublasHandle_t blas;
    Meter meter;
    Ring ring;

    bool alone;        /* in its process */
    bool ends_context; /* on closing: we made it, and nothing has come to rely on it */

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

/* The current card belongs to the calling thread, which may differ from call to call. */
bool make_current(Device &device);

/* memory.cu ----------------------------------------------------------------------------------- */

/* How things stood before the card was opened, and once CUDA had started on it. */
struct Opening {
    bool had_context;
    Usage before;
    sl_memory started;
};

/* A low guess, for a card that has not been opened. */
int64_t least_context_bytes(const cudaDeviceProp &card);
sl_memory card_memory(Device &device); /* only `total` and `free` */
/* Starts the meter, once the libraries have been used. */
sl_status measure_runtime(Device &device, const cudaDeviceProp &card, Opening opening,
                          sl_error *error);
/* The growth is that since the last reading. */
sl_memory read_meter(Device &device, bool growth_is_ours);

/* transfers.cu -------------------------------------------------------------------------------- */

bool open_ring(Device &device);
void close_ring(Device &device);
bool wait_for_stream(Device &device);
void upload(sl_backend *backend, sl_tensor out, const void *host);

/* The plug-in's tables ------------------------------------------------------------------------ */

/* The functions of sl_cuda_queue. */
void *follow(sl_backend *backend);
bool is_busy(sl_backend *backend);

/* Each file fills in its part of the table. */
void add_lifecycle_operations(sl_operations &table);
void add_memory_operations(sl_operations &table);
void add_transfer_operations(sl_operations &table);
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
