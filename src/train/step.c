#include "train/step.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/random.h"
#include "base/system.h"
#include "distributed/allreduce.h"
#include "distributed/placement.h"

sl_status sl_stepper_create(sl_stepper *s, sl_training *t, sl_error *error) {
    int64_t most = sl_min(t->train.epoch_count, t->state.config.training.documents_per_step);
    *s = (sl_stepper){.training = t, .tasks = sl_allocate(most, sizeof *s->tasks)};
    if (!s->tasks)
        return sl_out_of_memory(error);
    return sl_gradients_create(&s->gradients, t->engine.model, error);
}

void sl_stepper_free(sl_stepper *s) {
    free(s->tasks);
    sl_gradients_free(&s->gradients);
    *s = (sl_stepper){0};
}

static void offer(void *sums, int64_t first) {
    sl_allreduce_offer(sums, first);
}

/* Runs this rank's share of a step's documents. Their dropout does not depend on who runs them.
 * The listener hears of the gradients as the last one is done with them. */
static void run_documents(sl_stepper *s, const int64_t *documents, int64_t count,
                          sl_gradient_listener listener) {
    sl_training *t = s->training;
    int64_t last = count - 1;
    while (last >= 0 && s->tasks[last].rank != t->ranks->place.rank)
        last--;
    sl_pass pass = {.model = t->engine.model,
                    .training = true,
                    .gradient_scale = (float)(t->engine.optimizer.loss_scale / (double)count),
                    .gradients = &s->gradients,
                    .loss_sum = sl_optimizer_start_loss(&t->engine.optimizer)};
    uint64_t seed = sl_training_seed(t, SL_SEED_OF_DROPOUT, t->state.step + 1);
    sl_gradients_start(&s->gradients);
    for (int64_t i = 0; i <= last; i++) {
        if (s->tasks[i].rank != t->ranks->place.rank)
            continue;
        pass.example = &t->train.entries[documents[i]].example;
        pass.tiling = t->train.entries[documents[i]].tiling;
        pass.seed = sl_seed_with(seed, (uint64_t)documents[i]);
        if (i == last)
            s->gradients.listener = listener;
        sl_pass_run(&pass, &(sl_pass_output){0});
    }
    sl_gradients_finish(&s->gradients);
}

/* Gives every rank the whole step's loss, and rank 0's verdict on the gradient, so that all clip,
 * skip and scale alike even if their devices round differently. */
static sl_status share_totals(sl_training *t, sl_step_totals *totals, sl_error *error) {
    sl_backend *backend = &t->engine.backend;
    const void *gathered;
    sl_backend_begin(backend);
    if (sl_is_rank_zero(t->ranks))
        sl_optimizer_examine(&t->engine.optimizer);
    backend->ops->download(backend, totals, t->engine.optimizer.totals);
    SL_TRY(sl_backend_finish(backend, error));
    SL_TRY(sl_ranks_gather(t->ranks, totals, sizeof *totals, &gathered, error));
    const sl_step_totals *all = gathered;
    *totals = all[0];
    for (int rank = 1; rank < t->ranks->place.size; rank++)
        totals->loss += all[rank].loss;
    return SL_OK;
}

static sl_status step_together(sl_stepper *s, const int64_t *documents, int64_t count,
                               sl_rates rates, sl_step_outcome *outcome, sl_error *error) {
    sl_training *t = s->training;
    sl_backend *backend = &t->engine.backend;
    sl_allreduce sums;
    sl_step_totals totals = {0};
    SL_TRY(sl_allreduce_begin(&sums, t->ranks, backend, t->engine.model->all.gradient, error));
    run_documents(s, documents, count, (sl_gradient_listener){offer, &sums});
    SL_TRY(sl_allreduce_finish(&sums, error));
    SL_TRY(share_totals(t, &totals, error));
    sl_backend_begin(backend);
    backend->ops->upload(backend, t->engine.optimizer.totals, &totals);
    *outcome = sl_optimizer_apply(&t->engine.optimizer, rates);
    return sl_backend_finish(backend, error);
}

static sl_status step_alone(sl_stepper *s, const int64_t *documents, int64_t count, sl_rates rates,
                            sl_step_outcome *outcome, sl_error *error) {
    sl_engine *engine = &s->training->engine;
    sl_backend_begin(&engine->backend);
    run_documents(s, documents, count, (sl_gradient_listener){0});
    *outcome = sl_optimizer_step(&engine->optimizer, rates);
    return sl_backend_finish(&engine->backend, error);
}

sl_status sl_stepper_run(sl_stepper *s, const int64_t *documents, int64_t count,
                         sl_step_result *result, sl_error *error) {
    sl_training *t = s->training;
    sl_engine *engine = &t->engine;
    int64_t step = t->state.step + 1;
    int64_t steps = t->spec.config.training.epochs * sl_training_steps_an_epoch(t);
    double started = sl_seconds();
    *result = (sl_step_result){.rates = sl_scheduled_rates(&t->spec.config, step, steps),
                               .loss_scale = engine->optimizer.loss_scale};
    for (int64_t i = 0; i < count; i++) {
        const sl_example *example = &t->train.entries[documents[i]].example;
        s->tasks[i].cost = example->piece_count;
        result->words += example->words;
    }
    SL_TRY(sl_ranks_balance(t->ranks, s->tasks, count, error));
    sl_step_outcome outcome = {0};
    SL_TRY((sl_ranks_is_single(t->ranks) ? step_alone : step_together)(
        s, documents, count, result->rates, &outcome, error));
    if (outcome.applied && !isfinite(outcome.norm))
        return sl_fail(error,
                       "step %" PRId64 ": the gradient overflowed in so few places that it was "
                       "applied before that showed; nothing of it is saved. Set "
                       "training.grad_norm, which checks all of it first",
                       step);
    result->loss = outcome.loss_sum / (double)count;
    result->norm = outcome.norm;
    result->seconds = sl_seconds() - started;
    SL_TRY(sl_placement_check_memory(t->ranks, engine, t->log, error));
    result->peak_bytes = engine->backend.ops->memory(&engine->backend).peak;
    return sl_ranks_maximum(t->ranks, &result->peak_bytes, error);
}
