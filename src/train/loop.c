#include "train/loop.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "distributed/placement.h"
#include "train/mixture.h"
#include "train/report.h"
#include "train/saving.h"
#include "train/step.h"

/* fp16 may need a few dozen halvings of its scale. Past that, the weights are beyond help. */
enum { MOST_SKIPS_IN_A_ROW = 50 };

typedef struct {
    sl_training *training;
    const sl_config *config;
    const volatile sig_atomic_t *stop;
    int64_t *order; /* of the documents in the epoch at hand */
    sl_stepper stepper;
    int64_t saved_step, skips_in_a_row;
    sl_epoch_clock clock;
} loop;

static int64_t documents_done(const loop *l) {
    const sl_training *t = l->training;
    int64_t steps = t->state.step - t->state.epochs_done * sl_training_steps_an_epoch(t);
    return sl_min(steps * l->config->training.documents_per_step, t->train.epoch_count);
}

static sl_status start_epoch(loop *l, sl_error *error) {
    const sl_training *t = l->training;
    sl_mixture_seeds seeds = {sl_training_seed(t, SL_SEED_OF_ROUND, 0),
                              sl_training_seed(t, SL_SEED_OF_ORDER, t->state.epochs_done)};
    SL_TRY(sl_mixture_list(l->order, &t->train, t->state.epochs_done, l->config->training.shuffle,
                           seeds, error));
    l->clock = (sl_epoch_clock){0};
    for (int64_t i = 0; i < t->train.epoch_count; i++) {
        int64_t words = t->train.entries[l->order[i]].example.words;
        l->clock.words += words;
        l->clock.words_done += i < documents_done(l) ? words : 0;
    }
    return SL_OK;
}

static sl_status take_step(loop *l, sl_error *error) {
    sl_training *t = l->training;
    int64_t first = documents_done(l);
    int64_t count = sl_min(l->config->training.documents_per_step, t->train.epoch_count - first);
    const char *document = t->train.entries[l->order[first]].example.name;
    sl_step_result result;
    if (l->clock.words_timed == 0)
        sl_report_progress(t, &l->clock, NAN);
    SL_TRY(sl_stepper_run(&l->stepper, l->order + first, count, &result, error));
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

/* The score to improve on. It does not compete for best/. */
static sl_status validate_start(loop *l, sl_error *error) {
    sl_evaluation evaluation = {0};
    SL_TRY(validate(l, &evaluation, error));
    if (evaluation.documents < l->training->dev.count)
        return SL_OK;
    l->training->state.start_f1 = sl_scores_conll(&evaluation.scores).f1;
    return sl_report_start(l->training, &evaluation, error);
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
    SL_TRY(start_epoch(l, error));
    return save(l, is_best, error);
}

static sl_status run_loop(loop *l, sl_error *error) {
    sl_training *t = l->training;
    int64_t every = l->config->training.checkpoint_every;
    if (t->engine.model)
        SL_TRY(sl_stepper_create(&l->stepper, t, error));
    SL_TRY(start_epoch(l, error));
    if (t->starts_trained && t->dev.count)
        SL_TRY(validate_start(l, error));
    while (!sl_training_is_over(t)) {
        int64_t stop = *l->stop;
        SL_TRY(sl_ranks_maximum(t->ranks, &stop, error));
        t->stopped_by = (int)stop;
        if (stop)
            break;
        if (documents_done(l) == t->train.epoch_count) {
            SL_TRY(end_epoch(l, error));
            continue;
        }
        SL_TRY(take_step(l, error));
        bool epoch_saves_next = documents_done(l) == t->train.epoch_count && t->dev.count == 0;
        if (every && t->state.step % every == 0 && !epoch_saves_next)
            SL_TRY(save(l, false, error));
    }
    return l->saved_step == t->state.step ? SL_OK : save(l, false, error);
}

sl_status sl_training_run(sl_training *t, const volatile sig_atomic_t *stop, sl_error *error) {
    loop l = {.training = t,
              .config = &t->spec.config,
              .stop = stop,
              .order = sl_allocate(t->train.epoch_count, sizeof *l.order),
              .saved_step = t->state.step};
    sl_status status = l.order ? run_loop(&l, error) : sl_out_of_memory(error);
    free(l.order);
    sl_stepper_free(&l.stepper);
    if (status == SL_OK && t->engine.model) /* validation and saving come after the last step */
        status = sl_placement_check_memory(t->ranks, &t->engine, t->log, error);
    if (status == SL_OK)
        sl_report_end(t);
    return status;
}
