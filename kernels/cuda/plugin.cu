/* The plug-in's entry: finding a card, judging it and opening it. */
#include <cstdio>
#include <cstring>
#include <new>

#include "kernels/cuda/launch.cuh"

namespace spanlink {

constexpr int TOOLKIT = CUDART_VERSION / 1000;
constexpr int OLDEST_CAPABILITY = TOOLKIT >= 13 ? 75 : 60;

static sl_operations all_operations() {
    sl_operations table = {};
    add_lifecycle_operations(table);
    add_memory_operations(table);
    add_transfer_operations(table);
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

/* They came with 7.0, but the chips TU116 and TU117 have none, and only their names tell. */
static bool has_tensor_cores(const cudaDeviceProp &card) {
    static const char *const without[] = {"GTX 16", "MX450", "MX550", "T400",  "T500",    "T550",
                                          "T600",   "T1000", "T1200", "T2000", "CMP 30HX"};
    for (const char *name : without)
        if (card.major == 7 && card.minor == 5 && strstr(card.name, name))
            return false;
    return card.major >= 7;
}

static sl_precision fastest_precision(const cudaDeviceProp &card) {
    if (card.major >= 8)
        return SL_PRECISION_BF16;
    return has_tensor_cores(card) ? SL_PRECISION_FP16 : SL_PRECISION_FP32;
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

/* Products that cuBLAS splits along the inner size are to be put together in float32 too. */
static bool start_blas(Device &device) {
    cublasStatus_t created = cublasCreate(&device.blas);
    if (created != CUBLAS_STATUS_SUCCESS)
        device.blas = nullptr;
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
    *id = id_of(ordinal, card);
    return SL_OK;
}

/* Gives the back end its name and precision, and no more. */
static sl_status outline(sl_backend *backend, cudaDeviceProp *card, int ordinal,
                         sl_precision precision, sl_error *error) {
    *backend = {};
    SL_TRY(describe(card, ordinal, error));
    if (precision == SL_PRECISION_AUTO)
        precision = fastest_precision(*card);
    SL_TRY(judge(*card, ordinal, precision, error));
    backend->traits = sl_cuda_traits(precision, SL_CUDA_LATE_BYTES);
    snprintf(backend->name, sizeof backend->name, "cuda:%d (%.128s, %s)", ordinal, card->name,
             precision_name(precision));
    return SL_OK;
}

static sl_status look(sl_backend *backend, sl_memory *memory, int ordinal, sl_precision precision,
                      sl_error *error) {
    cudaDeviceProp card = {};
    SL_TRY(outline(backend, &card, ordinal, precision, error));
    Usage usage = usage_of(find_in_nvml(id_of(ordinal, card)));
    *memory = {usage.total ? (int64_t)card.totalGlobalMem : 0, usage.free, 0, 0};
    if (!has_context(ordinal))
        backend->traits.runtime_bytes += least_context_bytes(card);
    return SL_OK;
}

/* The libraries load their kernels on first use, so memory is measured only after the trial. */
static sl_status start(sl_backend *backend, const cudaDeviceProp &card, Opening opening,
                       sl_cuda_trial *trial, sl_error *error) {
    Device &device = device_of(backend);
    opening.started = card_memory(device);
    if (check(device, cudaStreamCreateWithFlags(&device.stream, cudaStreamNonBlocking),
              "start CUDA") &&
        open_ring(device) && start_blas(device))
        probe(backend);
    SL_TRY(report_opening(device, card, error));
    SL_TRY(trial(backend, error));
    SL_TRY(measure_runtime(device, card, opening, error));
    device.meter.peak = 0;
    backend->traits.runtime_bytes += device.meter.runtime;
    return SL_OK;
}

static sl_status open_card(sl_backend *backend, int ordinal, sl_precision precision, bool alone,
                           sl_cuda_trial *trial, sl_error *error) {
    cudaDeviceProp card = {};
    SL_TRY(outline(backend, &card, ordinal, precision, error));
    Device unopened = {};
    unopened.ordinal = ordinal;
    unopened.alone = alone;
    unopened.meter.card = find_in_nvml(id_of(ordinal, card));
    Opening opening = {has_context(ordinal), usage_of(unopened.meter.card), {}};
    if (!check(unopened, cudaSetDevice(ordinal), "start CUDA"))
        return report_opening(unopened, card, error);

    Device *device = new (std::nothrow) Device{unopened};
    if (!device)
        return fail(SL_ERROR, error, "out of memory");
    backend->context = device;
    backend->ops = &operations;
    sl_status status = start(backend, card, opening, trial, error);
    device->ends_context = alone && !opening.had_context;
    if (status != SL_OK) {
        operations.close(backend);
        *backend = {};
    }
    return status;
}

} // namespace spanlink

const sl_cuda_plugin *spanlink_cuda_plugin(void) {
    static const sl_cuda_plugin plugin = {
        SL_CUDA_INTERFACE,   spanlink::count_cards, spanlink::look,
        spanlink::open_card, spanlink::identify,    {spanlink::follow, spanlink::is_busy}};
    return &plugin;
}
