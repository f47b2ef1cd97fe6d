/* What the program and the MPI plug-in agree on. It needs neither MPI's headers nor NCCL's. */
#ifndef SL_KERNELS_MPI_INTERFACE_H
#define SL_KERNELS_MPI_INTERFACE_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Raise it whenever a function changes its meaning. A change of size is noticed without that. */
#define SL_MPI_INTERFACE ((uint64_t)3 << 32 | sizeof(sl_mpi_plugin) << 16 | sizeof(sl_error))

typedef struct {
    int rank, size;
    int host; /* the lowest of the ranks that share this one's main memory */
    int local_rank, local_size;
    int watched_rank, watched_process; /* the next on the host; process 0 if it cannot be seen */
    bool any_thread;                   /* may call MPI, one at a time; else only the main one */
} sl_place;

typedef struct sl_nccl sl_nccl;

typedef struct {
    char bytes[128];
} sl_nccl_id;

typedef struct {
    /* Failure says why the library cannot be had. */
    sl_status (*load)(sl_nccl **nccl, sl_error *error);
    /* One rank makes the id, and all connect with it. Their cards must be current. */
    sl_status (*make_id)(sl_nccl *nccl, sl_nccl_id *id, sl_error *error);
    sl_status (*connect)(sl_nccl *nccl, const sl_nccl_id *id, sl_place place, sl_error *error);
    /* Queues a sum in place on a CUDA stream. */
    sl_status (*sum)(sl_nccl *nccl, float *values, int64_t count, void *stream, sl_error *error);
    /* Those two return at once, and no other call may follow while they are `pending`. This fails
     * if they have, or if a queued sum will never end. */
    sl_status (*check)(sl_nccl *nccl, bool *pending, sl_error *error);
    /* With `abandon` it waits for no other rank, and ends the queued sums. */
    void (*close)(sl_nccl *nccl, bool abandon);
} sl_nccl_functions;

/* All but `watch` and `abort` are called by every rank in the same order. */
typedef struct {
    uint64_t interface;
    sl_status (*join)(sl_place *place, sl_error *error);
    /* `all` has so many bytes for each rank. This rank's are filled in, and it gets the others. */
    sl_status (*gather)(sl_place place, void *all, int bytes, sl_error *error);
    /* Both have so many bytes for each rank: those from it, and those for it. */
    sl_status (*exchange)(sl_place place, void *received, const void *sent, int bytes,
                          sl_error *error);
    sl_status (*broadcast)(sl_place place, void *data, int bytes, int from, sl_error *error);
    /* Fails if the watched rank has died, which not every launcher acts on. Those above do too. */
    sl_status (*watch)(sl_place place, sl_error *error);
    void (*leave)(void);
    void (*abort)(sl_status status); /* has the launcher end every rank */
    const sl_nccl_functions *nccl;
} sl_mpi_plugin;

/* The plug-in's only symbol. */
__attribute__((visibility("default"))) const sl_mpi_plugin *spanlink_mpi_plugin(void);

#endif
