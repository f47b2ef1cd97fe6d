/* Sums the ranks' gradients in place: by NCCL on GPUs that it can connect, and else by MPI. */
#ifndef SL_DISTRIBUTED_ALLREDUCE_H
#define SL_DISTRIBUTED_ALLREDUCE_H

#include "base/log.h"
#include "distributed/ranks.h"

/* The main memory that MPI and the sums take in each rank. */
int64_t sl_allreduce_host_bytes(const sl_ranks *ranks);

/* A collective, which readies the ranks for sums of so many floats on a device that is yet to be
 * planned for. What NCCL takes there is added to its traits.runtime_bytes. */
sl_status sl_allreduce_connect(sl_ranks *ranks, sl_backend *backend, int64_t count,
                               const sl_log *log, sl_error *error);

/* Every rank calls it straight after a collective, and not between its back end's begin and finish.
 * Each gets the same bits, if the next collective finds that none has failed. */
sl_status sl_allreduce_sum(sl_ranks *ranks, sl_backend *backend, sl_tensor row, sl_error *error);

#endif
