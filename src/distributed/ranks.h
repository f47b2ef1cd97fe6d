/* The ranks of a job that a launcher started, or one process alone.
 *
 * Ranks hear from each other only at meetings, and every meeting opens with each rank's status. A
 * rank that fails just returns its error, up to sl_team_conclude. That call attends whichever
 * meeting the others come to next, and there they get the error too. So no failure leaves a rank
 * waiting, and the code between meetings needs no special care. */
#ifndef SL_DISTRIBUTED_RANKS_H
#define SL_DISTRIBUTED_RANKS_H

#include "kernels/cuda.h"
#include "kernels/mpi.h"

enum { SL_MOST_GATHERED = 512 };

typedef enum {
    SL_TEAM_WORKING,
    SL_TEAM_ENDED, /* every rank knows the outcome */
    SL_TEAM_BROKEN /* a rank died, or MPI or NCCL failed: the others cannot be told */
} sl_team_state;

typedef struct {
    sl_place place;
    sl_team_state state;
    const sl_mpi_plugin *mpi; /* NULL if no launcher started this process */
    void *gathered;           /* SL_MOST_GATHERED bytes a rank */
    float *chunks;            /* for sums by MPI */
    sl_nccl *nccl;            /* for sums on GPUs, if it works on every rank */
    sl_cuda_queue queue;
} sl_team;

static inline sl_team sl_team_of_one(void) {
    return (sl_team){.place = {.size = 1, .local_size = 1}};
}

static inline bool sl_team_is_alone(const sl_team *team) {
    return team->place.size == 1;
}

/* Rank 0 writes the run's folder, and speaks for the team. */
static inline bool sl_team_leads(const sl_team *team) {
    return team->place.rank == 0;
}

/* Without a launcher, that is a team of one. Conclude and leave even after a failure. */
sl_status sl_team_join(sl_team *team, sl_error *error);

/* The last meeting. Returns the status of the lowest rank that failed, with its message. */
sl_status sl_team_conclude(sl_team *team, sl_status status, sl_error *error);

/* If the team is broken, this has the launcher end every rank with the status, so report first. */
void sl_team_leave(sl_team *team, sl_status status);

/* Each of these is a meeting. */

/* `*all` gets every rank's bytes, at most SL_MOST_GATHERED each, until the next meeting. */
sl_status sl_team_gather(sl_team *team, const void *mine, int bytes, const void **all,
                         sl_error *error);

/* Gives every rank rank 0's bytes. */
sl_status sl_team_follow(sl_team *team, void *data, int bytes, sl_error *error);

/* Replaces the value by the highest of all ranks'. */
sl_status sl_team_highest(sl_team *team, int64_t *value, sl_error *error);

/* Fails on every rank unless all have the same text. */
sl_status sl_team_insist(sl_team *team, const char *subject, const char *text, const char *way_out,
                         sl_error *error);

/* For the status of a call to MPI or NCCL: a failure breaks the team. */
sl_status sl_team_rely_on(sl_team *team, sl_status status);

/* A piece of work, and the rank that gets it. */
typedef struct {
    int64_t cost;
    int rank;
} sl_lot;

/* Evens out the ranks' costs, in the same way on every rank and without a meeting. */
sl_status sl_team_deal(const sl_team *team, sl_lot *lots, int64_t count, sl_error *error);

#endif
