/* A double of NCCL. It enforces the manual's rules on cards, streams and buffers, takes device
 * memory for each new size of sum, and reaches the other ranks through a mapped file. */
#include "tests/emulator/internal.cuh"

#if __has_include(<nccl.h>)
#pragma GCC visibility push(default)
#include <nccl.h>
#pragma GCC visibility pop

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <set>

extern "C" {
#include "kernels/mpi/nccl.h"
}

namespace {

using namespace emulator;

constexpr size_t MOST_RANKS = 4, WINDOW = 1 << 12, MIB = 1 << 20;

struct Board {
    std::atomic<int64_t> arrivals;
    float values[MOST_RANKS][WINDOW];
};

template <typename Result, typename... Arguments>
constexpr uint64_t shape_of(Result (*)(Arguments...)) {
    uint64_t sizes = sizeof(Result);
    ((sizes = sizes << 8 | sizeof(Arguments)), ...);
    return sizes;
}

#define SAME_SHAPE(name) \
    static_assert(shape_of(decltype(&nccl##name){}) == shape_of(decltype(sl_nccl_library::name){}));
SL_NCCL_NAMES(SAME_SHAPE)
static_assert(int(SL_NCCL_SUCCESS) == ncclSuccess && int(SL_NCCL_SUM) == ncclSum &&
              int(SL_NCCL_FLOAT32) == ncclFloat32);

bool trouble_is(const char *kind) {
    return setting("NCCL") && !strcmp(setting("NCCL"), kind);
}

} // namespace

struct ncclComm {
    int rank, size, card;
    Board *board;
    int64_t meetings = 0;
    std::set<size_t> counts = {};
    std::vector<void *> buffers = {};
    cudaStream_t stuck = nullptr;

    void meet() {
        meetings++;
        for (board->arrivals++; board->arrivals < meetings * size;)
            usleep(100);
    }

    bool take(size_t bytes) {
        return cudaMalloc(&buffers.emplace_back(), bytes) == cudaSuccess;
    }

    void sum(const float *in, float *out, size_t count) {
        for (size_t first = 0; first < count; first += WINDOW) {
            size_t length = std::min(WINDOW, count - first);
            std::copy_n(in + first, length, board->values[rank]);
            meet();
            std::fill_n(out + first, length, 0.0f);
            for (int other = 0; other < size; other++)
                for (size_t i = 0; i < length; i++)
                    out[first + i] += board->values[other][i];
            meet();
        }
    }
};

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    snprintf(id->internal, sizeof id->internal, "%s/nccl-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    int file = mkstemp(id->internal);
    bool made = file >= 0 && ftruncate(file, sizeof(Board)) == 0 && close(file) == 0;
    return made ? ncclSuccess : ncclSystemError;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank) {
    if (size > int(MOST_RANKS) || rank < 0 || rank >= size)
        return ncclInvalidArgument;
    int file = open(id.internal, O_RDWR);
    void *board = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (board == MAP_FAILED || trouble_is("unreachable"))
        return ncclSystemError;
    *comm = new ncclComm{rank, size, current_card(), static_cast<Board *>(board)};
    (*comm)->meet();
    unlink(id.internal);
    return (*comm)->take(300 * MIB) ? ncclSuccess : ncclUnhandledCudaError;
}

ncclResult_t ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t comm, cudaStream_t stream) {
    Lock lock(entry);
    if (current_card() != comm->card || !stream || !is_stream(stream) || type != ncclFloat32 ||
        operation != ncclSum || !on_card(comm->card, in, 4 * count) ||
        !on_card(comm->card, out, 4 * count))
        return ncclInvalidArgument;
    if (comm->counts.insert(count).second && !comm->take(250 * MIB))
        return ncclUnhandledCudaError;
    if (trouble_is("lost") && comm->meetings > 200) { /* a few steps into the run */
        (comm->stuck = stream)->stuck = true;
        return ncclSuccess;
    }
    enqueue(stream, [=] { comm->sum((const float *)in, (float *)out, count); });
    return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *result) {
    *result = comm->stuck ? ncclRemoteError : ncclSuccess;
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    if (comm->stuck)
        comm->stuck->stuck = false;
    for (void *buffer : comm->buffers)
        cudaFree(buffer);
    munmap(comm->board, sizeof(Board));
    delete comm;
    return ncclSuccess;
}

/* The ranks of a host must all call it. */
ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    comm->meet();
    return ncclCommAbort(comm);
}

const char *ncclGetErrorString(ncclResult_t result) {
    if (result == ncclRemoteError)
        return "remote process exited or there was a network error";
    return result == ncclSystemError ? "unhandled system error" : "invalid argument";
}

#endif
