/* The plug-in's entry: finding a card, judging it and opening it. */
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <new>

#include "kernels/cuda/launch.cuh"

namespace spanlink {

constexpr int64_t MIB = 1 << 20;
constexpr int TOOLKIT = CUDART_VERSION / 1000;
constexpr int OLDEST_CAPABILITY = TOOLKIT >= 13 ? 75 : 60;

/* For the kernels that CUDA and cuBLAS load on first use, and for rounding to whole pages. */
constexpr int64_t LATE_RUNTIME_BYTES = 192 * MIB;

static sl_operations all_operations() {
    sl_operations table = {};
    add_device_operations(table);
    add_product_operations(table);
    add_row_operations(table);
    add_column_operations(table);
    add_scatter_operations(table);
    add_layer_operations(table);
    add_attention_operations(table);
    add_span_operations(table);
    add_selection_operations(table);
    add_pair_operations(table);
    add_link_operations(table);
    add_optimizer_operations(table);
    add_adafactor_operations(table);
    return table;
}

static const sl_operations operations = all_operations();

static sl_status count_cards(int *count, bool *expected, sl_error *error) {
    int driver = 0;
    *count = 0;
    cudaError_t result = cudaDriverGetVersion(&driver);
    if (result == cudaSuccess && driver > 0)
        result = cudaGetDeviceCount(count);
    (void)cudaGetLastError();
    bool no_driver = driver == 0 || result == cudaErrorStubLibrary;
    bool no_card = result == cudaErrorNoDevice || (result == cudaSuccess && *count == 0);
    *expected = no_driver || no_card;
    if (no_driver)
        return fail(SL_ERROR, error,
                    "no NVIDIA driver is installed; install one, or use --device cpu");
    if (result == cudaErrorInsufficientDriver)
        return fail(SL_ERROR, error,
                    "the NVIDIA driver is too old: it supports CUDA %d.%d, and spanlink was built "
                    "with CUDA %d; update the driver, or build with an older toolkit",
                    driver / 1000, driver % 1000 / 10, TOOLKIT);
    if (no_card)
        return fail(SL_ERROR, error,
                    "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES, or "
                    "use --device cpu");
    if (result != cudaSuccess)
        return fail(SL_ERROR, error,
                    "the NVIDIA driver does not start: %s; check nvidia-smi, or use --device cpu",
                    cudaGetErrorString(result));
    return SL_OK;
}

static const char *precision_name(sl_precision precision) {
    if (precision == SL_PRECISION_BF16 || precision == SL_PRECISION_FP16)
        return precision == SL_PRECISION_BF16 ? "bf16" : "fp16";
    return precision == SL_PRECISION_TF32 ? "tf32" : "fp32";
}

/* Tensor cores came with 7.0, though the GTX 16 series has none, and learnt bf16 with 8.0. */
static sl_precision fastest_precision(const cudaDeviceProp &card) {
    if (card.major >= 8)
        return SL_PRECISION_BF16;
    return card.major == 7 && !strstr(card.name, "GTX 16") ? SL_PRECISION_FP16 : SL_PRECISION_FP32;
}

static sl_status judge(const cudaDeviceProp &card, int ordinal, sl_precision precision,
                       sl_error *error) {
    if (10 * card.major + card.minor < OLDEST_CAPABILITY)
        return fail(SL_ERROR, error,
                    "cuda:%d (%s) is too old: it has compute capability %d.%d, and a build with "
                    "CUDA %d needs %d.%d; %suse --device cpu",
                    ordinal, card.name, card.major, card.minor, TOOLKIT, OLDEST_CAPABILITY / 10,
                    OLDEST_CAPABILITY % 10, card.major >= 6 ? "build with CUDA 12, or " : "");
    if (card.major < 8 && (precision == SL_PRECISION_BF16 || precision == SL_PRECISION_TF32))
        return fail(SL_ERROR, error,
                    "cuda:%d (%s) has no %s: that needs compute capability 8.0, and it has %d.%d; "
                    "use --set precision=%s",
                    ordinal, card.name, precision_name(precision), card.major, card.minor,
                    precision_name(fastest_precision(card)));
    return SL_OK;
}

/* Whether something in this process, such as PyTorch, uses the card already. Only the driver can
 * tell without starting to use it, and the runtime has loaded the driver. */
static bool has_context(int ordinal) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return false;
    auto get_card = (int (*)(int *, int))dlsym(driver, "cuDeviceGet");
    auto get_state = (int (*)(int, unsigned *, int *))dlsym(driver, "cuDevicePrimaryCtxGetState");
    int card = 0, active = 0;
    unsigned flags = 0;
    bool known = get_card && get_state && get_card(&card, ordinal) == 0 &&
                 get_state(card, &flags, &active) == 0;
    dlclose(driver);
    return !known || active;
}

static __global__ void probe_kernel() {}

/* Runs a kernel now, so that a plug-in built for other cards is found out before any work. */
static void probe(sl_backend *backend) {
    Device &device = device_of(backend);
    launch(backend, probe_kernel, 1, 1);
    check(device, cudaStreamSynchronize(device.stream), "run a kernel");
}

/* Two failures to open are no fault of the card or of ours, and get their own way out. */
static sl_status report_opening(Device &device, const cudaDeviceProp &card, sl_error *error) {
    if (device.cause == cudaErrorNoKernelImageForDevice)
        return fail(SL_ERROR, error,
                    "cuda:%d (%s) has compute capability %d.%d, which the plug-in was not built "
                    "for; run make again without CUDA_ARCHITECTURES",
                    device.ordinal, card.name, card.major, card.minor);
    if (device.cause == cudaErrorDevicesUnavailable)
        return fail(SL_ERROR_BUDGET, error,
                    "cuda:%d (%s) is busy: it takes one process at a time, or none; see who has it "
                    "with nvidia-smi, then use --wait or choose another --device",
                    device.ordinal, card.name);
    return report(device, error);
}

/* On a card of our own, all that is in use once CUDA has started is our context. On a shared one
 * that cannot be told from other processes' memory, so it is taken at a bound: a fixed part, and
 * 1 KiB of stack for each thread that the card can run. */
static bool start_context(Device &device, const cudaDeviceProp &card) {
    size_t free = 0, total = 0;
    if (!check(device, cudaSetDevice(device.ordinal), "start CUDA") ||
        !check(device, cudaStreamCreateWithFlags(&device.stream, cudaStreamNonBlocking),
               "start CUDA") ||
        !check(device, cudaMemGetInfo(&free, &total), "measure its memory"))
        return false;
    int64_t threads = (int64_t)card.multiProcessorCount * card.maxThreadsPerMultiProcessor;
    device.runtime = std::min((int64_t)(total - free), 384 * MIB + 1024 * threads);
    device.free_without = (int64_t)free + device.runtime;
    return true;
}

/* Products that cuBLAS splits along the inner size are to be put together in float32 too. */
static bool start_blas(Device &device) {
    constexpr int64_t most = 128 * MIB; /* more than that went to another process */
    size_t free = 0, total = 0;
    cublasStatus_t created = cublasCreate(&device.blas);
    if (created != CUBLAS_STATUS_SUCCESS)
        device.blas = nullptr;
    if (!check(device, cudaMemGetInfo(&free, &total), "measure its memory"))
        return false;
    /* On a full card cuBLAS may say only that it is not initialised. */
    if (created != CUBLAS_STATUS_SUCCESS && (int64_t)free < most)
        created = CUBLAS_STATUS_ALLOC_FAILED;
    int64_t taken = device.free_without - device.runtime - (int64_t)free;
    device.runtime += std::clamp<int64_t>(taken, 0, most);
    return check(device, created, "start cuBLAS") &&
           check(device, cublasSetStream(device.blas, device.stream), "start cuBLAS") &&
           check(device,
                 cublasSetMathMode(device.blas, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
                 "start cuBLAS");
}

static sl_status describe(cudaDeviceProp *card, int ordinal, sl_error *error) {
    int count = 0;
    bool expected = false;
    SL_TRY(count_cards(&count, &expected, error));
    if (ordinal < 0 || ordinal >= count)
        return fail(SL_ERROR, error, "there is no cuda:%d: the last GPU here is cuda:%d", ordinal,
                    count - 1);
    Device device = {};
    device.ordinal = ordinal;
    check(device, cudaGetDeviceProperties(card, ordinal), "read its properties");
    return report(device, error);
}

static sl_status identify(int ordinal, sl_cuda_id *id, sl_error *error) {
    cudaDeviceProp card = {};
    SL_TRY(describe(&card, ordinal, error));
    static_assert(sizeof *id == sizeof card.uuid);
    memcpy(id, &card.uuid, sizeof *id);
    return SL_OK;
}

static sl_status open_card(sl_backend *backend, int ordinal, sl_precision precision, bool alone,
                           sl_error *error) {
    cudaDeviceProp card = {};
    *backend = {};
    SL_TRY(describe(&card, ordinal, error));
    if (precision == SL_PRECISION_AUTO)
        precision = fastest_precision(card);
    SL_TRY(judge(card, ordinal, precision, error));

    Device *device = new (std::nothrow) Device{};
    if (!device)
        return fail(SL_ERROR, error, "out of memory");
    device->ordinal = ordinal;
    device->owns_context = alone && !has_context(ordinal);
    backend->context = device;
    if (start_context(*device, card) && start_blas(*device))
        probe(backend);
    sl_status status = report_opening(*device, card, error);
    if (status != SL_OK) {
        operations.close(backend);
        *backend = {};
        return status;
    }
    backend->ops = &operations;
    backend->traits = sl_cuda_traits(precision, device->runtime + LATE_RUNTIME_BYTES);
    snprintf(backend->name, sizeof backend->name, "cuda:%d (%.128s, %s)", ordinal, card.name,
             precision_name(precision));
    return SL_OK;
}

} // namespace spanlink

const sl_cuda_plugin *spanlink_cuda_plugin(void) {
    static const sl_cuda_plugin plugin = {SL_CUDA_INTERFACE,
                                          spanlink::count_cards,
                                          spanlink::open_card,
                                          spanlink::identify,
                                          {spanlink::current_stream, spanlink::is_busy}};
    return &plugin;
}
