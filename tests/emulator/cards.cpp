/* The driver, the cards and their errors. Settings are read anew for every query. */
#include "tests/emulator/internal.cuh"

#include <stdarg.h>
#include <stdio.h>

#include <algorithm>
#include <set>
#include <string>

namespace emulator {

Counts counts;
std::recursive_mutex entry;
cudaError_t fault;

namespace {

constexpr int64_t MIB = 1 << 20, CONTEXT_BYTES = 128 * MIB;
constexpr int OLDEST_CAPABILITY = CUDART_VERSION >= 13000 ? 75 : 60;

struct Card {
    int capability;
    int64_t bytes;
};

thread_local int current;
thread_local cudaError_t last_error;
std::set<int> contexts;

bool driver_is(const char *state) {
    return setting("DRIVER") && !strcmp(setting("DRIVER"), state);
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

int64_t taken_by_others(int card) {
    FILE *file = setting("TAKEN") ? fopen(setting("TAKEN"), "r") : nullptr;
    int mebibytes = 0;
    for (int number = 0; file && number <= card; number++)
        if (fscanf(file, "%d", &mebibytes) != 1)
            mebibytes = 0;
    if (file)
        fclose(file);
    return mebibytes * MIB;
}

/* The real runtime gives one status for a missing driver and an old one. */
cudaError_t find_card(int card) {
    if (driver_is("missing") || driver_is("old"))
        return returned(cudaErrorInsufficientDriver);
    if (cards().empty())
        return returned(cudaErrorNoDevice);
    return size_t(card) < cards().size() ? cudaSuccess : returned(cudaErrorInvalidDevice);
}

[[gnu::destructor]] void write_counts() {
    FILE *file = setting("COUNTS") ? fopen(setting("COUNTS"), "w") : nullptr;
    if (!file)
        return;
    fprintf(
        file,
        "{\"launches\": %jd, \"products\": %jd, \"unaligned_products\": %jd, "
        "\"synchronisations\": %jd, \"uploads\": %jd, \"allocations\": %jd, \"peak_bytes\": %jd}\n",
        counts.launches, counts.products, counts.unaligned_products, counts.synchronisations,
        counts.uploads, counts.allocations, counts.peak_bytes);
    fclose(file);
}

} // namespace

const char *setting(const char *name) {
    char variable[64];
    snprintf(variable, sizeof variable, "SPANLINK_EMULATOR_%s", name);
    return getenv(variable);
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

int64_t held_bytes(int card) {
    return allocated_bytes(card) + int64_t(contexts.count(card)) * CONTEXT_BYTES;
}

int64_t free_bytes(int card) {
    return std::max<int64_t>(cards().at(card).bytes - held_bytes(card) - taken_by_others(card), 0);
}

bool must_fail() {
    if (!setting("FAIL"))
        return false;
    int calls = atoi(setting("FAIL"));
    if (calls > 1)
        setenv("SPANLINK_EMULATOR_FAIL", std::to_string(calls - 1).c_str(), 1);
    else
        unsetenv("SPANLINK_EMULATOR_FAIL");
    return calls <= 1;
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
    if (free_bytes(current) < CONTEXT_BYTES)
        return returned(cudaErrorMemoryAllocation);
    contexts.insert(current);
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
    strcpy(properties->name, "Emulated card");
    properties->uuid.bytes[0] =
        char(card + (setting("FIRST_CARD") ? atoi(setting("FIRST_CARD")) : 0));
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
