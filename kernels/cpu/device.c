/* The CPU as a device: its memory and its traits. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/array.h"
#include "base/system.h"
#include "base/text.h"
#include "kernels/cpu/cpu.h"

/* What oneDNN allocates and touches for packing: see docs/memory.md. */
enum { RUNTIME_BYTES = 52 << 20, RUNTIME_BYTES_A_THREAD = 11 << 20 };

static sl_status allocate(sl_backend *backend, void **block, int64_t bytes, sl_error *error) {
    (void)backend;
    void *mapped =
        mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return sl_fail_as(SL_ERROR_BUDGET, error,
                          "out of memory: the system refused %s; give a lower --budget, or raise "
                          "ulimit -v if that is set",
                          sl_label_bytes(bytes).text);
    madvise(mapped, (size_t)bytes, MADV_HUGEPAGE);
    *block = mapped;
    return SL_OK;
}

static void release(sl_backend *backend, void *block, int64_t bytes) {
    (void)backend;
    munmap(block, (size_t)bytes);
}

static sl_memory memory(sl_backend *backend) {
    (void)backend;
    sl_memory memory = {.free = sl_available_bytes(),
                        .held = sl_resident_bytes(),
                        .peak = sl_peak_resident_bytes()};
    memory.total = memory.free + memory.held;
    return memory;
}

static void close_cpu(sl_backend *backend) {
    free(backend->context);
}

static void upload(sl_backend *backend, sl_tensor out, const void *host) {
    (void)backend;
    for (int64_t r = 0; r < out.rows && out.columns > 0; r++)
        memcpy((char *)out.data + 4 * r * out.stride, (const char *)host + 4 * r * out.columns,
               4 * (size_t)out.columns);
}

static void download(sl_backend *backend, void *host, sl_tensor in) {
    (void)backend;
    for (int64_t r = 0; r < in.rows && in.columns > 0; r++)
        memcpy((char *)host + 4 * r * in.columns, (const char *)in.data + 4 * r * in.stride,
               4 * (size_t)in.columns);
}

static int default_threads(void) {
    return getenv("OMP_NUM_THREADS") ? omp_get_max_threads() : sl_available_cores();
}

sl_status sl_cpu_open(sl_backend *backend, int threads, const char *instruction_set,
                      sl_error *error) {
    if (threads <= 0)
        threads = default_threads();
    sl_cpu *cpu = calloc(1, sizeof *cpu + (size_t)threads * sizeof cpu->threads[0]);
    if (!cpu)
        return sl_out_of_memory(error);
    cpu->ops = (sl_operations){.allocate = allocate,
                               .release = release,
                               .memory = memory,
                               .begin = sl_cpu_begin,
                               .finish = sl_cpu_finish,
                               .close = close_cpu,
                               .upload = upload,
                               .download = download};
    sl_traits traits = {.precision = SL_PRECISION_FP32,
                        .on_host = true,
                        .packs_weights = true,
                        .threads = threads,
                        .runtime_bytes = RUNTIME_BYTES + (int64_t)threads * RUNTIME_BYTES_A_THREAD,
                        .segments_per_batch = sl_min(2 * (int64_t)threads, 16),
                        .span_tile = 4096};
    *backend = (sl_backend){.ops = &cpu->ops, .context = cpu, .traits = traits};
    if (sl_cpu_install(backend, instruction_set))
        return SL_OK;
    free(cpu);
    *backend = (sl_backend){0};
    return sl_fail(error, "this processor lacks the instruction set %s", instruction_set);
}
