/* A device: its operations, its traits and its arena. */
#ifndef SL_KERNELS_BACKEND_H
#define SL_KERNELS_BACKEND_H

#include <signal.h>

#include "base/log.h"
#include "kernels/arena.h"
#include "kernels/operations.h"
#include "kernels/traits.h"

struct sl_backend {
    const sl_operations *ops;
    void *context; /* the implementation's own */
    sl_traits traits;
    char name[192]; /* "cpu (2 threads, avx2)", "cuda:0 (Tesla T4, fp16)" */

    /* The arena has two regions. What lasts (the workspace, weights, gradients, optimizer state) is
     * allocated once. What a step uses can be allocated anew between steps, for a stream of
     * documents whose longest is not known beforehand. */
    sl_arena lasting, step;
    sl_tensor workspace; /* F32 [1, traits.workspace_bytes / 4]; set before the first `begin` */

    const sl_log *log;         /* whose `should_stop` ends a step early; may be NULL */
    sigset_t *callers_signals; /* while a step blocks the calling thread's signals; else NULL */

    const sl_operations *suspended; /* the real operations, after a step was ended early */
    int64_t multiply_adds;          /* counted by the counting back end */
};

/* `threads` is 0 for all cores. `instruction_set` is NULL for the best that the processor has. */
sl_status sl_cpu_open(sl_backend *backend, int threads, const char *instruction_set,
                      sl_error *error);

/* Ends the workers that OpenMP started for this thread. They would otherwise pile up, some for each
 * thread that ever ran a step, and a forked child would wait for them for ever. */
void sl_cpu_end_workers(void);

/* Runs nothing and needs no memory, so model code that runs on it measures what it would need on a
 * device with these traits. Its arena is ready for use, and it need not be closed. */
sl_backend sl_counting_backend(sl_traits traits);
extern const sl_operations sl_counting_operations;

/* Each allocates one region of the arena, of the size that the counting back end found. The lasting
 * region comes first, and once. The step's region is replaced if its size is another. */
sl_status sl_backend_reserve_lasting(sl_backend *backend, int64_t bytes, sl_error *error);
sl_status sl_backend_reserve_step(sl_backend *backend, int64_t bytes, sl_error *error);

/* Operations run between these two. */
void sl_backend_begin(sl_backend *backend);
sl_status sl_backend_finish(sl_backend *backend, sl_error *error);

/* The operations to go on with. Once the step is stopped they do nothing, until `finish`. This is
 * also where signals that came during an operation get their turn. */
const sl_operations *sl_backend_operations(sl_backend *backend);

/* Frees the arena too. Does nothing on {0}. */
void sl_backend_close(sl_backend *backend);

sl_tensor sl_take_lasting(sl_backend *backend, sl_purpose purpose, sl_type type, int64_t rows,
                          int64_t columns);
sl_tensor sl_take(sl_backend *backend, sl_purpose purpose, sl_type type, int64_t rows,
                  int64_t columns);

static inline sl_mark sl_arena_mark(const sl_backend *backend) {
    return backend->step.top;
}

/* Gives back every tensor of the step that was taken after the mark. */
static inline void sl_give_back(sl_backend *backend, sl_mark mark) {
    sl_arena_return_to(&backend->step, mark);
}

/* Whether `download` delivers. It does not when counting. */
static inline bool sl_backend_computes(const sl_backend *backend) {
    return backend->ops != &sl_counting_operations;
}

#endif
