/* What the CPU's threads must be like during a step, and giving them back as they were. */
#include <ctype.h>
#include <dnnl.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/signals.h"
#include "base/system.h"
#include "kernels/cpu/cpu.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

/* Subnormal numbers, which decayed moments and tiny gradients become, slow a processor down a
 * hundredfold. During a step they count as zero. It also rounds to nearest, which int8 relies on,
 * and never traps. */
#if defined(__x86_64__)
static const uint64_t step_mode = 0x9fc0;

static uint64_t float_mode(void) {
    return _mm_getcsr();
}

static void set_float_mode(uint64_t mode) {
    _mm_setcsr((unsigned)mode);
}
#elif defined(__aarch64__)
static const uint64_t step_mode = 1 << 24;

static uint64_t float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void set_float_mode(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}
#else
static const uint64_t step_mode = 0;

static uint64_t float_mode(void) {
    return 0;
}

static void set_float_mode(uint64_t mode) {
    (void)mode;
}
#endif

/* OpenMP keeps workers for each thread that asks for them. This many it has for this one. */
static _Thread_local int workers_started;

/* A worker's. OMP_STACKSIZE counts in K unless it names a unit. */
static int64_t stack_bytes(void) {
    const char *asked = getenv("OMP_STACKSIZE");
    char *unit;
    int64_t number = asked ? strtoll(asked, &unit, 10) : 0;
    if (number > 0 && number <= INT32_MAX) {
        int letter = toupper((unsigned char)unit[strspn(unit, " ")]);
        return sl_min(number << (letter == 'B'   ? 0
                                 : letter == 'M' ? 20
                                 : letter == 'G' ? 30
                                                 : 10),
                      (int64_t)1 << 40);
    }
    size_t stack = 0;
    pthread_attr_t defaults;
    if (pthread_getattr_default_np(&defaults) == 0) {
        pthread_attr_getstacksize(&defaults, &stack);
        pthread_attr_destroy(&defaults);
    }
    return (int64_t)stack;
}

/* OpenMP ends the process if it cannot start a worker. */
static bool has_room_for_workers(int workers) {
    if (workers <= workers_started)
        return true;
    sl_share_heap_if_limited();
    if (!sl_can_allocate((workers - workers_started) * stack_bytes() + SL_ONEDNN_CODE_BYTES))
        return false;
    workers_started = workers;
    return true;
}

/* oneDNN's generated products point the stack into the heap (uxlfoundation/oneDNN#4845), where a
 * signal's handler would overwrite other data. So every thread of a step blocks signals, and a
 * worker that OpenMP starts later inherits that from the calling thread. */
void sl_cpu_begin(sl_backend *backend) {
    sl_cpu *cpu = backend->context;
    cpu->failed = has_room_for_workers(backend->traits.threads - 1) ? 0 : dnnl_out_of_memory;
    cpu->callers_threads = omp_get_max_threads();
    cpu->callers_dynamic = omp_get_dynamic();
    omp_set_num_threads(cpu->failed ? 1 : backend->traits.threads);
    omp_set_dynamic(false); /* or a later region could have workers that this one lacks */
#pragma omp parallel
    {
        sl_cpu_thread *before = &cpu->threads[omp_get_thread_num()];
        sl_signals_block(&before->signals);
        before->float_mode = float_mode();
        set_float_mode(step_mode);
    }
    backend->callers_signals = &cpu->threads[0].signals;
}

sl_status sl_cpu_finish(sl_backend *backend, sl_error *error) {
    sl_cpu *cpu = backend->context;
    backend->callers_signals = NULL;
#pragma omp parallel
    {
        const sl_cpu_thread *before = &cpu->threads[omp_get_thread_num()];
        set_float_mode(before->float_mode);
        sl_signals_restore(&before->signals);
    }
    omp_set_num_threads(cpu->callers_threads);
    omp_set_dynamic(cpu->callers_dynamic);
    if (cpu->failed == dnnl_out_of_memory)
        return sl_fail(error, "out of memory for threads and matrix products; give fewer --threads "
                              "or a lower --budget, or raise ulimit -v if that is set");
    if (cpu->failed)
        return sl_fail(error, "a matrix product failed with oneDNN status %d", cpu->failed);
    return SL_OK;
}

void sl_cpu_end_workers(void) {
    omp_pause_resource_all(omp_pause_soft);
    workers_started = 0;
}
