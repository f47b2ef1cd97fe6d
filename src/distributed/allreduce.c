#include "distributed/allreduce.h"

#include <string.h>

#include "base/array.h"
#include "base/system.h"

enum { MPI_CHUNK = 1 << 19, NCCL_CHUNK = 1 << 24 }; /* floats at a time */

/* MPI's libraries, its buffers for each rank, and the memory that it shares with each rank on the
 * host: see docs/distributed.md. */
static const int64_t mpi_bytes = 32 << 20, mpi_bytes_a_rank = 256 << 10,
                     mpi_bytes_a_local_rank = 4 << 20;

static const int64_t nccl_bytes_unmeasured = (int64_t)2 << 30;
static const double seconds_between_looks = 5e-5, most_seconds_to_connect = 300;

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

/* Whether NCCL is still at its last call or, `with_stream`, at the sums that it has queued. A sum
 * that has lost a peer never ends, so the stream is watched and not waited for. */
static sl_status poll_nccl(sl_team *team, sl_backend *backend, bool with_stream, bool *pending,
                           sl_error *error) {
    const sl_nccl_functions *nccl = team->mpi->nccl;
    SL_TRY(nccl->check(team->nccl, pending, error));
    if (*pending || !with_stream)
        return SL_OK;
    *pending = team->queue.is_busy(backend);
    return nccl->check(team->nccl, &(bool){0}, error);
}

static sl_status await_nccl(sl_team *team, sl_backend *backend, bool with_stream, sl_error *error) {
    for (;;) {
        bool pending;
        SL_TRY(poll_nccl(team, backend, with_stream, &pending, error));
        if (!pending)
            return SL_OK;
        SL_TRY(team->mpi->watch(team->place, error));
        sl_sleep(seconds_between_looks);
    }
}

static sl_status run_nccl(sl_team *team, sl_backend *backend, sl_tensor row, sl_error *error) {
    void *stream = team->queue.stream(backend);
    for (int64_t first = 0; first < row.columns; first += NCCL_CHUNK) {
        int64_t count = sl_min(NCCL_CHUNK, row.columns - first);
        SL_TRY(team->mpi->nccl->sum(team->nccl, sl_column(row, first).data, count, stream, error));
        SL_TRY(await_nccl(team, backend, first + count == row.columns, error));
    }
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

/* How far a rank has come with one step of starting NCCL. */
typedef struct {
    bool pending;
    char failure[SL_MOST_GATHERED - sizeof(bool)];
} nccl_news;

static nccl_news news_of(sl_status status, const sl_error *cause) {
    nccl_news news = {0};
    if (status != SL_OK)
        memcpy(news.failure, cause->message, strnlen(cause->message, sizeof news.failure - 1));
    return news;
}

/* A meeting. If NCCL has failed on any rank, all give it up, and team->nccl is NULL. Otherwise
 * mine->pending tells whether any rank is. */
static sl_status share_news(sl_team *team, nccl_news *mine, const sl_log *log, sl_error *error) {
    const void *gathered;
    SL_TRY(sl_team_gather(team, mine, sizeof *mine, &gathered, error));
    const nccl_news *all = gathered;
    for (int rank = 0; rank < team->place.size; rank++) {
        mine->pending |= all[rank].pending;
        if (!*all[rank].failure)
            continue;
        sl_warn(log,
                "rank %d %s. Gradients are summed by MPI through main memory, which is slower.",
                rank, all[rank].failure);
        close_nccl(team, true);
        break;
    }
    return SL_OK;
}

static sl_status load_nccl(sl_team *team, const sl_log *log, sl_error *error) {
    sl_error cause;
    sl_status status = team->mpi->nccl->load(&team->nccl, &cause);
    if (status != SL_OK)
        sl_error_set(error, "has no NCCL (%.400s); put libnccl.so.2 on LD_LIBRARY_PATH",
                     cause.message);
    nccl_news news = news_of(status, error);
    return share_news(team, &news, log, error);
}

/* Meets until a call has ended on every rank, or has failed on one: the others' calls would wait
 * for that rank for ever. `status` and `error` are what the call returned here. */
static sl_status see_through(sl_team *team, sl_backend *backend, sl_status status, bool started,
                             const sl_log *log, sl_error *error) {
    for (double deadline = sl_seconds() + most_seconds_to_connect;;) {
        bool pending = false;
        if (status == SL_OK && started)
            status = poll_nccl(team, backend, true, &pending, error);
        if (status == SL_OK && pending && sl_seconds() > deadline)
            status = sl_fail(error, "NCCL got no answer in %g seconds; NCCL_DEBUG=INFO shows where",
                             most_seconds_to_connect);
        if (status != SL_OK)
            sl_error_prefix(error, "cannot reach the others");
        nccl_news news = news_of(status, error);
        news.pending = pending;
        SL_TRY(share_news(team, &news, log, error));
        if (!team->nccl || !news.pending)
            return SL_OK;
        sl_sleep(20 * seconds_between_looks);
    }
}

/* NCCL links the cards and takes memory when it first meets each size of sum, so it is shown both
 * sizes. Leaves team->nccl NULL unless that works on every rank. */
static sl_status rehearse(sl_team *team, sl_backend *backend, sl_tensor chunk, int64_t count,
                          const sl_log *log, sl_error *error) {
    const sl_nccl_functions *nccl = team->mpi->nccl;
    const int64_t sizes[] = {chunk.columns, count % chunk.columns};
    void *stream = team->queue.stream(backend);
    sl_nccl_id id = {{0}};
    backend->ops->zero(backend, chunk);
    SL_TRY(sl_backend_finish(backend, error));
    sl_status status = sl_team_leads(team) ? nccl->make_id(team->nccl, &id, error) : SL_OK;
    SL_TRY(see_through(team, backend, status, false, log, error));
    if (!team->nccl)
        return SL_OK;
    SL_TRY(sl_team_follow(team, &id, sizeof id, error));
    status = nccl->connect(team->nccl, &id, team->place, error);
    SL_TRY(see_through(team, backend, status, true, log, error));
    for (int i = 0; i < SL_COUNT(sizes) && sizes[i] && team->nccl; i++) {
        status = nccl->sum(team->nccl, chunk.data, sizes[i], stream, error);
        SL_TRY(see_through(team, backend, status, true, log, error));
    }
    return sl_backend_finish(backend, error);
}

/* What NCCL leaves behind counts even if it is given up. On a card that others use, `held` may miss
 * it, and `free` may be offset by what they gave back. */
static sl_status connect_nccl(sl_team *team, sl_backend *backend, int64_t count, const sl_log *log,
                              sl_error *error) {
    int64_t floats = sl_min(count, NCCL_CHUNK);
    sl_tensor chunk = {NULL, 1, floats, floats, SL_F32};
    SL_TRY(sl_cuda_get_queue(&team->queue, error));
    SL_TRY(backend->ops->allocate(backend, &chunk.data, 4 * floats, error));
    sl_memory before = backend->ops->memory(backend);
    sl_status status = rehearse(team, backend, chunk, count, log, error);
    if (status != SL_OK)
        close_nccl(team, true);
    sl_memory after = backend->ops->memory(backend);
    backend->traits.runtime_bytes +=
        sl_max(sl_max(before.free - after.free, after.held - before.held), 0);
    backend->ops->release(backend, chunk.data, 4 * floats);
    return status;
}

sl_status sl_team_connect(sl_team *team, sl_backend *backend, int64_t count, const sl_log *log,
                          sl_error *error) {
    int64_t any_unopened = !backend->ops; /* a plan for a card that is not here, or is full */
    SL_TRY(sl_team_highest(team, &any_unopened, error));
    if (any_unopened || !backend->ops) {
        backend->traits.runtime_bytes += nccl_bytes_unmeasured;
        return SL_OK;
    }
    if (!backend->traits.on_host)
        SL_TRY(load_nccl(team, log, error));
    if (team->nccl)
        SL_TRY(connect_nccl(team, backend, count, log, error));
    if (team->nccl)
        return SL_OK;
    team->chunks = sl_allocate(2 * chunk_floats(team), sizeof(float));
    return team->chunks ? SL_OK : sl_out_of_memory(error);
}
