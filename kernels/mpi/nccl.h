/* The part of NCCL's interface that the plug-in uses, so that it builds where NCCL is not. The
 * emulator's double of NCCL checks these against NCCL's own header. */
#ifndef SL_KERNELS_MPI_NCCL_H
#define SL_KERNELS_MPI_NCCL_H

#include <stddef.h>

#include "kernels/mpi/interface.h"

enum { SL_NCCL_SUCCESS = 0, SL_NCCL_IN_PROGRESS = 7, SL_NCCL_SUM = 0, SL_NCCL_FLOAT32 = 7 };

/* As it was in NCCL 2.14. Later versions go by `size` and `version`, and default the rest. */
typedef struct {
    size_t size;
    unsigned magic, version;
    int blocking;
} sl_nccl_config;

typedef struct {
    int (*GetUniqueId)(sl_nccl_id *id);
    int (*CommInitRankConfig)(void **communicator, int size, sl_nccl_id id, int rank,
                              sl_nccl_config *config);
    int (*AllReduce)(const void *in, void *out, size_t count, int type, int operation,
                     void *communicator, void *stream);
    int (*CommGetAsyncError)(void *communicator, int *result);
    int (*CommDestroy)(void *communicator);
    int (*CommAbort)(void *communicator);
    const char *(*GetErrorString)(int result);
} sl_nccl_library;

#define SL_NCCL_NAMES(X)  \
    X(GetUniqueId)        \
    X(CommInitRankConfig) \
    X(AllReduce) X(CommGetAsyncError) X(CommDestroy) X(CommAbort) X(GetErrorString)

extern const sl_nccl_functions sl_nccl_table;

#endif
