/* A device: its operations, its traits and its arena. */
#ifndef SL_KERNELS_BACKEND_H
#define SL_KERNELS_BACKEND_H

#include "kernels/backend_state.h"
#include "kernels/counting.h"

/* `threads` is 0 for all cores. `instruction_set` is NULL for the best that the processor has. */
sl_status sl_cpu_open(sl_backend *backend, int threads, const char *instruction_set,
                      sl_error *error);

/* Whether the instruction set multiplies bf16 itself. The others only imitate that, for tests. */
bool sl_cpu_has_bf16(const sl_backend *backend);

/* For fp32, bf16 or int8, before anything is planned. It is opened for training in fp32. */
void sl_cpu_configure(sl_backend *backend, sl_precision precision, bool training);

/* Ends the workers that OpenMP started for this thread. They would otherwise pile up, some for each
 * thread that ever ran a step, and a forked child would wait for them for ever. */
void sl_cpu_end_workers(void);

/* Runs nothing and needs no memory, so model code that runs on it measures what it would need on a
 * device with these traits. Its arena is ready for use, and it need not be closed. */
sl_backend sl_counting_backend(sl_traits traits);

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
