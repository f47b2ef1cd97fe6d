/* Copies between the host and the card.
 *
 * A caller may reuse its memory as soon as `upload` returns, but CUDA does not say when an
 * asynchronous copy has read its source. So uploads go through a ring of pinned slots. They fill
 * one slot after another, and wait only for a slot whose last copies have not finished. */
#include "kernels/cuda/device.cuh"

#include <algorithm>
#include <cstring>

namespace spanlink {

constexpr size_t SLOT_BYTES = MIB, ALIGNMENT = 64;

bool open_ring(Device &device) {
    Ring &ring = device.ring;
    void *block = nullptr;
    cudaError_t result = cudaMallocHost(&block, RING_SLOTS * SLOT_BYTES);
    ring.slots = result == cudaSuccess ? static_cast<char *>(block) : nullptr;
    if (!check(device, result, "pin memory for copies") && result == cudaErrorMemoryAllocation)
        device.status =
            fail(SL_ERROR, &device.error,
                 "cuda:%d: out of memory on the host, which refused to pin 4 MiB for copies; "
                 "free some, or raise ulimit -l and ulimit -v",
                 device.ordinal);
    for (cudaEvent_t &event : ring.emptied)
        if (device.status == SL_OK)
            check(device, cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "start CUDA");
    return device.status == SL_OK;
}

void close_ring(Device &device) {
    for (cudaEvent_t event : device.ring.emptied)
        if (event)
            check(device, cudaEventDestroy(event), "destroy an event");
    if (device.ring.slots)
        check(device, cudaFreeHost(device.ring.slots), "free pinned memory");
}

bool wait_for_stream(Device &device) {
    cudaError_t result = cudaStreamSynchronize(device.stream);
    if (result == cudaSuccess)
        device.ring.used = 0;
    return check(device, result, "finish its work");
}

/* Copies at most a slot's bytes into the ring. NULL after a failure. */
static const char *stage(Device &device, const char *host, size_t bytes) {
    Ring &ring = device.ring;
    if (ring.used + bytes > SLOT_BYTES) {
        int next = (ring.slot + 1) % RING_SLOTS;
        if (!check(device, cudaEventRecord(ring.emptied[ring.slot], device.stream),
                   "copy to the card") ||
            !check(device, cudaEventSynchronize(ring.emptied[next]), "copy to the card"))
            return nullptr;
        ring.slot = next;
        ring.used = 0;
    }
    char *place = ring.slots + ring.slot * SLOT_BYTES + ring.used;
    ring.used += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return static_cast<char *>(memcpy(place, host, bytes));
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
    if (device.status != SL_OK)
        return;
    bool up = kind == cudaMemcpyHostToDevice;
    check(device,
          runs.count == 1 ? cudaMemcpyAsync(to, from, runs.bytes, kind, device.stream)
                          : cudaMemcpy2DAsync(to, up ? runs.pitch : runs.bytes, from,
                                              up ? runs.bytes : runs.pitch, runs.bytes, runs.count,
                                              kind, device.stream),
          up ? "copy to the card" : "copy from the card");
}

/* A piece is as many whole runs as a slot holds, or a part of one that is longer than a slot. */
void upload(sl_backend *backend, sl_tensor out, const void *host) {
    Device &device = device_of(backend);
    Runs runs = runs_of(out);
    for (size_t done = 0; done < runs.count * runs.bytes && device.status == SL_OK;) {
        size_t run = done / runs.bytes, within = done % runs.bytes;
        Runs piece = {std::clamp<size_t>(SLOT_BYTES / runs.bytes, 1, runs.count - run),
                      std::min(runs.bytes - within, SLOT_BYTES), runs.pitch};
        size_t bytes = piece.count * piece.bytes;
        transfer(device, static_cast<char *>(out.data) + run * runs.pitch + within,
                 stage(device, static_cast<const char *>(host) + done, bytes), piece,
                 cudaMemcpyHostToDevice);
        done += bytes;
    }
}

/* After a failure the host gets zeros, which are safe to use as indices until `finish`. */
static void download(sl_backend *backend, void *host, sl_tensor in) {
    Device &device = device_of(backend);
    Runs runs = runs_of(in);
    if (runs.count == 0)
        return;
    transfer(device, host, in.data, runs, cudaMemcpyDeviceToHost);
    if (!wait_for_stream(device))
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

void add_transfer_operations(sl_operations &table) {
    table.upload = upload;
    table.download = download;
    table.zero = zero;
}

} // namespace spanlink
