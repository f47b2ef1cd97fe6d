/* What the emulator's parts share. docs/gpu-testing.md says what it checks, and its settings. */
#ifndef SL_TESTS_EMULATOR_INTERNAL_CUH
#define SL_TESTS_EMULATOR_INTERNAL_CUH

#include "tests/emulator/device.cuh"

#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <vector>

struct CUstream_st {
    int card;
    bool blocking; /* ordered with the default stream */
    std::deque<std::function<void()>> work;
    /* Follows that work, and depends on other processes: it goes on as far as it can, and says
     * whether it has ended. */
    std::function<bool()> joint_work = {};
    int64_t done = 0;
    bool stuck = false;   /* on work that will never end */
    bool queried = false; /* and found busy */
};

namespace emulator {

/* Not a number as float32, float16 and bfloat16, and far out of range as an index. */
constexpr uint16_t POISON = 0x7fff;

constexpr int64_t MIB = 1 << 20;

struct Range {
    uintptr_t start = 0;
    size_t size = 0;

    bool holds(uintptr_t address, size_t bytes) const {
        return address - start < size && bytes <= size - (address - start);
    }
};

/* cards.cpp ----------------------------------------------------------------------------------- */

struct Counts {
    int64_t launches, products, synchronisations, uploads, allocations;
    int64_t unaligned_products, large_unaligned_products; /* for tensor cores: see cublas.cpp */
    int64_t sums, overlapped_sums; /* by NCCL; of those, with a product queued before their end */
    int64_t contexts, looks;       /* that were made; at a card's memory, through NVML */
    int64_t peak_bytes;            /* on one card, the context included */
    std::set<const void *> kernels;
};
extern Counts &counts;
void write_counts();

/* Every entry point holds it. */
using Lock = std::lock_guard<std::recursive_mutex>;
extern std::recursive_mutex entry;

/* The value of SPANLINK_EMULATOR_<name>, or NULL. */
const char *setting(const char *name);
bool setting_is(const char *name, const char *value);
int card_count();
int current_card();
int capability(int card); /* 75 for 7.5 */
bool has_code_for(int card);
bool has_context(int card);
bool loads_lazily();
/* The card's own, or else that of the MIG instance that it is. */
cudaUUID_t uuid_of(int card, bool of_instance);
int64_t total_bytes(int card);
int64_t taken_by_others(int card);
int64_t held_bytes(int card);
int64_t free_bytes(int card);

/* The first time in a context, takes the memory that SPANLINK_EMULATOR_BLAS gives it. */
enum Module { BLAS_HANDLE, BLAS_FIRST_KERNELS, BLAS_LATE_KERNELS };
bool load_module(Module module);

/* Counts SPANLINK_EMULATOR_FAIL down, and says whether this is the call that has to fail. */
bool must_fail();
/* Counts SPANLINK_EMULATOR_SKIP down, and says whether this kernel or product does nothing. */
bool must_skip();
/* Notes a failure for cudaGetLastError. */
cudaError_t returned(cudaError_t status);
/* Creates the current card's context if need be. Fails for good after a fault. */
cudaError_t enter();
#define EMULATOR_ENTER()                                  \
    emulator::Lock lock(emulator::entry);                 \
    if (cudaError_t entered = emulator::enter(); entered) \
    return entered

/* Says on standard error what the program did wrong. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The first fault on the device. As on a card, it ends the context: nothing more runs. */
extern cudaError_t fault;

/* memory.cpp ---------------------------------------------------------------------------------- */

struct Allocation : Range {
    int card; /* -1 for pinned host memory */
};
extern std::vector<Allocation> allocations;

/* What an allocation takes from the card, whose pages have 2 MiB. */
inline int64_t in_pages(size_t bytes) {
    return int64_t(bytes + (2 << 20) - 1) >> 21 << 21;
}

const Allocation *allocation_at(const void *address);
bool on_card(int card, const void *address, size_t bytes);
int64_t allocated_bytes(int card);
void release_all_on(int card);
void poison(void *memory, size_t bytes);
/* Device memory is mapped only while a stream's work runs. */
void set_device_memory_mapped(bool mapped);

/* streams.cpp --------------------------------------------------------------------------------- */

bool is_stream(cudaStream_t stream); /* and one of the current card */
void enqueue(cudaStream_t stream, std::function<void()> work);
/* Takes the place of the stream's joint work, so it must go on with that too. */
void enqueue_joint(cudaStream_t stream, std::function<bool()> work);
cudaError_t synchronize(cudaStream_t stream);
cudaError_t synchronize_all();

/* threads.cpp --------------------------------------------------------------------------------- */

/* Who runs now. Threads are ordered by a change of `epoch`, and within a warp of `warp_epoch`. */
struct Actor {
    uint64_t epoch;
    uint32_t warp_epoch;
    int thread;
};

extern Range stacks;
extern Actor actor;
extern uint64_t block_epoch; /* the block's first */

/* Reports a fault of the running thread, and abandons the kernel. */
[[noreturn]] void trap(cudaError_t status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

inline bool in_kernel() {
    return uintptr_t(__builtin_frame_address(0)) - stacks.start < stacks.size;
}

/* accesses.cpp -------------------------------------------------------------------------------- */

void prepare_access_checks(int card, Range arguments);
/* For addr2line: the address's distance from the start of the library. */
size_t code_offset(const void *address);

} // namespace emulator

#endif
