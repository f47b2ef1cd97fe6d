#include "runtime/engine_open.h"

#include <stdlib.h>

#include "base/array.h"
#include "kernels/cuda.h"
#include "runtime/engine_plan.h"

static const double seconds_between_looks = 2;

/* What a look at a card taught may have been another job's doing, so it lasts only this long. */
enum { ROUNDS_REMEMBERED = 20 };

/* What the tries so far have shown of a device. */
typedef struct {
    int card;              /* -1 for the CPU */
    bool later;            /* it may have room later */
    bool faulty;           /* it cannot be opened, whatever its room */
    int64_t runtime_bytes; /* 0 until measured */
    int64_t wanted;        /* free bytes, with fewer of which it is not worth a try */
    sl_status status;
    sl_error error;
} candidate;

/* Refuses a card that has too little free for the job, without making a context on it. */
static sl_status check_room(sl_engine *engine, const sl_job *job, candidate *c, sl_memory memory) {
    if (c->runtime_bytes)
        engine->backend.traits.runtime_bytes = c->runtime_bytes;
    sl_status status = sl_engine_plan_for_device(engine, job, memory, &c->later, NULL, &c->error);
    if (status != SL_ERROR_BUDGET)
        return status;
    c->wanted = sl_planner_peak(&engine->planner).bytes;
    /* If only the budget is too small, the card is opened, so that the advice is exact. */
    if (!c->later && c->wanted <= sl_less_margin(memory.free))
        return SL_OK;
    if (!c->runtime_bytes)
        sl_error_append(&c->error,
                        "\nThe card was not opened, so the runtime's part is a low guess.");
    return status;
}

/* Taking the memory is what claims a card, so two waiting jobs cannot both count on it. */
static sl_status claim_device(sl_engine *engine, const sl_job *job, candidate *c,
                              const sl_log *log) {
    sl_backend *backend = &engine->backend;
    sl_status status = sl_job_open_device(job, backend, c->card, log, &c->error);
    c->faulty = status == SL_ERROR;
    if (status == SL_OK && job->prepare_device)
        status = job->prepare_device(job->context, backend, &c->error);
    if (status == SL_OK) {
        c->runtime_bytes = backend->traits.runtime_bytes;
        SL_TRY(sl_engine_plan_for_device(engine, job, backend->ops->memory(backend), &c->later, log,
                                         &c->error));
        status = sl_engine_take_memory(engine, job, &c->error);
    }
    c->later = c->card >= 0 && status == SL_ERROR_BUDGET;
    return status;
}

static sl_status try_card(sl_engine *engine, const sl_job *job, candidate *c, const sl_log *log) {
    sl_precision precision = job->config->precision;
    sl_memory memory, after;
    sl_status status = sl_cuda_look(&engine->backend, &memory, c->card, precision, &c->error);
    if (status == SL_OK && sl_card_is_shared(memory) && memory.free < c->wanted)
        return c->status;
    c->later = false;
    c->faulty = status != SL_OK;
    SL_TRY(status);
    if (sl_card_is_shared(memory))
        SL_TRY(check_room(engine, job, c, memory));
    status = claim_device(engine, job, c, log);
    if (!c->later)
        return status;
    /* It needs more than it had, unless another job was quicker, and has left it less. */
    sl_engine_close(engine);
    if (sl_cuda_look(&engine->backend, &after, c->card, precision, &(sl_error){{0}}) == SL_OK)
        c->wanted = sl_min(memory.free, after.free) + 1;
    return status;
}

/* Tries each card that may have room by now. If none has, the error is that of the first which may
 * have room later, or else of the first. */
static sl_status try_cards(sl_engine *engine, const sl_job *job, candidate *cards, int count,
                           bool *later, const sl_log *log, sl_error *error) {
    const candidate *subject = cards;
    for (candidate *c = cards; c < cards + count; c++) {
        if (c->later && (c->status = try_card(engine, job, c, log)) == SL_OK)
            return SL_OK;
        sl_engine_close(engine);
        if (c->status == SL_STOPPED || (c->later && !subject->later))
            subject = c;
        if (c->status == SL_STOPPED)
            break;
    }
    *later = subject->later;
    *error = subject->error;
    return subject->status;
}

static void warn_of_faulty(candidate *cards, int count, const sl_log *log) {
    for (candidate *c = cards; c < cards + count; c++) {
        if (c->faulty)
            sl_warn(log, "passing over a card, because %s", c->error.message);
        c->faulty = false;
    }
}

static sl_status wait_for_card(sl_engine *engine, const sl_job *job, candidate *cards, int count,
                               const sl_log *log, sl_error *error) {
    for (int round = 0;; round++) {
        for (int i = 0; i < count && round % ROUNDS_REMEMBERED == 0; i++)
            cards[i].wanted = cards[i].runtime_bytes = 0;
        bool later = false;
        sl_status status = try_cards(engine, job, cards, count, &later, log, error);
        if (status == SL_OK || later)
            warn_of_faulty(cards, count, log);
        if (later && !job->devices.wait && !job->host_share)
            sl_error_append(error, "\n--wait waits for a GPU with room; --device cpu needs none.");
        if (!later || !job->devices.wait)
            return status;
        if (round == 0)
            sl_note_wait(log, "No GPU has room for this job now; waiting for one.");
        SL_TRY(sl_wait(log, seconds_between_looks * (double)sl_min(round + 1, 15), error));
    }
}

sl_status sl_engine_open(sl_engine *engine, const sl_job *job, const sl_log *log, sl_error *error) {
    *engine = (sl_engine){0};
    sl_cards cards;
    SL_TRY(sl_job_check_precision(job, error));
    SL_TRY(sl_job_cards(job, log, &cards, error));
    int count = cards.last - cards.first;
    if (count == 0) {
        candidate cpu = {.card = -1};
        sl_status status = claim_device(engine, job, &cpu, log);
        *error = cpu.error;
        return status;
    }
    candidate *candidates = sl_allocate(count, sizeof *candidates);
    if (!candidates)
        return sl_out_of_memory(error);
    for (int i = 0; i < count; i++)
        candidates[i] = (candidate){.card = cards.first + i, .later = true};
    sl_status status = wait_for_card(engine, job, candidates, count, log, error);
    free(candidates);
    return status;
}
