/* A double of NCCL. It enforces the manual's rules on cards, streams and buffers, takes device
 * memory for each new size of sum, and reaches the other ranks through a mapped file.
 *
 * Its communicators do not block: a call goes on until it is asked after and, if it links cards,
 * until the ranks have all made it. A sum reads its input as early as it may, and writes its output
 * as late. If the input has changed by then, some other work has raced with it. */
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
#include <cstddef>
#include <cstring>

extern "C" {
#include "kernels/mpi/nccl.h"
}

namespace {

using namespace emulator;

constexpr size_t MOST_RANKS = 4, WINDOW = 1 << 12;

struct Board {
    std::atomic<int64_t> arrivals, calls[MOST_RANKS];
    size_t counts[MOST_RANKS];
    float values[MOST_RANKS][WINDOW];
};

struct Sum {
    const float *in;
    float *out;
    std::vector<float> read;
    int64_t products_before;
    size_t turn = 0;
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
              int(SL_NCCL_FLOAT32) == ncclFloat32 && int(SL_NCCL_IN_PROGRESS) == ncclInProgress);
static_assert(offsetof(sl_nccl_config, magic) == offsetof(ncclConfig_t, magic) &&
              offsetof(sl_nccl_config, version) == offsetof(ncclConfig_t, version) &&
              offsetof(sl_nccl_config, blocking) == offsetof(ncclConfig_t, blocking));

bool trouble_is(const char *kind) {
    return setting_is("NCCL", kind);
}

} // namespace

struct ncclComm {
    int rank, size, card;
    Board *board;
    int64_t collectives = 0;
    std::set<size_t> sizes = {};
    std::deque<Sum> sums = {};
    std::vector<void *> buffers = {};
    cudaStream_t stuck = nullptr, summing = nullptr;
    ncclResult_t state = ncclSuccess;
    std::function<ncclResult_t()> rest = {}; /* of the call in progress */

    /* A rank that fails here leaves the others waiting. */
    ncclResult_t start(const char *trouble, bool links, std::function<ncclResult_t()> work) {
        board->calls[rank] += links && !trouble_is(trouble);
        rest = trouble_is(trouble) ? nullptr : std::move(work);
        return state = ncclInProgress;
    }

    ncclResult_t go_on() {
        auto has_called = [&](int64_t calls) { return calls >= board->calls[rank]; };
        if (state == ncclInProgress && !rest)
            state = ncclSystemError;
        if (state == ncclInProgress && std::all_of(board->calls, board->calls + size, has_called))
            state = rest();
        return state;
    }

    void arrive() {
        collectives++;
        board->arrivals++;
    }

    bool all_have_arrived() const {
        return board->arrivals >= collectives * size;
    }

    bool take(size_t bytes) {
        return cudaMalloc(&buffers.emplace_back(), bytes) == cudaSuccess;
    }

    /* A window takes two turns: one to show this rank's values, and one to add up all. */
    bool go_on_with(Sum &sum) {
        size_t count = sum.read.size(), &turn = sum.turn;
        for (; all_have_arrived() && turn / 2 * WINDOW < count; turn++, arrive()) {
            size_t first = turn / 2 * WINDOW, length = std::min(WINDOW, count - first);
            if (turn % 2 == 0) {
                if (memcmp(sum.in + first, &sum.read[first], 4 * length) != 0)
                    complain("a sum's input was written while it was being summed"), abort();
                std::copy_n(sum.in + first, length, board->values[rank]);
                board->counts[rank] = count;
                continue;
            }
            std::fill_n(sum.out + first, length, 0.0f);
            for (int other = 0; other < size; other++) {
                if (board->counts[other] != count)
                    complain("the ranks' sums differ in size"), abort();
                for (size_t i = 0; i < length; i++)
                    sum.out[first + i] += board->values[other][i];
            }
        }
        return turn / 2 * WINDOW >= count;
    }

    bool go_on_summing() {
        for (; !sums.empty() && go_on_with(sums.front()); sums.pop_front())
            counts.overlapped_sums += counts.products > sums.front().products_before;
        if (sums.empty())
            summing = nullptr;
        return sums.empty();
    }

    void queue_sum(const float *in, float *out, size_t count, cudaStream_t stream,
                   int64_t products) {
        enqueue_joint(summing = stream, [this] { return go_on_summing(); });
        set_device_memory_mapped(true);
        sums.push_back({in, out, {in, in + count}, products});
        set_device_memory_mapped(false);
        counts.sums++;
    }
};

ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
    if (trouble_is("offline"))
        return ncclSystemError;
    snprintf(id->internal, sizeof id->internal, "%s/nccl-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    int file = mkstemp(id->internal);
    bool made = file >= 0 && ftruncate(file, sizeof(Board)) == 0 && close(file) == 0;
    return made ? ncclSuccess : ncclSystemError;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int size, ncclUniqueId id, int rank,
                                    ncclConfig_t *config) {
    const ncclConfig_t usual = NCCL_CONFIG_INITIALIZER;
    if (size > int(MOST_RANKS) || rank < 0 || rank >= size || config->magic != usual.magic ||
        config->version < NCCL_VERSION(2, 14, 0) || config->blocking != 0)
        return ncclInvalidArgument;
    if (setting("MIG"))
        return ncclInvalidUsage;
    int file = open(id.internal, O_RDWR);
    void *board = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (board == MAP_FAILED)
        return ncclSystemError;
    ncclComm *made = *comm = new ncclComm{rank, size, current_card(), static_cast<Board *>(board)};
    return made->start("unreachable", true, [=] {
        unlink(id.internal);
        return made->take(300 * MIB) ? ncclSuccess : ncclUnhandledCudaError;
    });
}

ncclResult_t ncclAllReduce(const void *in, void *out, size_t count, ncclDataType_t type,
                           ncclRedOp_t operation, ncclComm_t comm, cudaStream_t stream) {
    Lock lock(entry);
    if (current_card() != comm->card || !stream || !is_stream(stream) || type != ncclFloat32 ||
        operation != ncclSum || !on_card(comm->card, in, 4 * count) ||
        !on_card(comm->card, out, 4 * count))
        return ncclInvalidArgument;
    if (comm->state != ncclSuccess)
        return complain("NCCL was called before its last call had ended"), ncclInvalidArgument;
    bool links = comm->sizes.insert(count).second;
    if (links && !comm->take(250 * MIB))
        return ncclUnhandledCudaError;
    if (trouble_is("lost") && comm->collectives > 200) { /* a few steps into the run */
        (comm->stuck = stream)->stuck = true;
        return ncclSuccess;
    }
    if (trouble_is("faulty") && counts.sums == 3) /* the second of the run, after two trials */
        fault = cudaErrorIllegalAddress;
    if (fault)
        return ncclUnhandledCudaError;
    return comm->start("unlinked", links, [=, products = counts.products] {
        comm->queue_sum((const float *)in, (float *)out, count, stream, products);
        return ncclSuccess;
    });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *result) {
    Lock lock(entry);
    *result = comm->stuck ? ncclRemoteError : comm->go_on();
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    if (comm->stuck)
        comm->stuck->stuck = false;
    if (comm->summing)
        comm->summing->joint_work = nullptr;
    for (void *buffer : comm->buffers)
        cudaFree(buffer);
    munmap(comm->board, sizeof(Board));
    delete comm;
    return ncclSuccess;
}

/* The ranks of a host must all call it. */
ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    if (comm->state != ncclSuccess || !has_context(comm->card))
        complain("NCCL cannot destroy a communicator that has failed, or lost its context"),
            abort();
    while (!comm->all_have_arrived())
        usleep(100);
    for (comm->arrive(); !comm->all_have_arrived();)
        usleep(100);
    return ncclCommAbort(comm);
}

const char *ncclGetErrorString(ncclResult_t result) {
    if (result == ncclRemoteError)
        return "remote process exited or there was a network error";
    if (result == ncclInvalidUsage)
        return "invalid usage";
    return result == ncclSystemError ? "unhandled system error" : "invalid argument";
}

#endif
