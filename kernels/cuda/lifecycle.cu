/* The start and end of work, and closing the card. */
#include "kernels/cuda/device.cuh"

namespace spanlink {

/* The stream was set on opening, and is not set again: that would reset the workspace. */
static void begin(sl_backend *backend) {
    Device &device = device_of(backend);
    bool whole = backend->workspace.data &&
                 backend->workspace.columns * 4 >= backend->traits.workspace_bytes;
    device.ends_context = false;
    if (!make_current(device) || !require(device, whole, "start without a workspace"))
        return;
    if (!device.alone) /* what the process took between our calls is the caller's */
        read_meter(device, false);
    check(device, cublasSetWorkspace(device.blas, backend->workspace.data, SL_CUDA_BLAS_BYTES),
          "give cuBLAS its workspace");
}

static sl_status finish(sl_backend *backend, sl_error *error) {
    Device &device = device_of(backend);
    wait_for_stream(device);
    return report(device, error);
}

static bool succeeds(Device &device, cudaError_t result) {
    check(device, result, "order its streams");
    return result == cudaSuccess;
}

/* At the highest priority, or its few blocks would queue behind all those of a large product. */
static bool open_second_stream(Device &device) {
    int lowest = 0, highest = 0;
    return succeeds(device, cudaDeviceGetStreamPriorityRange(&lowest, &highest)) &&
           (device.followed ||
            succeeds(device, cudaEventCreateWithFlags(&device.followed, cudaEventDisableTiming))) &&
           succeeds(device, cudaStreamCreateWithPriority(&device.second_stream,
                                                         cudaStreamNonBlocking, highest));
}

/* It works after an operation's failure too, so that the other library's peers are not let down. */
void *follow(sl_backend *backend) {
    Device &device = device_of(backend);
    device.ends_context = false;
    bool follows = succeeds(device, cudaSetDevice(device.ordinal)) &&
                   (device.second_stream || open_second_stream(device)) &&
                   succeeds(device, cudaEventRecord(device.followed, device.stream)) &&
                   succeeds(device, cudaStreamWaitEvent(device.second_stream, device.followed, 0));
    return follows ? device.second_stream : nullptr;
}

bool is_busy(sl_backend *backend) {
    Device &device = device_of(backend);
    cudaError_t result = cudaStreamQuery(device.second_stream);
    if (result == cudaErrorNotReady)
        (void)cudaGetLastError();
    else
        check(device, result, "finish its work");
    return result == cudaErrorNotReady;
}

/* Also takes a half-opened device, if it has a context. A failure here has nobody left to be
 * reported to. */
static void close(sl_backend *backend) {
    Device &device = device_of(backend);
    int current = -1;
    (void)cudaSetDevice(device.ordinal); /* which may only repeat a kernel's fault */
    (void)cudaGetDevice(&current);
    if (device.stream)
        wait_for_stream(device);
    close_ring(device);
    if (device.followed)
        check(device, cudaEventDestroy(device.followed), "destroy an event");
    if (device.second_stream)
        check(device, cudaStreamDestroy(device.second_stream), "destroy its stream");
    if (device.blas)
        check(device, cublasDestroy(device.blas), "stop cuBLAS");
    if (device.stream)
        check(device, cudaStreamDestroy(device.stream), "destroy its stream");
    if (current == device.ordinal && device.ends_context)
        check(device, cudaDeviceReset(), "leave the card");
    (void)cudaGetLastError();
    delete &device;
}

void add_lifecycle_operations(sl_operations &table) {
    table.begin = begin;
    table.finish = finish;
    table.close = close;
}

} // namespace spanlink
