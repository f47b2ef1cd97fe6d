#include "distributed/allreduce.h"

#include "base/array.h"
#include "plan/host_memory.h"

static const int64_t nccl_bytes_unmeasured = (int64_t)2 << 30;

int64_t sl_allreduce_host_bytes(const sl_ranks *ranks) {
    if (sl_ranks_is_single(ranks))
        return 0;
    return sl_mpi_host_bytes(ranks->place.size, ranks->place.local_size) +
           4 * sl_mpi_sums_buffer_floats(ranks);
}

sl_status sl_allreduce_connect(sl_ranks *ranks, sl_backend *backend, int64_t count,
                               const sl_log *log, sl_error *error) {
    int64_t any_unopened = !backend->ops; /* a plan for a card that is not here, or is full */
    SL_TRY(sl_ranks_maximum(ranks, &any_unopened, error));
    if (any_unopened || !backend->ops) {
        backend->traits.runtime_bytes += nccl_bytes_unmeasured;
        return SL_OK;
    }
    if (!backend->traits.on_host)
        SL_TRY(sl_nccl_sums_connect(ranks, backend, count, log, error));
    if (ranks->nccl)
        return SL_OK;
    ranks->chunks = sl_allocate(sl_mpi_sums_buffer_floats(ranks), sizeof(float));
    return ranks->chunks ? SL_OK : sl_out_of_memory(error);
}

sl_status sl_allreduce_begin(sl_allreduce *sums, sl_ranks *ranks, sl_backend *backend,
                             sl_tensor row, sl_error *error) {
    *sums = (sl_allreduce){.ranks = ranks,
                           .backend = backend,
                           .row = row,
                           .unsummed = row.columns,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .offered = PTHREAD_COND_INITIALIZER};
    SL_TRY(sl_ranks_agree(ranks, SL_OK, error));
    sl_backend_begin(backend);
    return SL_OK;
}

void sl_allreduce_offer(sl_allreduce *sums, int64_t first) {
    (sums->ranks->nccl ? sl_nccl_sums_offer : sl_mpi_sums_offer)(sums, first);
}

sl_status sl_allreduce_finish(sl_allreduce *sums, sl_error *error) {
    return (sums->ranks->nccl ? sl_nccl_sums_finish : sl_mpi_sums_finish)(sums, error);
}
