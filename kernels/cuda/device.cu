/* A card's first failure: keeping it, and handing it over. */
#include "kernels/cuda/device.cuh"

#include <cstdarg>
#include <cstdio>

namespace spanlink {

sl_status fail(sl_status status, sl_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return status;
}

static void record(Device &device, const char *task, const char *cause, bool full) {
    if (device.status != SL_OK)
        return;
    if (full)
        device.status = fail(SL_ERROR_BUDGET, &device.error,
                             "cuda:%d is too full to %s; see what holds its memory with "
                             "nvidia-smi, then stop that, use --wait or choose another --device",
                             device.ordinal, task);
    else
        device.status = fail(SL_ERROR, &device.error,
                             "cuda:%d: could not %s: %s; if nvidia-smi shows a healthy card, "
                             "report this and use --device cpu meanwhile",
                             device.ordinal, task, cause);
}

bool check(Device &device, cudaError_t result, const char *task) {
    if (result != cudaSuccess) {
        (void)cudaGetLastError(); /* or the next launch would be blamed for it */
        if (device.status == SL_OK)
            device.cause = result;
        record(device, task, cudaGetErrorString(result), result == cudaErrorMemoryAllocation);
    }
    return device.status == SL_OK;
}

/* Without room for its handle or a kernel, cuBLAS may say only that it could not start or run. */
static bool lacks_room(cublasStatus_t result) {
    size_t free = 0, total = 0;
    bool vague =
        result == CUBLAS_STATUS_NOT_INITIALIZED || result == CUBLAS_STATUS_EXECUTION_FAILED;
    return result == CUBLAS_STATUS_ALLOC_FAILED ||
           (vague && cudaMemGetInfo(&free, &total) == cudaSuccess &&
            free < SL_CUDA_UNMEASURED_BYTES);
}

bool check(Device &device, cublasStatus_t result, const char *task) {
    if (result != CUBLAS_STATUS_SUCCESS)
        record(device, task, cublasGetStatusString(result), lacks_room(result));
    return device.status == SL_OK;
}

bool require(Device &device, bool holds, const char *task) {
    if (!holds)
        record(device, task, "the CUDA plug-in does not support that", false);
    return device.status == SL_OK;
}

sl_status report(Device &device, sl_error *error) {
    sl_status status = device.status;
    if (status != SL_OK)
        *error = device.error;
    device.status = SL_OK;
    device.cause = cudaSuccess;
    return status;
}

bool make_current(Device &device) {
    return check(device, cudaSetDevice(device.ordinal), "select the card");
}

} // namespace spanlink
