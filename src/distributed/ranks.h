/* The ranks of a job that a launcher started, or one process alone.
 *
 * Ranks hear from each other only at collectives, and every collective opens with each rank's
 * status. A rank that fails just returns its error, up to sl_ranks_finish. That call attends
 * whichever collective the others come to next, and there they get the error too. So no failure
 * leaves a rank waiting, and the code between collectives needs no special care. */
#ifndef SL_DISTRIBUTED_RANKS_H
#define SL_DISTRIBUTED_RANKS_H

#include "kernels/cuda.h"
#include "kernels/mpi.h"

enum { SL_MOST_GATHERED = 512 };

typedef enum {
    SL_RANKS_WORKING,
    SL_RANKS_ENDED, /* every rank knows the outcome */
    SL_RANKS_BROKEN /* a rank died, or MPI or NCCL failed: the others cannot be told */
} sl_ranks_state;

typedef struct {
    sl_place place;
    sl_ranks_state state;
    const sl_mpi_plugin *mpi; /* NULL if no launcher started this process */
    void *gathered;           /* SL_MOST_GATHERED bytes a rank */
    float *chunks;            /* for sums by MPI */
    sl_nccl *nccl;            /* for sums on GPUs, if it works on every rank */
    sl_cuda_queue queue;
} sl_ranks;

static inline sl_ranks sl_ranks_single(void) {
    return (sl_ranks){.place = {.size = 1, .local_size = 1}};
}

static inline bool sl_ranks_is_single(const sl_ranks *ranks) {
    return ranks->place.size == 1;
}

/* Rank 0 writes the run's folder, and prints for all. */
static inline bool sl_is_rank_zero(const sl_ranks *ranks) {
    return ranks->place.rank == 0;
}

/* Without a launcher, there is one rank. Finish and leave even after a failure. */
sl_status sl_ranks_join(sl_ranks *ranks, sl_error *error);

/* The last collective. Returns the status of the lowest rank that failed, with its message. */
sl_status sl_ranks_finish(sl_ranks *ranks, sl_status status, sl_error *error);

/* If they are broken, this has the launcher end every rank with the status, so report first. */
void sl_ranks_leave(sl_ranks *ranks, sl_status status);

/* Each of these is a collective. */

/* Returns the status of the lowest rank that has failed, with its message. It is for a rank that
 * must know that the others have heard of its failure; any other just returns it. */
sl_status sl_ranks_agree(sl_ranks *ranks, sl_status status, sl_error *error);

/* `*all` gets every rank's bytes, at most SL_MOST_GATHERED each, until the next collective. */
sl_status sl_ranks_gather(sl_ranks *ranks, const void *mine, int bytes, const void **all,
                          sl_error *error);

/* Gives every rank rank 0's bytes. */
sl_status sl_ranks_broadcast(sl_ranks *ranks, void *data, int bytes, sl_error *error);

/* Replaces the value by the highest of all ranks'. */
sl_status sl_ranks_maximum(sl_ranks *ranks, int64_t *value, sl_error *error);

/* Fails on every rank unless all have the same text. */
sl_status sl_ranks_require_same(sl_ranks *ranks, const char *subject, const char *text,
                                const char *way_out, sl_error *error);

/* For the status of a call to MPI or NCCL: after a failure the ranks are broken. */
sl_status sl_ranks_break_on_failure(sl_ranks *ranks, sl_status status);

/* A piece of work, and the rank that gets it. */
typedef struct {
    int64_t cost;
    int rank;
} sl_rank_task;

/* Evens out the ranks' costs, in the same way on every rank and without a collective. */
sl_status sl_ranks_balance(const sl_ranks *ranks, sl_rank_task *tasks, int64_t count,
                           sl_error *error);

#endif
