/* Streams and events. Work runs as late as CUDA allows, so that a missing synchronisation shows. */
#include "tests/emulator/internal.cuh"

#include <unistd.h>

#include <list>

struct CUevent_st {
    cudaStream_t stream;
    int64_t position; /* 0 if never recorded */
};

namespace emulator {
namespace {

/* A driver's queue is about this long; when it is full, a launch waits. */
constexpr size_t QUEUE_LENGTH = 1024;

CUstream_st default_stream = {-1, true, {}};
std::list<CUstream_st> streams;

CUstream_st &stream_of(cudaStream_t stream) {
    return stream ? *stream : default_stream;
}

int64_t end_of(const CUstream_st &stream) {
    return stream.done + int64_t(stream.work.size());
}

void run_up_to(CUstream_st &stream, int64_t position) {
    if (stream.done >= position)
        return;
    set_device_memory_mapped(true);
    for (; stream.done < position; stream.done++, stream.work.pop_front())
        if (!fault)
            stream.work.front()();
    set_device_memory_mapped(false);
}

/* Whether all its work has ended. */
bool advance(CUstream_st &stream) {
    run_up_to(stream, end_of(stream));
    if (!stream.joint_work)
        return true;
    set_device_memory_mapped(true);
    if (stream.joint_work())
        stream.joint_work = nullptr;
    set_device_memory_mapped(false);
    return !stream.joint_work;
}

void drain(CUstream_st &stream) {
    if (stream.stuck)
        complain("the program waits for a stream that will never finish"), abort();
    while (!advance(stream))
        usleep(100);
}

/* The default stream and the blocking ones wait for each other. */
void drain_predecessors(cudaStream_t stream) {
    if (stream && stream->blocking)
        drain(default_stream);
    for (CUstream_st &other : streams)
        if (!stream && other.blocking)
            drain(other);
}

} // namespace

bool is_stream(cudaStream_t stream) {
    for (const CUstream_st &known : streams)
        if (&known == stream && known.card == current_card())
            return true;
    if (stream)
        complain("the stream is not one of the current card, %d", current_card());
    return !stream;
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
    drain_predecessors(stream);
    if (stream_of(stream).work.size() == QUEUE_LENGTH || stream_of(stream).joint_work)
        drain(stream_of(stream));
    stream_of(stream).work.push_back(std::move(work));
}

void enqueue_joint(cudaStream_t stream, std::function<bool()> work) {
    drain_predecessors(stream);
    run_up_to(stream_of(stream), end_of(stream_of(stream)));
    stream_of(stream).joint_work = std::move(work);
}

cudaError_t synchronize(cudaStream_t stream) {
    counts.synchronisations++;
    drain_predecessors(stream);
    drain(stream_of(stream));
    return returned(fault);
}

cudaError_t synchronize_all() {
    for (CUstream_st &stream : streams)
        drain(stream);
    return synchronize(nullptr);
}

} // namespace emulator

using namespace emulator;

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    EMULATOR_ENTER();
    *stream =
        &streams.emplace_back(CUstream_st{current_card(), !(flags & cudaStreamNonBlocking), {}});
    return cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *lowest, int *highest) {
    EMULATOR_ENTER();
    *lowest = 0, *highest = -5;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int) {
    return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    Lock lock(entry);
    if (!stream || !is_stream(stream))
        return returned(cudaErrorInvalidResourceHandle);
    drain(*stream);
    streams.remove_if([=](const CUstream_st &known) { return &known == stream; });
    return returned(fault);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    Lock lock(entry);
    cudaError_t entered = enter(); /* even a wait that fails leaves no work to run later */
    if (!is_stream(stream))
        return returned(cudaErrorInvalidResourceHandle);
    cudaError_t waited = synchronize(stream);
    return entered ? entered : waited;
}

/* Work ends only after a query has found it unfinished. */
cudaError_t cudaStreamQuery(cudaStream_t stream) {
    EMULATOR_ENTER();
    if (!is_stream(stream))
        return returned(cudaErrorInvalidResourceHandle);
    CUstream_st &asked = stream_of(stream);
    asked.queried = !asked.queried && (!asked.work.empty() || asked.joint_work);
    return asked.stuck || asked.queried || !advance(asked) ? cudaErrorNotReady
                                                           : synchronize(stream);
}

cudaError_t cudaDeviceSynchronize() {
    Lock lock(entry);
    return synchronize_all();
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
    EMULATOR_ENTER();
    *event = new CUevent_st{};
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    EMULATOR_ENTER();
    if (!event || !is_stream(stream))
        return returned(cudaErrorInvalidResourceHandle);
    *event = {stream, end_of(stream_of(stream))};
    return cudaSuccess;
}

/* The work before the event runs at once, and none after it, so that the waiting stream finds as
 * little done as CUDA allows. */
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    EMULATOR_ENTER();
    if (!event || !is_stream(stream))
        return returned(cudaErrorInvalidResourceHandle);
    run_up_to(stream_of(event->stream), event->position);
    return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    EMULATOR_ENTER();
    counts.synchronisations += stream_of(event->stream).done < event->position;
    run_up_to(stream_of(event->stream), event->position);
    return returned(fault);
}
