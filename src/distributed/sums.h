/* What allreduce.c shares with its two ways of summing.
 *
 * Both cut the row into chunks from its end, in a way that depends on its length alone, and sum
 * them in that order. So all ranks make the same calls, however early each can make them. */
#ifndef SL_DISTRIBUTED_SUMS_H
#define SL_DISTRIBUTED_SUMS_H

#include <pthread.h>

#include "base/log.h"
#include "distributed/ranks.h"

typedef struct {
    sl_ranks *ranks;
    sl_backend *backend;
    sl_tensor row;
    int64_t unsummed; /* floats at the row's start, whose sums are yet to begin */
    sl_status status; /* of MPI or NCCL: after a failure no sum begins */
    sl_error error;

    /* For the thread that sums main memory. While it runs, the three above are its own. */
    bool has_thread;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t offered;
    int64_t final_from; /* under the lock */
} sl_allreduce;

/* The functions are those of allreduce.h. */

int64_t sl_mpi_sums_buffer_floats(const sl_ranks *ranks);
void sl_mpi_sums_offer(sl_allreduce *sums, int64_t first);
sl_status sl_mpi_sums_finish(sl_allreduce *sums, sl_error *error);

/* Leaves ranks->nccl NULL, with a warning, unless NCCL works on every rank. */
sl_status sl_nccl_sums_connect(sl_ranks *ranks, sl_backend *backend, int64_t count,
                               const sl_log *log, sl_error *error);
void sl_nccl_sums_offer(sl_allreduce *sums, int64_t first);
sl_status sl_nccl_sums_finish(sl_allreduce *sums, sl_error *error);

#endif
