#include "distributed/ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/random.h"

enum { LAST_COLLECTIVE = -1 };

/* What a rank says first at a collective. */
typedef struct {
    sl_status status;
    int bytes; /* that it has come to pass on */
} opening;

sl_status sl_ranks_break_on_failure(sl_ranks *ranks, sl_status status) {
    if (status != SL_OK)
        ranks->state = SL_RANKS_BROKEN;
    return status;
}

sl_status sl_ranks_join(sl_ranks *ranks, sl_error *error) {
    *ranks = sl_ranks_single();
    SL_TRY(sl_mpi_join(&ranks->mpi, &ranks->place, error));
    if (sl_ranks_is_single(ranks))
        return SL_OK;
    ranks->gathered = sl_allocate(ranks->place.size, SL_MOST_GATHERED);
    return sl_ranks_break_on_failure(ranks, ranks->gathered ? SL_OK : sl_out_of_memory(error));
}

static sl_status gather(sl_ranks *ranks, const void *mine, int bytes, sl_error *error) {
    memcpy((char *)ranks->gathered + (size_t)ranks->place.rank * (size_t)bytes, mine,
           (size_t)bytes);
    return sl_ranks_break_on_failure(
        ranks, ranks->mpi->gather(ranks->place, ranks->gathered, bytes, error));
}

static void name_rank(const sl_ranks *ranks, sl_error *error) {
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    sl_error_prefix(error, "rank %d on %s", ranks->place.rank, host);
}

static sl_status open_collective(sl_ranks *ranks, opening mine, sl_error *error) {
    SL_TRY(gather(ranks, &mine, sizeof mine, error));
    const opening *all = ranks->gathered;
    int first_failed = 0, failures = 0;
    bool in_step = true;
    for (int rank = ranks->place.size - 1; rank >= 0; rank--) {
        first_failed = all[rank].status != SL_OK ? rank : first_failed;
        failures += all[rank].status != SL_OK;
        in_step &= all[rank].bytes == mine.bytes;
    }
    if (!failures && in_step)
        return SL_OK;
    ranks->state = SL_RANKS_ENDED;
    if (!failures)
        return sl_fail(error, "the ranks are not doing the same thing; give them all the same "
                              "command, and the same build of spanlink");
    if (first_failed == ranks->place.rank && failures < ranks->place.size)
        name_rank(ranks, error);
    SL_TRY(sl_ranks_break_on_failure(
        ranks, ranks->mpi->broadcast(ranks->place, error, sizeof *error, first_failed, error)));
    return all[first_failed].status;
}

sl_status sl_ranks_finish(sl_ranks *ranks, sl_status status, sl_error *error) {
    if (!sl_ranks_is_single(ranks) && ranks->state == SL_RANKS_WORKING)
        status = open_collective(ranks, (opening){status, LAST_COLLECTIVE}, error);
    if (ranks->state == SL_RANKS_BROKEN)
        name_rank(ranks, error);
    else
        ranks->state = SL_RANKS_ENDED;
    return status;
}

void sl_ranks_leave(sl_ranks *ranks, sl_status status) {
    if (ranks->state == SL_RANKS_BROKEN)
        ranks->mpi->abort(status);
    if (ranks->nccl)
        ranks->mpi->nccl->close(ranks->nccl, false);
    if (ranks->mpi)
        ranks->mpi->leave();
    free(ranks->gathered);
    free(ranks->chunks);
    *ranks = sl_ranks_single();
}

sl_status sl_ranks_agree(sl_ranks *ranks, sl_status status, sl_error *error) {
    return sl_ranks_is_single(ranks) ? status : open_collective(ranks, (opening){status, 0}, error);
}

sl_status sl_ranks_gather(sl_ranks *ranks, const void *mine, int bytes, const void **all,
                          sl_error *error) {
    *all = sl_ranks_is_single(ranks) ? mine : ranks->gathered;
    if (sl_ranks_is_single(ranks))
        return SL_OK;
    SL_TRY(open_collective(ranks, (opening){SL_OK, bytes}, error));
    return gather(ranks, mine, bytes, error);
}

sl_status sl_ranks_broadcast(sl_ranks *ranks, void *data, int bytes, sl_error *error) {
    if (sl_ranks_is_single(ranks))
        return SL_OK;
    SL_TRY(open_collective(ranks, (opening){SL_OK, bytes}, error));
    return sl_ranks_break_on_failure(ranks,
                                     ranks->mpi->broadcast(ranks->place, data, bytes, 0, error));
}

sl_status sl_ranks_maximum(sl_ranks *ranks, int64_t *value, sl_error *error) {
    const void *all;
    SL_TRY(sl_ranks_gather(ranks, value, sizeof *value, &all, error));
    for (int rank = 0; rank < ranks->place.size; rank++)
        *value = sl_max(*value, ((const int64_t *)all)[rank]);
    return SL_OK;
}

typedef struct {
    uint64_t fingerprint;
    char start[200];
} statement;

sl_status sl_ranks_require_same(sl_ranks *ranks, const char *subject, const char *text,
                                const char *way_out, sl_error *error) {
    statement mine = {0};
    snprintf(mine.start, sizeof mine.start, "%s", text);
    for (const char *c = text; *c; c++)
        mine.fingerprint = sl_seed_with(mine.fingerprint, (unsigned char)*c);
    const void *gathered;
    SL_TRY(sl_ranks_gather(ranks, &mine, sizeof mine, &gathered, error));
    const statement *all = gathered;
    for (int rank = 1; rank < ranks->place.size; rank++)
        if (all[rank].fingerprint != all[0].fingerprint)
            return sl_fail(error, "the ranks differ in %s: rank 0 has %s, and rank %d has %s; %s",
                           subject, all[0].start, rank, all[rank].start, way_out);
    return SL_OK;
}

static int most_expensive_first(const void *a, const void *b) {
    const sl_rank_task *x = *(const sl_rank_task *const *)a, *y = *(const sl_rank_task *const *)b;
    if (x->cost != y->cost)
        return x->cost > y->cost ? -1 : 1;
    return (x > y) - (x < y);
}

/* The most expensive task that is left goes to the rank that has the least so far. */
sl_status sl_ranks_balance(const sl_ranks *ranks, sl_rank_task *tasks, int64_t count,
                           sl_error *error) {
    sl_rank_task **order = sl_allocate(count, sizeof(sl_rank_task *));
    int64_t *loads = sl_allocate(ranks->place.size, sizeof *loads);
    sl_status status;
    SL_CHECK(order && loads ? SL_OK : sl_out_of_memory(error));
    for (int64_t i = 0; i < count; i++)
        order[i] = &tasks[i];
    qsort(order, (size_t)count, sizeof(sl_rank_task *), most_expensive_first);
    for (int64_t i = 0; i < count; i++) {
        int lightest = 0;
        for (int rank = 1; rank < ranks->place.size; rank++)
            lightest = loads[rank] < loads[lightest] ? rank : lightest;
        order[i]->rank = lightest;
        loads[lightest] += order[i]->cost;
    }
done:
    free(order);
    free(loads);
    return status;
}
