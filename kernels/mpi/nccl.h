/* The part of NCCL's interface that the plug-in uses, so that it builds where NCCL is not. The
 * emulator's double of NCCL checks these against NCCL's own header. */
#ifndef SL_KERNELS_MPI_NCCL_H
#define SL_KERNELS_MPI_NCCL_H

#include <stddef.h>

#include "kernels/mpi/plugin.h"

enum { SL_NCCL_SUCCESS = 0, SL_NCCL_SUM = 0, SL_NCCL_FLOAT32 = 7 };

typedef struct {
    int (*GetUniqueId)(sl_nccl_id *id);
    int (*CommInitRank)(void **communicator, int size, sl_nccl_id id, int rank);
    int (*AllReduce)(const void *in, void *out, size_t count, int type, int operation,
                     void *communicator, void *stream);
    int (*CommGetAsyncError)(void *communicator, int *result);
    int (*CommDestroy)(void *communicator);
    int (*CommAbort)(void *communicator);
    const char *(*GetErrorString)(int result);
} sl_nccl_library;

#define SL_NCCL_NAMES(X) \
    X(GetUniqueId)       \
    X(CommInitRank) X(AllReduce) X(CommGetAsyncError) X(CommDestroy) X(CommAbort) X(GetErrorString)

extern const sl_nccl_functions sl_nccl_table;

#endif
