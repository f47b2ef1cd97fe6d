#include "run/team_sums.h"

#include <string.h>

#include "base/array.h"
#include "base/system.h"

enum { MPI_CHUNK = 1 << 19, NCCL_CHUNK = 1 << 24 }; /* floats at a time */

/* MPI's libraries, its buffers for each rank, and the memory that it shares with each rank on the
 * host: see docs/distributed.md. */
static const int64_t mpi_bytes = 32 << 20, mpi_bytes_a_rank = 256 << 10,
                     mpi_bytes_a_local_rank = 4 << 20;

static const int64_t nccl_bytes_unmeasured = (int64_t)2 << 30;
static const double seconds_between_looks = 5e-5;

static int64_t slice_of(const sl_team *team, int64_t count) {
    return sl_divide_up(count, team->place.size);
}

static int64_t chunk_floats(const sl_team *team) {
    return slice_of(team, MPI_CHUNK) * team->place.size;
}

int64_t sl_team_host_bytes(const sl_team *team) {
    if (sl_team_is_alone(team))
        return 0;
    return mpi_bytes + mpi_bytes_a_rank * team->place.size +
           mpi_bytes_a_local_rank * team->place.local_size + 2 * 4 * chunk_floats(team);
}

/* Each rank adds up one slice, in the order of the ranks, and hands it round. MPI_Allreduce would
 * move as much, but in an order that depends on the library and on where the ranks are. */
static sl_status sum_slices(sl_team *team, float *values, int64_t slice, sl_error *error) {
    float *terms = team->chunks, *sum = values + team->place.rank * slice;
    SL_TRY(team->mpi->exchange(team->place, terms, values, (int)(4 * slice), error));
    for (int rank = 1; rank < team->place.size; rank++) {
        const float *before = rank == 1 ? terms : sum, *term = terms + rank * slice;
#pragma omp simd
        for (int64_t i = 0; i < slice; i++)
            sum[i] = before[i] + term[i];
    }
    return team->mpi->gather(team->place, values, (int)(4 * slice), error);
}

static sl_status sum_chunk(sl_team *team, sl_backend *backend, sl_tensor chunk, sl_error *error) {
    int64_t slice = slice_of(team, chunk.columns), rest = slice * team->place.size - chunk.columns;
    if (backend->traits.on_host && rest == 0)
        return sum_slices(team, chunk.data, slice, error);
    float *copy = team->chunks + chunk_floats(team);
    backend->ops->download(backend, copy, chunk);
    memset(copy + chunk.columns, 0, 4 * (size_t)rest);
    SL_TRY(sum_slices(team, copy, slice, error));
    backend->ops->upload(backend, chunk, copy);
    return SL_OK;
}

/* A device that fails gives zeros, so its rank stays in step until the next meeting. */
static sl_status sum_by_mpi(sl_team *team, sl_backend *backend, sl_tensor row, sl_error *error) {
    sl_status status = SL_OK;
    sl_backend_begin(backend);
    for (int64_t first = 0, count; first < row.columns && status == SL_OK; first += count) {
        count = sl_min(chunk_floats(team), row.columns - first);
        status = sum_chunk(team, backend, sl_columns(row, first, count), error);
    }
    if (sl_team_rely_on(team, status) == SL_OK)
        return sl_backend_finish(backend, error);
    sl_backend_finish(backend, &(sl_error){{0}});
    return status;
}

/* A sum that has lost a peer never ends, so the stream is watched and not waited for. */
static sl_status run_nccl(sl_team *team, sl_backend *backend, sl_tensor row, sl_error *error) {
    const sl_nccl_functions *nccl = team->mpi->nccl;
    void *stream = team->queue.stream(backend);
    for (int64_t first = 0; first < row.columns; first += NCCL_CHUNK)
        SL_TRY(nccl->sum(team->nccl, sl_column(row, first).data,
                         sl_min(NCCL_CHUNK, row.columns - first), stream, error));
    while (team->queue.is_busy(backend)) {
        SL_TRY(nccl->check(team->nccl, error));
        SL_TRY(team->mpi->watch(team->place, error));
        sl_sleep(seconds_between_looks);
    }
    SL_TRY(nccl->check(team->nccl, error));
    return sl_backend_finish(backend, error);
}

static void close_nccl(sl_team *team, bool abandon) {
    if (team->nccl)
        team->mpi->nccl->close(team->nccl, abandon);
    team->nccl = NULL;
}

static sl_status sum_by_nccl(sl_team *team, sl_backend *backend, sl_tensor row, sl_error *error) {
    sl_status status = sl_team_rely_on(team, run_nccl(team, backend, row, error));
    if (status != SL_OK)
        close_nccl(team, true);
    return status;
}

sl_status sl_team_sum(sl_team *team, sl_backend *backend, sl_tensor row, sl_error *error) {
    return (team->nccl ? sum_by_nccl : sum_by_mpi)(team, backend, row, error);
}

/* Leaves team->nccl NULL unless every rank has it. */
static sl_status load_nccl(sl_team *team, const sl_log *log, sl_error *error) {
    char cause[SL_MOST_GATHERED] = "";
    if (team->mpi->nccl->load(&team->nccl, error) != SL_OK)
        memcpy(cause, error->message, strnlen(error->message, sizeof cause - 1));
    const void *all;
    SL_TRY(sl_team_gather(team, cause, sizeof cause, &all, error));
    for (int rank = 0; rank < team->place.size; rank++) {
        const char *theirs = (const char *)all + rank * sizeof cause;
        if (!*theirs)
            continue;
        sl_warn(log,
                "rank %d has no NCCL (%s), so gradients are summed through main memory, which is "
                "slower; put libnccl.so.2 on LD_LIBRARY_PATH",
                rank, theirs);
        close_nccl(team, false);
        break;
    }
    return SL_OK;
}

/* NCCL takes memory when it first meets each size of sum, so it is shown both sizes. */
static sl_status rehearse(sl_team *team, sl_backend *backend, sl_tensor chunk, int64_t count,
                          sl_error *error) {
    const sl_nccl_functions *nccl = team->mpi->nccl;
    sl_nccl_id id = {{0}};
    backend->ops->zero(backend, chunk);
    SL_TRY(sl_backend_finish(backend, error));
    if (sl_team_leads(team))
        SL_TRY(nccl->make_id(team->nccl, &id, error));
    SL_TRY(sl_team_follow(team, &id, sizeof id, error));
    SL_TRY(sl_team_rely_on(team, nccl->connect(team->nccl, &id, team->place, error)));
    SL_TRY(sum_by_nccl(team, backend, chunk, error));
    return sum_by_nccl(team, backend, sl_columns(chunk, 0, count % chunk.columns), error);
}

static sl_status connect_nccl(sl_team *team, sl_backend *backend, int64_t count, sl_error *error) {
    int64_t floats = sl_min(count, NCCL_CHUNK);
    sl_tensor chunk = {NULL, 1, floats, floats, SL_F32};
    SL_TRY(sl_cuda_get_queue(&team->queue, error));
    SL_TRY(backend->ops->allocate(backend, &chunk.data, 4 * floats, error));
    int64_t free_before = backend->ops->memory(backend).free;
    sl_status status = rehearse(team, backend, chunk, count, error);
    backend->traits.runtime_bytes += sl_max(free_before - backend->ops->memory(backend).free, 0);
    backend->ops->release(backend, chunk.data, 4 * floats);
    return status;
}

sl_status sl_team_connect(sl_team *team, sl_backend *backend, int64_t count, const sl_log *log,
                          sl_error *error) {
    if (!backend->ops) { /* a card that is not here */
        backend->traits.runtime_bytes += nccl_bytes_unmeasured;
        return SL_OK;
    }
    if (!backend->traits.on_host)
        SL_TRY(load_nccl(team, log, error));
    if (team->nccl)
        return connect_nccl(team, backend, count, error);
    team->chunks = sl_allocate(2 * chunk_floats(team), sizeof(float));
    return team->chunks ? SL_OK : sl_out_of_memory(error);
}
