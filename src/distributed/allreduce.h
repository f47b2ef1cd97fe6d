/* Sums the ranks' gradients in place: by NCCL on GPUs that it can connect, and else by MPI. */
#ifndef SL_DISTRIBUTED_ALLREDUCE_H
#define SL_DISTRIBUTED_ALLREDUCE_H

#include "distributed/sums.h"

/* The main memory that MPI and the sums take in each rank. */
int64_t sl_allreduce_host_bytes(const sl_ranks *ranks);

/* A collective, which readies the ranks for sums of so many floats on a device that is yet to be
 * planned for. What NCCL takes there is added to its traits.runtime_bytes. */
sl_status sl_allreduce_connect(sl_ranks *ranks, sl_backend *backend, int64_t count,
                               const sl_log *log, sl_error *error);

/* Collectives, which stand for the back end's begin and finish around the work that fills a row.
 * There is no other collective between them, and unless the first fails, the second must follow.
 * Each rank gets the same bits, if the next collective finds that none has failed. */
sl_status sl_allreduce_begin(sl_allreduce *sums, sl_ranks *ranks, sl_backend *backend,
                             sl_tensor row, sl_error *error);
sl_status sl_allreduce_finish(sl_allreduce *sums, sl_error *error);

/* Says that no operation to come will touch the row from `first` on, so that it can be summed while
 * they run. Each rank may do that as often as it likes, or never. */
void sl_allreduce_offer(sl_allreduce *sums, int64_t first);

#endif
