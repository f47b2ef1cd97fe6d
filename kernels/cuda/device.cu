/* Failures, memory and transfers. */
#include "kernels/cuda/device.cuh"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstring>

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

bool check(Device &device, cublasStatus_t result, const char *task) {
    if (result != CUBLAS_STATUS_SUCCESS)
        record(device, task, cublasGetStatusString(result), result == CUBLAS_STATUS_ALLOC_FAILED);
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

/* The current card belongs to the calling thread, which may differ from call to call. */
static bool make_current(Device &device) {
    return check(device, cudaSetDevice(device.ordinal), "select the card");
}

static sl_status allocate(sl_backend *backend, void **block, int64_t bytes, sl_error *error) {
    Device &device = device_of(backend);
    char task[64];
    snprintf(task, sizeof task, "allocate %lld MiB", (long long)((bytes + 0xfffff) >> 20));
    *block = nullptr;
    if (make_current(device) && check(device, cudaMalloc(block, (size_t)bytes), task)) {
        device.has_allocated = true;
        device.allocated += bytes;
        device.peak = std::max(device.peak, device.allocated + device.runtime);
    }
    return report(device, error);
}

static void release(sl_backend *backend, void *block, int64_t bytes) {
    Device &device = device_of(backend);
    make_current(device);
    check(device, cudaFree(block), "free memory");
    device.allocated -= bytes;
}

/* CUDA tells only what the whole card has free. What has gone since opening, beyond the arena, is
 * taken for our runtime's, unless it is so much that another process must have taken it. */
static sl_memory memory(sl_backend *backend) {
    Device &device = device_of(backend);
    size_t free = 0, total = 0;
    make_current(device);
    if (check(device, cudaMemGetInfo(&free, &total), "measure its memory")) {
        int64_t runtime = device.free_without - (int64_t)free - device.allocated;
        if (runtime >= 0 && runtime <= 2 * backend->traits.runtime_bytes)
            device.runtime = runtime;
    }
    int64_t held = device.allocated + device.runtime;
    device.peak = std::max(device.peak, held);
    return {(int64_t)total, (int64_t)free, held, device.peak};
}

/* The stream was set on opening, and is not set again: that would reset the workspace. */
static void begin(sl_backend *backend) {
    Device &device = device_of(backend);
    bool whole = backend->workspace.data &&
                 backend->workspace.columns * 4 >= backend->traits.workspace_bytes;
    if (make_current(device) && require(device, whole, "start without a workspace"))
        check(device, cublasSetWorkspace(device.blas, backend->workspace.data, SL_CUDA_BLAS_BYTES),
              "give cuBLAS its workspace");
}

static sl_status finish(sl_backend *backend, sl_error *error) {
    Device &device = device_of(backend);
    check(device, cudaStreamSynchronize(device.stream), "finish its work");
    return report(device, error);
}

void *current_stream(sl_backend *backend) {
    Device &device = device_of(backend);
    make_current(device);
    return device.stream;
}

bool is_busy(sl_backend *backend) {
    Device &device = device_of(backend);
    cudaError_t result = cudaStreamQuery(device.stream);
    if (result == cudaErrorNotReady)
        (void)cudaGetLastError();
    else
        check(device, result, "finish its work");
    return result == cudaErrorNotReady;
}

/* A tensor as runs of adjacent bytes: one run, unless there are gaps between its rows. */
struct Runs {
    size_t count, bytes, pitch;
};

static Runs runs_of(sl_tensor tensor) {
    size_t size = (size_t)sl_type_size(tensor.type), rows = (size_t)tensor.rows;
    size_t bytes = (size_t)tensor.columns * size;
    if (rows == 0 || bytes == 0)
        return {0, 0, 0};
    if (rows == 1 || tensor.stride == tensor.columns)
        return {1, rows * bytes, rows * bytes};
    return {rows, bytes, (size_t)tensor.stride * size};
}

static void transfer(Device &device, void *to, const void *from, Runs runs, cudaMemcpyKind kind) {
    if (device.status != SL_OK || runs.count == 0)
        return;
    bool up = kind == cudaMemcpyHostToDevice;
    check(device,
          runs.count == 1 ? cudaMemcpyAsync(to, from, runs.bytes, kind, device.stream)
                          : cudaMemcpy2DAsync(to, up ? runs.pitch : runs.bytes, from,
                                              up ? runs.bytes : runs.pitch, runs.bytes, runs.count,
                                              kind, device.stream),
          up ? "copy to the card" : "copy from the card");
}

/* The host's memory is pageable, so the driver has taken its copy when the call returns. */
static void upload(sl_backend *backend, sl_tensor out, const void *host) {
    transfer(device_of(backend), out.data, host, runs_of(out), cudaMemcpyHostToDevice);
}

/* After a failure the host gets zeros, which are safe to use as indices until `finish`. */
static void download(sl_backend *backend, void *host, sl_tensor in) {
    Device &device = device_of(backend);
    Runs runs = runs_of(in);
    if (runs.count == 0)
        return;
    transfer(device, host, in.data, runs, cudaMemcpyDeviceToHost);
    if (!check(device, cudaStreamSynchronize(device.stream), "finish its work"))
        memset(host, 0, runs.count * runs.bytes);
}

static void zero(sl_backend *backend, sl_tensor out) {
    Device &device = device_of(backend);
    Runs runs = runs_of(out);
    if (device.status != SL_OK || runs.count == 0)
        return;
    check(device,
          runs.count == 1
              ? cudaMemsetAsync(out.data, 0, runs.bytes, device.stream)
              : cudaMemset2DAsync(out.data, runs.pitch, 0, runs.bytes, runs.count, device.stream),
          "clear memory");
}

/* Also takes a half-opened device. A failure here has nobody left to be reported to. */
static void close(sl_backend *backend) {
    Device &device = device_of(backend);
    bool current = cudaSetDevice(device.ordinal) == cudaSuccess;
    if (device.blas)
        check(device, cublasDestroy(device.blas), "stop cuBLAS");
    if (device.stream)
        check(device, cudaStreamDestroy(device.stream), "destroy its stream");
    if (current && device.owns_context && !device.has_allocated)
        check(device, cudaDeviceReset(), "leave the card");
    (void)cudaGetLastError();
    delete &device;
}

void add_device_operations(sl_operations &table) {
    table.allocate = allocate;
    table.release = release;
    table.memory = memory;
    table.begin = begin;
    table.finish = finish;
    table.close = close;
    table.upload = upload;
    table.download = download;
    table.zero = zero;
}

} // namespace spanlink
