#include "distributed/allreduce.h"

#include <string.h>

#include "base/array.h"
#include "base/system.h"
#include "plan/host_memory.h"

enum { MPI_CHUNK = 1 << 19, NCCL_CHUNK = 1 << 24 }; /* floats at a time */

static const int64_t nccl_bytes_unmeasured = (int64_t)2 << 30;
static const double seconds_between_looks = 5e-5, most_seconds_to_connect = 300;

static int64_t slice_of(const sl_ranks *ranks, int64_t count) {
    return sl_divide_up(count, ranks->place.size);
}

static int64_t chunk_floats(const sl_ranks *ranks) {
    return slice_of(ranks, MPI_CHUNK) * ranks->place.size;
}

int64_t sl_allreduce_host_bytes(const sl_ranks *ranks) {
    if (sl_ranks_is_single(ranks))
        return 0;
    return sl_mpi_host_bytes(ranks->place.size, ranks->place.local_size) +
           2 * 4 * chunk_floats(ranks);
}

/* Each rank adds up one slice, in the order of the ranks, and hands it round. MPI_Allreduce would
 * move as much, but in an order that depends on the library and on where the ranks are. */
static sl_status sum_slices(sl_ranks *ranks, float *values, int64_t slice, sl_error *error) {
    float *terms = ranks->chunks, *sum = values + ranks->place.rank * slice;
    SL_TRY(ranks->mpi->exchange(ranks->place, terms, values, (int)(4 * slice), error));
    for (int rank = 1; rank < ranks->place.size; rank++) {
        const float *before = rank == 1 ? terms : sum, *term = terms + rank * slice;
#pragma omp simd
        for (int64_t i = 0; i < slice; i++)
            sum[i] = before[i] + term[i];
    }
    return ranks->mpi->gather(ranks->place, values, (int)(4 * slice), error);
}

static sl_status sum_chunk(sl_ranks *ranks, sl_backend *backend, sl_tensor chunk, sl_error *error) {
    int64_t slice = slice_of(ranks, chunk.columns),
            rest = slice * ranks->place.size - chunk.columns;
    if (backend->traits.on_host && rest == 0)
        return sum_slices(ranks, chunk.data, slice, error);
    float *copy = ranks->chunks + chunk_floats(ranks);
    backend->ops->download(backend, copy, chunk);
    memset(copy + chunk.columns, 0, 4 * (size_t)rest);
    SL_TRY(sum_slices(ranks, copy, slice, error));
    backend->ops->upload(backend, chunk, copy);
    return SL_OK;
}

/* A device that fails gives zeros, so its rank stays in step until the next collective. */
static sl_status sum_by_mpi(sl_ranks *ranks, sl_backend *backend, sl_tensor row, sl_error *error) {
    sl_status status = SL_OK;
    sl_backend_begin(backend);
    for (int64_t first = 0, count; first < row.columns && status == SL_OK; first += count) {
        count = sl_min(chunk_floats(ranks), row.columns - first);
        status = sum_chunk(ranks, backend, sl_columns(row, first, count), error);
    }
    if (sl_ranks_break_on_failure(ranks, status) == SL_OK)
        return sl_backend_finish(backend, error);
    sl_backend_finish(backend, &(sl_error){{0}});
    return status;
}

/* Whether NCCL is still at its last call or, `with_stream`, at the sums that it has queued. A sum
 * that has lost a peer never ends, so the stream is watched and not waited for. */
static sl_status poll_nccl(sl_ranks *ranks, sl_backend *backend, bool with_stream, bool *pending,
                           sl_error *error) {
    const sl_nccl_functions *nccl = ranks->mpi->nccl;
    SL_TRY(nccl->check(ranks->nccl, pending, error));
    if (*pending || !with_stream)
        return SL_OK;
    *pending = ranks->queue.is_busy(backend);
    return nccl->check(ranks->nccl, &(bool){0}, error);
}

static sl_status await_nccl(sl_ranks *ranks, sl_backend *backend, bool with_stream,
                            sl_error *error) {
    for (;;) {
        bool pending;
        SL_TRY(poll_nccl(ranks, backend, with_stream, &pending, error));
        if (!pending)
            return SL_OK;
        SL_TRY(ranks->mpi->watch(ranks->place, error));
        sl_sleep(seconds_between_looks);
    }
}

static sl_status run_nccl(sl_ranks *ranks, sl_backend *backend, sl_tensor row, sl_error *error) {
    void *stream = ranks->queue.stream(backend);
    for (int64_t first = 0; first < row.columns; first += NCCL_CHUNK) {
        int64_t count = sl_min(NCCL_CHUNK, row.columns - first);
        SL_TRY(
            ranks->mpi->nccl->sum(ranks->nccl, sl_column(row, first).data, count, stream, error));
        SL_TRY(await_nccl(ranks, backend, first + count == row.columns, error));
    }
    return sl_backend_finish(backend, error);
}

static void close_nccl(sl_ranks *ranks, bool abandon) {
    if (ranks->nccl)
        ranks->mpi->nccl->close(ranks->nccl, abandon);
    ranks->nccl = NULL;
}

static sl_status sum_by_nccl(sl_ranks *ranks, sl_backend *backend, sl_tensor row, sl_error *error) {
    sl_status status = sl_ranks_break_on_failure(ranks, run_nccl(ranks, backend, row, error));
    if (status != SL_OK)
        close_nccl(ranks, true);
    return status;
}

sl_status sl_allreduce_sum(sl_ranks *ranks, sl_backend *backend, sl_tensor row, sl_error *error) {
    return (ranks->nccl ? sum_by_nccl : sum_by_mpi)(ranks, backend, row, error);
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

/* A collective. If NCCL has failed on any rank, all give it up, and ranks->nccl is NULL. Otherwise
 * mine->pending tells whether any rank is. */
static sl_status share_news(sl_ranks *ranks, nccl_news *mine, const sl_log *log, sl_error *error) {
    const void *gathered;
    SL_TRY(sl_ranks_gather(ranks, mine, sizeof *mine, &gathered, error));
    const nccl_news *all = gathered;
    for (int rank = 0; rank < ranks->place.size; rank++) {
        mine->pending |= all[rank].pending;
        if (!*all[rank].failure)
            continue;
        sl_warn(log,
                "rank %d %s. Gradients are summed by MPI through main memory, which is slower.",
                rank, all[rank].failure);
        close_nccl(ranks, true);
        break;
    }
    return SL_OK;
}

static sl_status load_nccl(sl_ranks *ranks, const sl_log *log, sl_error *error) {
    sl_error cause;
    sl_status status = ranks->mpi->nccl->load(&ranks->nccl, &cause);
    if (status != SL_OK)
        sl_error_set(error, "has no NCCL (%.400s); put libnccl.so.2 on LD_LIBRARY_PATH",
                     cause.message);
    nccl_news news = news_of(status, error);
    return share_news(ranks, &news, log, error);
}

/* Meets until a call has ended on every rank, or has failed on one: the others' calls would wait
 * for that rank for ever. `status` and `error` are what the call returned here. */
static sl_status see_through(sl_ranks *ranks, sl_backend *backend, sl_status status, bool started,
                             const sl_log *log, sl_error *error) {
    for (double deadline = sl_seconds() + most_seconds_to_connect;;) {
        bool pending = false;
        if (status == SL_OK && started)
            status = poll_nccl(ranks, backend, true, &pending, error);
        if (status == SL_OK && pending && sl_seconds() > deadline)
            status = sl_fail(error, "NCCL got no answer in %g seconds; NCCL_DEBUG=INFO shows where",
                             most_seconds_to_connect);
        if (status != SL_OK)
            sl_error_prefix(error, "cannot reach the others");
        nccl_news news = news_of(status, error);
        news.pending = pending;
        SL_TRY(share_news(ranks, &news, log, error));
        if (!ranks->nccl || !news.pending)
            return SL_OK;
        sl_sleep(20 * seconds_between_looks);
    }
}

/* NCCL links the cards and takes memory when it first meets each size of sum, so it is shown both
 * sizes. Leaves ranks->nccl NULL unless that works on every rank. */
static sl_status rehearse(sl_ranks *ranks, sl_backend *backend, sl_tensor chunk, int64_t count,
                          const sl_log *log, sl_error *error) {
    const sl_nccl_functions *nccl = ranks->mpi->nccl;
    const int64_t sizes[] = {chunk.columns, count % chunk.columns};
    void *stream = ranks->queue.stream(backend);
    sl_nccl_id id = {{0}};
    backend->ops->zero(backend, chunk);
    SL_TRY(sl_backend_finish(backend, error));
    sl_status status = sl_is_rank_zero(ranks) ? nccl->make_id(ranks->nccl, &id, error) : SL_OK;
    SL_TRY(see_through(ranks, backend, status, false, log, error));
    if (!ranks->nccl)
        return SL_OK;
    SL_TRY(sl_ranks_broadcast(ranks, &id, sizeof id, error));
    status = nccl->connect(ranks->nccl, &id, ranks->place, error);
    SL_TRY(see_through(ranks, backend, status, true, log, error));
    for (int i = 0; i < SL_COUNT(sizes) && sizes[i] && ranks->nccl; i++) {
        status = nccl->sum(ranks->nccl, chunk.data, sizes[i], stream, error);
        SL_TRY(see_through(ranks, backend, status, true, log, error));
    }
    return sl_backend_finish(backend, error);
}

/* What NCCL leaves behind counts even if it is given up. On a card that others use, `held` may miss
 * it, and `free` may be offset by what they gave back. */
static sl_status connect_nccl(sl_ranks *ranks, sl_backend *backend, int64_t count,
                              const sl_log *log, sl_error *error) {
    int64_t floats = sl_min(count, NCCL_CHUNK);
    sl_tensor chunk = {NULL, 1, floats, floats, SL_F32};
    SL_TRY(sl_cuda_get_queue(&ranks->queue, error));
    SL_TRY(backend->ops->allocate(backend, &chunk.data, 4 * floats, error));
    sl_memory before = backend->ops->memory(backend);
    sl_status status = rehearse(ranks, backend, chunk, count, log, error);
    if (status != SL_OK)
        close_nccl(ranks, true);
    sl_memory after = backend->ops->memory(backend);
    backend->traits.runtime_bytes +=
        sl_max(sl_max(before.free - after.free, after.held - before.held), 0);
    backend->ops->release(backend, chunk.data, 4 * floats);
    return status;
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
        SL_TRY(load_nccl(ranks, log, error));
    if (ranks->nccl)
        SL_TRY(connect_nccl(ranks, backend, count, log, error));
    if (ranks->nccl)
        return SL_OK;
    ranks->chunks = sl_allocate(2 * chunk_floats(ranks), sizeof(float));
    return ranks->chunks ? SL_OK : sl_out_of_memory(error);
}
