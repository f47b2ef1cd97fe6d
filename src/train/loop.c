#include "train/loop.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/random.h"
#include "base/system.h"
#include "distributed/allreduce.h"
#include "distributed/placement.h"
#include "model/gradients.h"
#include "train/report.h"
#include "train/saving.h"

/* fp16 may need a few dozen halvings of its scale. Past that, the weights are beyond help. */
enum { MOST_SKIPS_IN_A_ROW = 50 };

enum { SEED_OF_ORDER = 1, SEED_OF_DROPOUT };

typedef struct {
    sl_training *training;
    const sl_config *config;
    const volatile sig_atomic_t *stop;
    int64_t *order;      /* of the documents in the epoch at hand */
    sl_rank_task *tasks; /* for those of the step at hand */
    sl_gradients gradients;
    int64_t saved_step, skips_in_a_row;
    sl_epoch_clock clock;
} loop;

static uint64_t seed_for(const loop *l, uint64_t purpose, int64_t number) {
    return sl_seed_with(sl_seed_with((uint64_t)l->config->training.seed, purpose),
                        (uint64_t)number);
}

static int64_t documents_done(const loop *l) {
    const sl_training *t = l->training;
    int64_t steps = t->state.step - t->state.epochs_done * sl_training_steps_an_epoch(t);
    return sl_min(steps * l->config->training.documents_per_step, t->train.count);
}

static void start_epoch(loop *l) {
    const sl_dataset *train = &l->training->train;
    sl_random random = {seed_for(l, SEED_OF_ORDER, l->training->state.epochs_done)};
    for (int64_t i = 0; i < train->count; i++) {
        int64_t other = l->config->training.shuffle ? sl_random_below(&random, i + 1) : i;
        l->order[i] = l->order[other];
        l->order[other] = i;
    }
    l->clock = (sl_epoch_clock){0};
    for (int64_t i = 0; i < documents_done(l); i++)
        l->clock.words_done += train->entries[l->order[i]].example.words;
}

/* Runs this rank's share of a step's documents. Their dropout does not depend on who runs them. */
static void run_documents(loop *l, const int64_t *documents, int64_t count,
                          sl_step_result *result) {
    sl_training *t = l->training;
    sl_tensor loss_sum = sl_optimizer_start_loss(&t->engine.optimizer);
    sl_gradients_start(&l->gradients);
    for (int64_t i = 0; i < count; i++) {
        const sl_entry *entry = &t->train.entries[documents[i]];
        result->words += entry->example.words;
        if (l->tasks[i].rank != t->ranks->place.rank)
            continue;
        uint64_t seed = seed_for(l, SEED_OF_DROPOUT, t->state.step + 1);
        sl_pass pass = {.model = t->engine.model,
                        .example = &entry->example,
                        .tiling = entry->tiling,
                        .training = true,
                        .seed = sl_seed_with(seed, (uint64_t)documents[i]),
                        .gradient_scale = (float)(result->loss_scale / (double)count),
                        .gradients = &l->gradients,
                        .loss_sum = loss_sum};
        sl_pass_run(&pass, &(sl_pass_output){0});
    }
    sl_gradients_finish(&l->gradients);
}

/* Gives every rank the whole step's gradients and loss, and rank 0's verdict on them, so that all
 * clip, skip and scale alike even if their devices round differently. It ends the back end's work,
 * and begins anew unless it fails. */
static sl_status combine_ranks(sl_training *t, sl_error *error) {
    sl_backend *backend = &t->engine.backend;
    sl_step_totals totals = {0};
    const void *gathered;
    SL_TRY(sl_backend_finish(backend, error));
    SL_TRY(sl_ranks_maximum(t->ranks, &(int64_t){0}, error));
    SL_TRY(sl_allreduce_sum(t->ranks, backend, t->engine.model->all.gradient, error));
    sl_backend_begin(backend);
    if (sl_is_rank_zero(t->ranks))
        sl_optimizer_examine(&t->engine.optimizer);
    backend->ops->download(backend, &totals, t->engine.optimizer.totals);
    SL_TRY(sl_backend_finish(backend, error));
    SL_TRY(sl_ranks_gather(t->ranks, &totals, sizeof totals, &gathered, error));
    const sl_step_totals *all = gathered;
    totals = all[0];
    for (int rank = 1; rank < t->ranks->place.size; rank++)
        totals.loss += all[rank].loss;
    sl_backend_begin(backend);
    backend->ops->upload(backend, t->engine.optimizer.totals, &totals);
    return SL_OK;
}

static sl_status compute_step(loop *l, sl_step_result *result, sl_error *error) {
    sl_training *t = l->training;
    sl_engine *engine = &t->engine;
    int64_t first = documents_done(l), step = t->state.step + 1;
    int64_t count = sl_min(l->config->training.documents_per_step, t->train.count - first);
    int64_t steps = l->config->training.epochs * sl_training_steps_an_epoch(t);
    double started = sl_seconds();
    *result = (sl_step_result){.rates = sl_scheduled_rates(l->config, step, steps),
                               .loss_scale = engine->optimizer.loss_scale};
    for (int64_t i = 0; i < count; i++)
        l->tasks[i].cost = t->train.entries[l->order[first + i]].example.piece_count;
    SL_TRY(sl_ranks_balance(t->ranks, l->tasks, count, error));
    sl_backend_begin(&engine->backend);
    run_documents(l, l->order + first, count, result);
    if (sl_ranks_is_single(t->ranks))
        sl_optimizer_examine(&engine->optimizer);
    else
        SL_TRY(combine_ranks(t, error));
    sl_step_outcome outcome = sl_optimizer_apply(&engine->optimizer, result->rates);
    SL_TRY(sl_backend_finish(&engine->backend, error));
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

static sl_status take_step(loop *l, sl_error *error) {
    sl_training *t = l->training;
    const char *document = t->train.entries[l->order[documents_done(l)]].example.name;
    sl_step_result result;
    if (l->clock.words_timed == 0)
        sl_report_progress(t, &l->clock, NAN);
    SL_TRY(compute_step(l, &result, error));
    t->state.step++;
    t->state.epoch_loss += isfinite(result.loss) ? result.loss : 0;
    l->clock.words_done += result.words;
    l->clock.words_timed += result.words;
    l->clock.seconds_timed += result.seconds;
    SL_TRY(sl_report_step(t, &result, error));
    sl_report_progress(t, &l->clock, result.loss);
    l->skips_in_a_row = isfinite(result.norm) ? 0 : l->skips_in_a_row + 1;
    if (l->skips_in_a_row >= MOST_SKIPS_IN_A_ROW)
        return sl_fail(error,
                       "%d steps in a row had a gradient that is not finite; lower the "
                       "learning rates%s",
                       MOST_SKIPS_IN_A_ROW,
                       t->engine.model->scales_loss ? ", or set precision=bf16 or fp32" : "");
    if (l->skips_in_a_row)
        sl_report_skip(t, document);
    return SL_OK;
}

/* Stops early, with fewer documents than there are, if the run is asked to stop. */
static sl_status validate(const loop *l, sl_evaluation *evaluation, sl_error *error) {
    sl_training *t = l->training;
    sl_evaluation mine = {0};
    int rank = t->ranks->place.rank;
    sl_predictor predictor = {&t->engine, sl_evaluation_add, &mine, t->log,
                              .progress = {.task = "validating",
                                           .unit = "words",
                                           .total = sl_dataset_words_of(&t->dev, rank)}};
    sl_batcher batcher = {sl_running_consumer(&predictor), t->spec.tokenizer, .log = t->log};
    sl_status status = sl_dataset_feed(&t->dev, rank, &batcher, l->stop, error);
    sl_predictor_close(&predictor);
    SL_TRY(status);
    _Static_assert(sizeof mine <= SL_MOST_GATHERED, "it must fit a gather");
    const void *all;
    SL_TRY(sl_ranks_gather(t->ranks, &mine, sizeof mine, &all, error));
    for (int i = 0; i < t->ranks->place.size; i++)
        sl_evaluation_merge(evaluation, (const sl_evaluation *)all + i);
    return SL_OK;
}

static sl_status save(loop *l, bool is_best, sl_error *error) {
    l->saved_step = l->training->state.step;
    return sl_training_save(l->training, is_best, error);
}

static sl_status end_epoch(loop *l, sl_error *error) {
    sl_run_state *state = &l->training->state;
    sl_evaluation evaluation = {0};
    SL_TRY(validate(l, &evaluation, error));
    if (evaluation.documents < l->training->dev.count)
        return SL_OK;
    double f1 = sl_scores_conll(&evaluation.scores).f1;
    bool is_best = evaluation.documents > 0 && (!state->best_epoch || f1 > state->best_f1);
    state->epochs_done++;
    if (is_best) {
        state->best_epoch = state->epochs_done;
        state->best_f1 = f1;
    }
    SL_TRY(sl_report_epoch(l->training, &l->clock, &evaluation, error));
    state->epoch_loss = 0;
    start_epoch(l);
    return save(l, is_best, error);
}

static sl_status run_loop(loop *l, sl_error *error) {
    sl_training *t = l->training;
    int64_t every = l->config->training.checkpoint_every;
    if (t->engine.model)
        SL_TRY(sl_gradients_create(&l->gradients, t->engine.model, error));
    start_epoch(l);
    while (!sl_training_is_over(t)) {
        int64_t stop = *l->stop;
        SL_TRY(sl_ranks_maximum(t->ranks, &stop, error));
        t->stopped_by = (int)stop;
        if (stop)
            break;
        if (documents_done(l) == t->train.count) {
            SL_TRY(end_epoch(l, error));
            continue;
        }
        SL_TRY(take_step(l, error));
        bool epoch_saves_next = documents_done(l) == t->train.count && t->dev.count == 0;
        if (every && t->state.step % every == 0 && !epoch_saves_next)
            SL_TRY(save(l, false, error));
    }
    return l->saved_step == t->state.step ? SL_OK : save(l, false, error);
}

sl_status sl_training_run(sl_training *t, const volatile sig_atomic_t *stop, sl_error *error) {
    loop l = {.training = t,
              .config = &t->spec.config,
              .stop = stop,
              .order = sl_allocate(t->train.count, sizeof *l.order),
              .tasks =
                  sl_allocate(sl_min(t->train.count, t->state.config.training.documents_per_step),
                              sizeof *l.tasks),
              .saved_step = t->state.step};
    sl_status status = l.order && l.tasks ? run_loop(&l, error) : sl_out_of_memory(error);
    free(l.order);
    free(l.tasks);
    sl_gradients_free(&l.gradients);
    if (status == SL_OK && t->engine.model) /* validation and saving come after the last step */
        status = sl_placement_check_memory(t->ranks, &t->engine, t->log, error);
    if (status == SL_OK)
        sl_report_end(t);
    return status;
}
