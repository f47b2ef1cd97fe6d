/* GPUs, through the CUDA plug-in. */
#ifndef SL_KERNELS_CUDA_H
#define SL_KERNELS_CUDA_H

#include "kernels/backend.h"
#include "kernels/cuda/interface.h"

/* Asks CUDA to load kernels only as they are used, which it does unasked from 12.2 on. That takes
 * an environment variable, so it does nothing if the user has set that, or once the process has a
 * second thread, which might be reading the environment. A program should call it first of all. */
void sl_cuda_prefer_lazy_loading(void);

/* The number of GPUs, at least one. Failure says why there is none: no plug-in, no driver, a driver
 * too old, no card. `expected` then tells whether that is just a machine without a GPU. */
sl_status sl_cuda_count(int *count, bool *expected, sl_error *error);

/* Tells of a card without making a context on it. The back end gets only a name and traits, whose
 * runtime_bytes are a low guess. The memory is all zeros if NVML cannot tell. */
sl_status sl_cuda_look(sl_backend *backend, sl_memory *memory, int ordinal, sl_precision precision,
                       sl_error *error);

/* A card that is too full or too busy to open gives SL_ERROR_BUDGET. One that fails the self-check
 * is refused.
 *
 * Closing frees all but the CUDA context, which other threads and libraries may have come to share.
 * If the caller is `alone` in its process, closing before any work has begun ends that too, so that
 * it can wait for room; do it before opening the same card again. */
sl_status sl_cuda_open(sl_backend *backend, int ordinal, sl_precision precision, bool alone,
                       sl_error *error);

sl_status sl_cuda_identify(int ordinal, sl_cuda_id *id, sl_error *error);
sl_status sl_cuda_get_queue(sl_cuda_queue *queue, sl_error *error);

/* Traits that plan for a card that is not here, at least as high as that card would. */
sl_traits sl_cuda_planning_traits(sl_precision precision);

#endif
