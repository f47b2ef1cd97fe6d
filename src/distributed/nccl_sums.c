/* Sums by NCCL, on a stream of their own. The back end's stream never waits for that one, so a rank
 * always gets to the collective at which it would hear of another's failure. */
#include <string.h>

#include "base/array.h"
#include "base/system.h"
#include "distributed/sums.h"

static const double seconds_between_looks = 5e-5, most_seconds_to_connect = 300;

/* Small enough that little is left to sum after the backward pass, and large enough that a call's
 * latency does not count. */
static int64_t chunk_floats(int64_t count) {
    enum { CHUNKS = 16, LEAST = 1 << 16, MOST = 1 << 23 };
    return sl_min(sl_min(sl_round_up(sl_divide_up(count, CHUNKS), LEAST), MOST), count);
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

/* The sum follows the work that the back end has queued so far. */
static sl_status queue_sum(sl_ranks *ranks, sl_backend *backend, sl_tensor chunk, sl_error *error) {
    void *stream = ranks->queue.follow(backend);
    if (!stream)
        return sl_fail(error, "the card gave no stream for the sums");
    return ranks->mpi->nccl->sum(ranks->nccl, chunk.data, chunk.columns, stream, error);
}

void sl_nccl_sums_offer(sl_allreduce *sums, int64_t final_from) {
    while (sums->unsummed > 0 && sums->status == SL_OK) {
        int64_t first = sl_max(sums->unsummed - chunk_floats(sums->row.columns), 0);
        if (first < final_from)
            return;
        sl_tensor chunk = sl_columns(sums->row, first, sums->unsummed - first);
        sums->status = await_nccl(sums->ranks, sums->backend, false, &sums->error);
        if (sums->status == SL_OK)
            sums->status = queue_sum(sums->ranks, sums->backend, chunk, &sums->error);
        sums->unsummed = first;
    }
}

static void close_nccl(sl_ranks *ranks, bool abandon) {
    if (ranks->nccl)
        ranks->mpi->nccl->close(ranks->nccl, abandon);
    ranks->nccl = NULL;
}

/* A card's own failure comes first, since NCCL's may only follow from it. */
static sl_status finish_own_work(sl_allreduce *sums, sl_error *error) {
    sl_nccl_sums_offer(sums, 0);
    if (sums->status == SL_OK)
        sums->status = await_nccl(sums->ranks, sums->backend, false, &sums->error);
    SL_TRY(sl_backend_finish(sums->backend, error));
    if (sums->status != SL_OK)
        *error = sums->error;
    return sums->status;
}

static sl_status await_sums(const sl_allreduce *sums, sl_error *error) {
    SL_TRY(await_nccl(sums->ranks, sums->backend, true, error));
    return sl_backend_finish(sums->backend, error);
}

/* The sums are waited for only once every rank is known to have queued them all. */
sl_status sl_nccl_sums_finish(sl_allreduce *sums, sl_error *error) {
    sl_status status = sl_ranks_agree(sums->ranks, finish_own_work(sums, error), error);
    if (status == SL_OK)
        status = sl_ranks_break_on_failure(sums->ranks, await_sums(sums, error));
    if (status != SL_OK)
        close_nccl(sums->ranks, true);
    return status;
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
    sl_nccl_id id = {{0}};
    ranks->queue.follow(backend); /* to make the card current */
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
        status = queue_sum(ranks, backend, sl_columns(chunk, 0, sizes[i]), error);
        SL_TRY(see_through(ranks, backend, status, true, log, error));
    }
    return sl_backend_finish(backend, error);
}

/* What NCCL leaves behind counts even if it is given up. On a card that others use, `held` may miss
 * it, and `free` may be offset by what they gave back. */
static sl_status connect_nccl(sl_ranks *ranks, sl_backend *backend, int64_t count,
                              const sl_log *log, sl_error *error) {
    int64_t floats = chunk_floats(count);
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

sl_status sl_nccl_sums_connect(sl_ranks *ranks, sl_backend *backend, int64_t count,
                               const sl_log *log, sl_error *error) {
    SL_TRY(load_nccl(ranks, log, error));
    return ranks->nccl ? connect_nccl(ranks, backend, count, log, error) : SL_OK;
}
