#include "train/loop.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/json.h"
#include "base/random.h"
#include "base/system.h"
#include "distributed/allreduce.h"
#include "distributed/placement.h"
#include "evaluate/evaluation.h"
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
    int64_t saved_step, skips_in_a_row;
    int64_t words_done, words_timed; /* in this epoch; and of those, by this process */
    double seconds_timed;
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
    l->words_done = l->words_timed = 0;
    l->seconds_timed = 0;
    for (int64_t i = 0; i < documents_done(l); i++)
        l->words_done += train->entries[l->order[i]].example.words;
}

static sl_memory memory_of(const loop *l) {
    sl_backend *backend = &l->training->engine.backend;
    return backend->ops->memory(backend);
}

static void describe_memory(const loop *l, sl_text *text) {
    sl_text_printf(text, "RAM %s", sl_label_bytes(sl_resident_bytes()).text);
    if (!l->training->state.on_cpu)
        sl_text_printf(text, "  GPU %s", sl_label_bytes(memory_of(l).held).text);
}

static void show_progress(const loop *l, double loss) {
    const sl_training *t = l->training;
    const int64_t epochs = l->config->training.epochs, most = l->config->training.max_steps;
    int64_t later = (epochs - t->state.epochs_done - 1) * t->train.words;
    if (most) {
        double a_step = (double)t->train.words / (double)sl_training_steps_an_epoch(t);
        double left = (double)(most - t->state.step) * a_step;
        later = (int64_t)fmin((double)later, left - (double)(t->train.words - l->words_done));
    }
    char task[64];
    snprintf(task, sizeof task, "epoch %" PRId64 "/%" PRId64, t->state.epochs_done + 1, epochs);
    sl_text detail = {0};
    describe_memory(l, &detail);
    if (isfinite(loss))
        sl_text_printf(&detail, "  loss %.4g", loss);
    sl_log_progress(t->log, (sl_progress){task, "words", l->words_done, t->train.words, later,
                                          sl_text_string(&detail)});
    sl_text_free(&detail);
}

typedef struct {
    sl_rates rates;
    double loss, norm, loss_scale, seconds;
    int64_t words, peak_bytes;
} step_result;

/* Runs this rank's share of a step's documents. Their dropout does not depend on who runs them. */
static void run_documents(loop *l, const int64_t *documents, int64_t count, step_result *result) {
    sl_training *t = l->training;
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
                        .gradient_scale = (float)(result->loss_scale / (double)count)};
        sl_pass_output output = {0};
        sl_pass_run(&pass, &output);
        result->loss += output.loss / (double)count;
    }
}

/* Gives every rank the whole step's loss, gradients and norm. The norm is rank 0's, so that all
 * clip, skip and scale alike even if their devices round differently. */
static sl_status combine_ranks(sl_training *t, step_result *result, sl_error *error) {
    sl_backend *backend = &t->engine.backend;
    const void *losses;
    SL_TRY(sl_ranks_gather(t->ranks, &result->loss, sizeof result->loss, &losses, error));
    result->loss = 0;
    for (int rank = 0; rank < t->ranks->place.size; rank++)
        result->loss += ((const double *)losses)[rank];
    SL_TRY(sl_allreduce_sum(t->ranks, backend, t->engine.model->all.gradient, error));
    if (sl_is_rank_zero(t->ranks)) {
        sl_backend_begin(backend);
        result->norm = sl_optimizer_norm(&t->engine.optimizer);
        SL_TRY(sl_backend_finish(backend, error));
    }
    return sl_ranks_broadcast(t->ranks, &result->norm, sizeof result->norm, error);
}

static sl_status compute_step(loop *l, step_result *result, sl_error *error) {
    sl_training *t = l->training;
    sl_engine *engine = &t->engine;
    int64_t first = documents_done(l), step = t->state.step + 1;
    int64_t count = sl_min(l->config->training.documents_per_step, t->train.count - first);
    int64_t steps = l->config->training.epochs * sl_training_steps_an_epoch(t);
    double started = sl_seconds();
    *result = (step_result){.rates = sl_scheduled_rates(l->config, step, steps),
                            .loss_scale = engine->optimizer.loss_scale};
    for (int64_t i = 0; i < count; i++)
        l->tasks[i].cost = t->train.entries[l->order[first + i]].example.piece_count;
    SL_TRY(sl_ranks_balance(t->ranks, l->tasks, count, error));
    sl_backend_begin(&engine->backend);
    run_documents(l, l->order + first, count, result);
    if (sl_ranks_is_single(t->ranks)) {
        result->norm = sl_optimizer_norm(&engine->optimizer);
    } else {
        SL_TRY(sl_backend_finish(&engine->backend, error));
        SL_TRY(combine_ranks(t, result, error));
        sl_backend_begin(&engine->backend);
    }
    sl_optimizer_apply(&engine->optimizer, result->rates, result->norm);
    SL_TRY(sl_backend_finish(&engine->backend, error));
    result->seconds = sl_seconds() - started;
    SL_TRY(sl_placement_check_memory(t->ranks, engine, t->log, error));
    result->peak_bytes = memory_of(l).peak;
    return sl_ranks_maximum(t->ranks, &result->peak_bytes, error);
}

/* Frees the line. */
static sl_status log_line(sl_training *t, json_t *line, sl_error *error) {
    if (sl_is_rank_zero(t->ranks))
        return sl_run_folder_log(&t->folder, line, error);
    json_decref(line);
    return SL_OK;
}

static bool is_fp16(const loop *l) {
    return l->training->engine.backend.traits.precision == SL_PRECISION_FP16;
}

static sl_status log_step(const loop *l, const step_result *result, sl_error *error) {
    sl_training *t = l->training;
    json_t *line = json_pack(
        "{sIsIsosfsfsIsfsIsoso*so*}", "step", (json_int_t)t->state.step, "epoch",
        (json_int_t)t->state.epochs_done + 1, "loss", sl_json_number(result->loss), "learning_rate",
        result->rates.learning_rate, "encoder_learning_rate", result->rates.encoder_learning_rate,
        "words", (json_int_t)result->words, "seconds", result->seconds, "peak_bytes",
        (json_int_t)result->peak_bytes, "gradient_norm", sl_json_number(result->norm), "loss_scale",
        is_fp16(l) ? json_real(result->loss_scale) : NULL, "skipped",
        isfinite(result->norm) ? NULL : json_true());
    return log_line(t, line, error);
}

static sl_status report_skip(loop *l, const char *document, sl_error *error) {
    const sl_training *t = l->training;
    if (++l->skips_in_a_row >= MOST_SKIPS_IN_A_ROW)
        return sl_fail(error,
                       "%d steps in a row had a gradient that is not finite; lower the "
                       "learning rates%s",
                       MOST_SKIPS_IN_A_ROW, is_fp16(l) ? ", or set precision=bf16 or fp32" : "");
    if (is_fp16(l))
        sl_note(t->log,
                "step %" PRId64 ": fp16 overflowed, so the update is skipped and the loss "
                "scale is now %g",
                t->state.step, t->engine.optimizer.loss_scale);
    else
        sl_warn(t->log,
                "step %" PRId64 ", from %s: the gradient is not finite, so the update is skipped",
                t->state.step, document);
    return SL_OK;
}

static sl_status take_step(loop *l, sl_error *error) {
    sl_training *t = l->training;
    const char *document = t->train.entries[l->order[documents_done(l)]].example.name;
    step_result result;
    if (l->words_timed == 0)
        show_progress(l, NAN);
    SL_TRY(compute_step(l, &result, error));
    t->state.step++;
    t->state.epoch_loss += isfinite(result.loss) ? result.loss : 0;
    l->words_done += result.words;
    l->words_timed += result.words;
    l->seconds_timed += result.seconds;
    SL_TRY(log_step(l, &result, error));
    show_progress(l, result.loss);
    if (!isfinite(result.norm))
        return report_skip(l, document, error);
    l->skips_in_a_row = 0;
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

/* Corpora that do not mark singletons still have a stray few. */
static void warn_of_singletons(const loop *l, const sl_evaluation *evaluation) {
    bool marked = 100 * evaluation->singletons.in_key > evaluation->gold_spans;
    if (marked != l->config->model.singletons)
        sl_warn(l->training->log,
                "the validation data %s singletons (clusters of one mention), so "
                "model.singletons=%s lowers its F1",
                marked ? "marks" : "does not mark", marked ? "false" : "true");
}

static sl_status report_epoch(const loop *l, const sl_evaluation *evaluation, sl_error *error) {
    sl_training *t = l->training;
    double loss = t->state.epoch_loss / (double)sl_training_steps_an_epoch(t);
    sl_text text = {0};
    sl_text_printf(&text, "epoch %" PRId64 "/%" PRId64 ": loss %.4g", t->state.epochs_done,
                   l->config->training.epochs, loss);
    if (t->dev.count)
        sl_text_printf(&text, "  dev F1 %.2f%s  mention recall %.1f",
                       100 * sl_scores_conll(&evaluation->scores).f1,
                       t->state.best_epoch == t->state.epochs_done ? " (best)" : "",
                       100 * sl_evaluation_mention_recall(evaluation));
    if (l->seconds_timed > 0)
        sl_text_printf(&text, "  %s words/s",
                       sl_label_count((int64_t)((double)l->words_timed / l->seconds_timed)).text);
    sl_text_add(&text, "  ");
    describe_memory(l, &text);
    sl_note(t->log, "%s", sl_text_string(&text));
    sl_text_free(&text);
    if (t->state.epochs_done == 1 && t->dev.count)
        warn_of_singletons(l, evaluation);
    json_t *line =
        json_pack("{sIsfso*}", "epoch", (json_int_t)t->state.epochs_done, "mean_loss", loss,
                  "validation", t->dev.count ? sl_evaluation_json(evaluation) : NULL);
    return log_line(t, line, error);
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
    SL_TRY(report_epoch(l, &evaluation, error));
    state->epoch_loss = 0;
    start_epoch(l);
    return save(l, is_best, error);
}

static sl_status run_loop(loop *l, sl_error *error) {
    sl_training *t = l->training;
    int64_t every = l->config->training.checkpoint_every;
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

static void report_end(const sl_training *t) {
    const sl_run_state *state = &t->state;
    const char *folder = t->folder.path.text;
    if (!sl_training_is_over(t)) {
        sl_note(t->log, "Stopped after step %" PRId64 "; --recover goes on from %s.", state->step,
                folder);
        return;
    }
    int64_t most = state->config.training.max_steps;
    if (state->epochs_done < state->config.training.epochs)
        sl_note(t->log, "Stopped early after step %" PRId64 ", by %s.", state->step,
                most && state->step >= most ? "training.max_steps" : "training.patience");
    if (!sl_is_folder(t->folder.best.text))
        sl_warn(t->log, "the run is finished, but %s is gone; the latest model is in %s",
                t->folder.best.text, t->folder.last.text);
    else if (state->best_epoch)
        sl_note(t->log, "Finished. The best model, of epoch %" PRId64 " with dev F1 %.2f, is in %s",
                state->best_epoch, 100 * state->best_f1, t->folder.best.text);
    else
        sl_note(t->log, "Finished. The model is in %s", t->folder.best.text);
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
    if (status == SL_OK && t->engine.model) /* validation and saving come after the last step */
        status = sl_placement_check_memory(t->ranks, &t->engine, t->log, error);
    if (status == SL_OK)
        report_end(t);
    return status;
}
