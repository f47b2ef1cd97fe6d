#include "distributed/ranks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/random.h"

enum { LAST_MEETING = -1 };

/* What a rank says first at a meeting. */
typedef struct {
    sl_status status;
    int bytes; /* that it has come to pass on */
} opening;

sl_status sl_team_rely_on(sl_team *team, sl_status status) {
    if (status != SL_OK)
        team->state = SL_TEAM_BROKEN;
    return status;
}

sl_status sl_team_join(sl_team *team, sl_error *error) {
    *team = sl_team_of_one();
    SL_TRY(sl_mpi_join(&team->mpi, &team->place, error));
    if (sl_team_is_alone(team))
        return SL_OK;
    team->gathered = sl_allocate(team->place.size, SL_MOST_GATHERED);
    return sl_team_rely_on(team, team->gathered ? SL_OK : sl_out_of_memory(error));
}

static sl_status gather(sl_team *team, const void *mine, int bytes, sl_error *error) {
    memcpy((char *)team->gathered + (size_t)team->place.rank * (size_t)bytes, mine, (size_t)bytes);
    return sl_team_rely_on(team, team->mpi->gather(team->place, team->gathered, bytes, error));
}

static void name_rank(const sl_team *team, sl_error *error) {
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    sl_error_prefix(error, "rank %d on %s", team->place.rank, host);
}

static sl_status meet(sl_team *team, opening mine, sl_error *error) {
    SL_TRY(gather(team, &mine, sizeof mine, error));
    const opening *all = team->gathered;
    int first_failed = 0, failures = 0;
    bool in_step = true;
    for (int rank = team->place.size - 1; rank >= 0; rank--) {
        first_failed = all[rank].status != SL_OK ? rank : first_failed;
        failures += all[rank].status != SL_OK;
        in_step &= all[rank].bytes == mine.bytes;
    }
    if (!failures && in_step)
        return SL_OK;
    team->state = SL_TEAM_ENDED;
    if (!failures)
        return sl_fail(error, "the ranks are not doing the same thing; give them all the same "
                              "command, and the same build of spanlink");
    if (first_failed == team->place.rank && failures < team->place.size)
        name_rank(team, error);
    SL_TRY(sl_team_rely_on(
        team, team->mpi->broadcast(team->place, error, sizeof *error, first_failed, error)));
    return all[first_failed].status;
}

sl_status sl_team_conclude(sl_team *team, sl_status status, sl_error *error) {
    if (!sl_team_is_alone(team) && team->state == SL_TEAM_WORKING)
        status = meet(team, (opening){status, LAST_MEETING}, error);
    if (team->state == SL_TEAM_BROKEN)
        name_rank(team, error);
    else
        team->state = SL_TEAM_ENDED;
    return status;
}

void sl_team_leave(sl_team *team, sl_status status) {
    if (team->state == SL_TEAM_BROKEN)
        team->mpi->abort(status);
    if (team->nccl)
        team->mpi->nccl->close(team->nccl, false);
    if (team->mpi)
        team->mpi->leave();
    free(team->gathered);
    free(team->chunks);
    *team = sl_team_of_one();
}

sl_status sl_team_gather(sl_team *team, const void *mine, int bytes, const void **all,
                         sl_error *error) {
    *all = sl_team_is_alone(team) ? mine : team->gathered;
    if (sl_team_is_alone(team))
        return SL_OK;
    SL_TRY(meet(team, (opening){SL_OK, bytes}, error));
    return gather(team, mine, bytes, error);
}

sl_status sl_team_follow(sl_team *team, void *data, int bytes, sl_error *error) {
    if (sl_team_is_alone(team))
        return SL_OK;
    SL_TRY(meet(team, (opening){SL_OK, bytes}, error));
    return sl_team_rely_on(team, team->mpi->broadcast(team->place, data, bytes, 0, error));
}

sl_status sl_team_highest(sl_team *team, int64_t *value, sl_error *error) {
    const void *all;
    SL_TRY(sl_team_gather(team, value, sizeof *value, &all, error));
    for (int rank = 0; rank < team->place.size; rank++)
        *value = sl_max(*value, ((const int64_t *)all)[rank]);
    return SL_OK;
}

typedef struct {
    uint64_t fingerprint;
    char start[200];
} statement;

sl_status sl_team_insist(sl_team *team, const char *subject, const char *text, const char *way_out,
                         sl_error *error) {
    statement mine = {0};
    snprintf(mine.start, sizeof mine.start, "%s", text);
    for (const char *c = text; *c; c++)
        mine.fingerprint = sl_seed_with(mine.fingerprint, (unsigned char)*c);
    const void *gathered;
    SL_TRY(sl_team_gather(team, &mine, sizeof mine, &gathered, error));
    const statement *all = gathered;
    for (int rank = 1; rank < team->place.size; rank++)
        if (all[rank].fingerprint != all[0].fingerprint)
            return sl_fail(error, "the ranks differ in %s: rank 0 has %s, and rank %d has %s; %s",
                           subject, all[0].start, rank, all[rank].start, way_out);
    return SL_OK;
}

static int dearest_first(const void *a, const void *b) {
    const sl_lot *x = *(const sl_lot *const *)a, *y = *(const sl_lot *const *)b;
    if (x->cost != y->cost)
        return x->cost > y->cost ? -1 : 1;
    return (x > y) - (x < y);
}

/* The dearest lot that is left goes to the rank that has the least so far. */
sl_status sl_team_deal(const sl_team *team, sl_lot *lots, int64_t count, sl_error *error) {
    sl_lot **order = sl_allocate(count, sizeof(sl_lot *));
    int64_t *loads = sl_allocate(team->place.size, sizeof *loads);
    sl_status status;
    SL_CHECK(order && loads ? SL_OK : sl_out_of_memory(error));
    for (int64_t i = 0; i < count; i++)
        order[i] = &lots[i];
    qsort(order, (size_t)count, sizeof(sl_lot *), dearest_first);
    for (int64_t i = 0; i < count; i++) {
        int lightest = 0;
        for (int rank = 1; rank < team->place.size; rank++)
            lightest = loads[rank] < loads[lightest] ? rank : lightest;
        order[i]->rank = lightest;
        loads[lightest] += order[i]->cost;
    }
done:
    free(order);
    free(loads);
    return status;
}
