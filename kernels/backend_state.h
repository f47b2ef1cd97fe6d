/* What a back end holds, for the code that fills a table of operations. Others use backend.h. */
#ifndef SL_KERNELS_BACKEND_STATE_H
#define SL_KERNELS_BACKEND_STATE_H

#include <signal.h>

#include "base/log.h"
#include "kernels/arena.h"
#include "kernels/operations.h"
#include "kernels/traits.h"

struct sl_backend {
    const sl_operations *ops;
    void *context; /* the implementation's own */
    sl_traits traits;
    char name[192]; /* --device, then details: "cpu (2 threads, avx2)", "cuda:0 (T4, fp16)" */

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

#endif
