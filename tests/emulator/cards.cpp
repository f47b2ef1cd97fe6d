/* The driver, the cards and their errors. Settings are read anew for every query. */
#include "tests/emulator/internal.cuh"

#include <stdarg.h>
#include <stdio.h>

#include <algorithm>
#include <map>
#include <string>

namespace emulator {

Counts &counts = *new Counts{}; /* which outlasts the destructors */
std::recursive_mutex entry;
cudaError_t fault;

namespace {

constexpr int64_t CONTEXT_BYTES = 128 * MIB, EAGER_BYTES = 700 * MIB;
constexpr int OLDEST_CAPABILITY = CUDART_VERSION >= 13000 ? 75 : 60;

struct Card {
    int capability;
    int64_t bytes;
};

thread_local int current;
thread_local cudaError_t last_error;

struct Context {
    int64_t bytes;
    std::set<Module> modules;
};

std::map<int, Context> contexts;

bool driver_is(const char *state) {
    return setting_is("DRIVER", state);
}

bool counts_down(const char *name) {
    if (!setting(name))
        return false;
    std::string variable = std::string("SPANLINK_EMULATOR_") + name;
    int calls = atoi(setting(name));
    if (calls > 1)
        setenv(variable.c_str(), std::to_string(calls - 1).c_str(), 1);
    else
        unsetenv(variable.c_str());
    return calls <= 1;
}

std::vector<Card> cards() {
    const char *text = setting("CARDS") ? setting("CARDS") : "8.0:16384";
    std::vector<Card> found;
    for (int major, minor, mebibytes, length; *text; text += length + (text[length] == ',')) {
        if (sscanf(text, "%d.%d:%d%n", &major, &minor, &mebibytes, &length) != 3)
            complain("cards are given as CAPABILITY:MIB,..., not as %s", text), abort();
        found.push_back({10 * major + minor, mebibytes * MIB});
    }
    return found;
}

/* The real runtime gives one status for a missing driver and an old one. */
cudaError_t find_card(int card) {
    loads_lazily(); /* which the first call settles */
    if (driver_is("missing") || driver_is("old"))
        return returned(cudaErrorInsufficientDriver);
    if (cards().empty())
        return returned(cudaErrorNoDevice);
    return size_t(card) < cards().size() ? cudaSuccess : returned(cudaErrorInvalidDevice);
}

} // namespace

[[gnu::destructor]] void write_counts() {
    FILE *file = setting("COUNTS") ? fopen(setting("COUNTS"), "w") : nullptr;
    if (!file)
        return;
#define FIELD(name) fprintf(file, "\"" #name "\": %jd, ", counts.name)
    fputc('{', file);
    FIELD(launches), FIELD(products), FIELD(synchronisations);
    FIELD(unaligned_products), FIELD(large_unaligned_products);
    FIELD(uploads), FIELD(allocations), FIELD(contexts), FIELD(looks), FIELD(peak_bytes);
    FIELD(sums), FIELD(overlapped_sums);
    fprintf(file, "\"kernels\": %zu}\n", counts.kernels.size());
    fclose(file);
}

const char *setting(const char *name) {
    char variable[64];
    snprintf(variable, sizeof variable, "SPANLINK_EMULATOR_%s", name);
    return getenv(variable);
}

bool setting_is(const char *name, const char *value) {
    return setting(name) && !strcmp(setting(name), value);
}

int card_count() {
    return int(cards().size());
}

int current_card() {
    return current;
}

int capability(int card) {
    return cards().at(card).capability;
}

bool has_code_for(int card) {
    return capability(card) >= OLDEST_CAPABILITY;
}

bool has_context(int card) {
    return contexts.count(card);
}

bool loads_lazily() {
    static const char *const asked = getenv("CUDA_MODULE_LOADING");
    static const bool lazy = asked ? strcmp(asked, "EAGER") != 0 : !driver_is("eager");
    return lazy;
}

cudaUUID_t uuid_of(int card, bool of_instance) {
    cudaUUID_t uuid;
    for (int i = 0; i < 16; i++)
        uuid.bytes[i] = char(0x11 * i);
    int number = card + (setting("FIRST_CARD") ? atoi(setting("FIRST_CARD")) : 0);
    uuid.bytes[0] = char(!setting("MIG") ? number : of_instance ? 0x80 + number : 0);
    return uuid;
}

int64_t total_bytes(int card) {
    return cards().at(card).bytes;
}

int64_t taken_by_others(int card) {
    FILE *file = setting("TAKEN") ? fopen(setting("TAKEN"), "r") : nullptr;
    int mebibytes = 0;
    for (int number = 0; file && number <= card; number++)
        if (fscanf(file, "%d", &mebibytes) != 1)
            mebibytes = 0;
    if (file)
        fclose(file);
    if (setting("RIVAL") && has_context(card))
        mebibytes += atoi(setting("RIVAL"));
    return mebibytes * MIB;
}

int64_t held_bytes(int card) {
    return allocated_bytes(card) + (has_context(card) ? contexts[card].bytes : 0);
}

int64_t free_bytes(int card) {
    return std::max<int64_t>(cards().at(card).bytes - held_bytes(card) - taken_by_others(card), 0);
}

bool load_module(Module module) {
    Context &context = contexts.at(current);
    int mebibytes[3] = {};
    if (setting("BLAS"))
        sscanf(setting("BLAS"), "%d,%d,%d", &mebibytes[0], &mebibytes[1], &mebibytes[2]);
    if (context.modules.count(module))
        return true;
    if (mebibytes[module] * MIB > free_bytes(current))
        return false;
    context.modules.insert(module);
    context.bytes += mebibytes[module] * MIB;
    counts.peak_bytes = std::max(counts.peak_bytes, held_bytes(current));
    return true;
}

bool must_fail() {
    return counts_down("FAIL");
}

bool must_skip() {
    return counts_down("SKIP");
}

cudaError_t returned(cudaError_t status) {
    if (status)
        last_error = status;
    return status;
}

cudaError_t enter() {
    if (must_fail())
        return returned(cudaErrorUnknown);
    if (contexts.count(current))
        return returned(fault);
    if (cudaError_t status = find_card(current))
        return status;
    int64_t bytes = CONTEXT_BYTES + (loads_lazily() ? 0 : EAGER_BYTES);
    counts.contexts++; /* even one that fails has taken what memory there was */
    if (free_bytes(current) < bytes)
        return returned(cudaErrorMemoryAllocation);
    contexts[current] = {bytes, {}};
    return cudaSuccess;
}

void complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("emulator: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

} // namespace emulator

using namespace emulator;

cudaError_t cudaDriverGetVersion(int *version) {
    *version = driver_is("missing") ? 0 : driver_is("old") ? 11040 : CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    cudaError_t status = find_card(0);
    *count = status ? 0 : int(cards().size());
    return status;
}

cudaError_t cudaGetDevice(int *card) {
    *card = current;
    return find_card(current);
}

cudaError_t cudaSetDevice(int card) {
    Lock lock(entry);
    if (cudaError_t status = find_card(card))
        return status;
    current = card;
    return enter();
}

cudaError_t cudaDeviceReset() {
    Lock lock(entry);
    synchronize_all();
    release_all_on(current);
    contexts.erase(current);
    fault = last_error = cudaSuccess;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int card) {
    if (cudaError_t status = must_fail() ? returned(cudaErrorUnknown) : find_card(card))
        return status;
    *properties = {};
    snprintf(properties->name, sizeof properties->name, "%s",
             setting("NAME") ? setting("NAME") : "Emulated card");
    properties->uuid = uuid_of(card, false);
    properties->major = capability(card) / 10;
    properties->minor = capability(card) % 10;
    properties->totalGlobalMem = size_t(cards()[card].bytes);
    properties->multiProcessorCount = 2; /* few, so that loops over a capped grid go round */
    properties->warpSize = warpSize;
    properties->maxThreadsPerBlock = properties->maxThreadsPerMultiProcessor = 1024;
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *) {
    EMULATOR_ENTER();
    *attributes = {};
    return has_code_for(current) ? cudaSuccess : returned(cudaErrorNoKernelImageForDevice);
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total) {
    EMULATOR_ENTER();
    *free = size_t(free_bytes(current));
    *total = size_t(cards().at(current).bytes);
    return cudaSuccess;
}

cudaError_t cudaGetLastError() {
    cudaError_t status = fault ? fault : last_error;
    last_error = cudaSuccess;
    return status;
}

#define STATUSES(X)                                                         \
    X(cudaSuccess, "no error")                                              \
    X(cudaErrorInvalidValue, "invalid argument")                            \
    X(cudaErrorMemoryAllocation, "out of memory")                           \
    X(cudaErrorInvalidConfiguration, "invalid configuration argument")      \
    X(cudaErrorInvalidPitchValue, "invalid pitch argument")                 \
    X(cudaErrorInsufficientDriver, "the driver is too old for the runtime") \
    X(cudaErrorNoDevice, "no device")                                       \
    X(cudaErrorInvalidDevice, "invalid device ordinal")                     \
    X(cudaErrorNoKernelImageForDevice, "no kernel image for the device")    \
    X(cudaErrorInvalidResourceHandle, "invalid resource handle")            \
    X(cudaErrorIllegalAddress, "illegal memory access")                     \
    X(cudaErrorMisalignedAddress, "misaligned address")                     \
    X(cudaErrorLaunchFailure, "launch failure")

const char *cudaGetErrorName(cudaError_t status) {
#define NAME(known, text) status == known ? #known:
    return STATUSES(NAME) "an unknown status";
}

const char *cudaGetErrorString(cudaError_t status) {
#define TEXT(known, text) status == known ? text:
    return STATUSES(TEXT) "an unknown status";
}
