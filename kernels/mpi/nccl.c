/* NCCL, loaded only when the ranks have GPUs. It stays loaded, since it has exit handlers. */
#include "kernels/mpi/nccl.h"

#include <dlfcn.h>
#include <stdlib.h>

#define LIBRARY "libnccl.so.2"

struct sl_nccl {
    sl_nccl_library call;
    void *communicator;
};

static sl_status load(sl_nccl **nccl, sl_error *error) {
    sl_nccl_library call;
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return sl_fail(error, "%s", dlerror());
#define FIND(name)                                                          \
    if (!(call.name = (__typeof__(call.name))dlsym(library, "nccl" #name))) \
        return sl_fail(error, LIBRARY " is too old to have nccl" #name);
    SL_NCCL_NAMES(FIND)
    if (!(*nccl = malloc(sizeof **nccl)))
        return sl_out_of_memory(error);
    **nccl = (sl_nccl){.call = call};
    return SL_OK;
}

static sl_status checked(const sl_nccl *nccl, int result, const char *task, sl_error *error) {
    if (result == SL_NCCL_SUCCESS)
        return SL_OK;
    return sl_fail(error, "NCCL could not %s: %s; with NCCL_DEBUG=WARN it says more", task,
                   nccl->call.GetErrorString(result));
}

static sl_status make_id(sl_nccl *nccl, sl_nccl_id *id, sl_error *error) {
    return checked(nccl, nccl->call.GetUniqueId(id), "start", error);
}

static sl_status connect_cards(sl_nccl *nccl, const sl_nccl_id *id, sl_place place,
                               sl_error *error) {
    void *communicator;
    SL_TRY(checked(nccl, nccl->call.CommInitRank(&communicator, place.size, *id, place.rank),
                   "connect the cards", error));
    nccl->communicator = communicator;
    return SL_OK;
}

static sl_status sum(sl_nccl *nccl, float *values, int64_t count, void *stream, sl_error *error) {
    int result = nccl->call.AllReduce(values, values, (size_t)count, SL_NCCL_FLOAT32, SL_NCCL_SUM,
                                      nccl->communicator, stream);
    return checked(nccl, result, "sum the gradients", error);
}

static sl_status check(sl_nccl *nccl, sl_error *error) {
    int state = SL_NCCL_SUCCESS, result = nccl->call.CommGetAsyncError(nccl->communicator, &state);
    return checked(nccl, result == SL_NCCL_SUCCESS ? state : result, "sum the gradients", error);
}

static void close_nccl(sl_nccl *nccl, bool abandon) {
    if (nccl->communicator)
        (abandon ? nccl->call.CommAbort : nccl->call.CommDestroy)(nccl->communicator);
    free(nccl);
}

const sl_nccl_functions sl_nccl_table = {load, make_id, connect_cards, sum, check, close_nccl};
