#include "distributed/placement.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/system.h"

typedef struct {
    int host, ordinal;
    sl_cuda_id id;
} claim;

/* Ordinals cannot tell, since a launcher may show each rank its own card as cuda:0. */
static sl_status check_cards_differ(sl_ranks *ranks, int ordinal, bool named, sl_error *error) {
    claim mine = {.host = ranks->place.host, .ordinal = ordinal};
    const void *gathered;
    SL_TRY(sl_cuda_identify(ordinal, &mine.id, error));
    SL_TRY(sl_ranks_gather(ranks, &mine, sizeof mine, &gathered, error));
    const claim *all = gathered;
    for (int rank = 0; rank < ranks->place.rank; rank++)
        if (all[rank].host == mine.host && memcmp(&all[rank].id, &mine.id, sizeof mine.id) == 0)
            return sl_fail(error, "cuda:%d is rank %d's card too, and each rank needs its own; %s",
                           ordinal, rank,
                           named ? "give --device cuda without a number"
                                 : "start no more ranks on a host than it has GPUs, or use "
                                   "--device cpu");
    return SL_OK;
}

sl_status sl_placement_choose_device(sl_ranks *ranks, sl_device_options *devices,
                                     bool only_planning, const sl_log *log, sl_error *error) {
    sl_cards cards;
    sl_status status = sl_choose_cards(*devices, log, &cards, error);
    if (status != SL_OK && !only_planning)
        return status;
    int count = cards.last - cards.first;
    const char *kind = status != SL_OK ? "a GPU that is not here" : count ? "a GPU" : "the CPU";
    SL_TRY(sl_ranks_require_same(
        ranks, "their devices", kind,
        "give --device cpu, or --device cuda to learn why a GPU is not used", error));
    if (status != SL_OK)
        return SL_OK;
    devices->device = count ? SL_DEVICE_CUDA : SL_DEVICE_CPU;
    if (!count)
        return SL_OK;
    if (devices->wait)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "--wait is for one process: ranks that held some cards while they waited "
                          "for others could block another job for good; let a scheduler wait");
    bool named = devices->has_ordinal;
    devices->has_ordinal = true;
    devices->ordinal = cards.first + ranks->place.local_rank % count;
    return check_cards_differ(ranks, devices->ordinal, named, error);
}

sl_status sl_placement_check_memory(sl_ranks *ranks, sl_engine *engine, const sl_log *log,
                                    sl_error *error) {
    int64_t mine = sl_overshoot_bytes(&engine->overshoot);
    const void *gathered;
    SL_TRY(sl_ranks_gather(ranks, &mine, sizeof mine, &gathered, error));
    const int64_t *all = gathered;
    int worst = 0;
    for (int rank = 1; rank < ranks->place.size; rank++)
        worst = all[rank] > all[worst] ? rank : worst;
    char device[32];
    snprintf(device, sizeof device, "rank %d's %s", worst,
             engine->backend.traits.on_host ? "host" : "card");
    sl_overshoot_report(&engine->overshoot, worst ? device : engine->backend.name, all[worst], log);
    return SL_OK;
}

typedef struct {
    int64_t host, free, held;
    cpu_set_t processors;
} holding;

sl_status sl_placement_share_host(sl_ranks *ranks, sl_host_share *share, sl_error *error) {
    /* What is free is read once no rank is still reading its data. */
    SL_TRY(sl_ranks_agree(ranks, SL_OK, error));
    holding mine = {ranks->place.host, sl_available_bytes(), sl_resident_bytes(), {{0}}};
    if (sched_getaffinity(0, sizeof mine.processors, &mine.processors) != 0)
        memset(&mine.processors, 0xff, sizeof mine.processors);
    const void *gathered;
    SL_TRY(sl_ranks_gather(ranks, &mine, sizeof mine, &gathered, error));
    const holding *all = gathered;
    int64_t free_bytes = mine.free, held = 0;
    int rivals = 0, rank_count = ranks->place.local_size;
    for (int rank = 0; rank < ranks->place.size; rank++) {
        if (all[rank].host != mine.host)
            continue;
        cpu_set_t common;
        CPU_AND(&common, &all[rank].processors, &mine.processors);
        rivals += CPU_COUNT(&common) > 0;
        free_bytes = sl_min(free_bytes, all[rank].free);
        held += all[rank].held;
    }
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    *share =
        (sl_host_share){.cores = sl_share_of_cores(rivals, rank_count),
                        .bytes = (free_bytes + held) / rank_count,
                        .confined = CPU_COUNT(&mine.processors) <= 2 && online > 2L * rank_count};
    share->confined &= share->cores == 1;
    return SL_OK;
}
