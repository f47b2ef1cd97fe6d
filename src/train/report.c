#include "train/report.h"

#include <inttypes.h>
#include <math.h>

#include "base/json.h"
#include "base/system.h"

static void describe_memory(sl_training *t, sl_text *text) {
    sl_text_printf(text, "RAM %s", sl_label_bytes(sl_resident_bytes()).text);
    if (!t->state.on_cpu)
        sl_text_printf(text, "  GPU %s",
                       sl_label_bytes(t->engine.backend.ops->memory(&t->engine.backend).held).text);
}

void sl_report_progress(sl_training *t, const sl_epoch_clock *clock, double loss) {
    const int64_t epochs = t->state.config.training.epochs,
                  most = t->state.config.training.max_steps;
    int64_t later = (epochs - t->state.epochs_done - 1) * t->train.epoch_words;
    if (most) {
        double a_step = (double)t->train.epoch_words / (double)sl_training_steps_an_epoch(t);
        double left = (double)(most - t->state.step) * a_step;
        later = (int64_t)fmin((double)later, left - (double)(clock->words - clock->words_done));
    }
    char task[64];
    snprintf(task, sizeof task, "epoch %" PRId64 "/%" PRId64, t->state.epochs_done + 1, epochs);
    sl_text detail = {0};
    describe_memory(t, &detail);
    if (isfinite(loss))
        sl_text_printf(&detail, "  loss %.4g", loss);
    sl_log_progress(t->log, (sl_progress){task, "words", clock->words_done, clock->words, later,
                                          sl_text_string(&detail)});
    sl_text_free(&detail);
}

/* Frees the line. */
static sl_status log_line(sl_training *t, json_t *line, sl_error *error) {
    if (sl_is_rank_zero(t->ranks))
        return sl_run_folder_log(&t->folder, line, error);
    json_decref(line);
    return SL_OK;
}

sl_status sl_report_step(sl_training *t, const sl_step_result *result, sl_error *error) {
    json_t *line = json_pack(
        "{sIsIsosfsfsIsfsIsoso*so*}", "step", (json_int_t)t->state.step, "epoch",
        (json_int_t)t->state.epochs_done + 1, "loss", sl_json_number(result->loss), "learning_rate",
        result->rates.learning_rate, "encoder_learning_rate", result->rates.encoder_learning_rate,
        "words", (json_int_t)result->words, "seconds", result->seconds, "peak_bytes",
        (json_int_t)result->peak_bytes, "gradient_norm", sl_json_number(result->norm), "loss_scale",
        t->engine.model->scales_loss ? json_real(result->loss_scale) : NULL, "skipped",
        isfinite(result->norm) ? NULL : json_true());
    return log_line(t, line, error);
}

void sl_report_skip(const sl_training *t, const char *document) {
    if (t->engine.model->scales_loss)
        sl_note(t->log,
                "step %" PRId64 ": fp16 overflowed, so the update is skipped and the loss "
                "scale is now %g",
                t->state.step, t->engine.optimizer.loss_scale);
    else
        sl_warn(t->log,
                "step %" PRId64 ", from %s: the gradient is not finite, so the update is skipped",
                t->state.step, document);
}

/* Corpora that do not mark singletons still have a stray few. */
static void warn_of_singletons(const sl_training *t, const sl_evaluation *evaluation) {
    bool marked = 100 * evaluation->singletons.in_key > evaluation->gold_spans;
    if (marked != t->state.config.model.singletons)
        sl_warn(t->log,
                "the validation data %s singletons (clusters of one mention), so "
                "model.singletons=%s lowers its F1",
                marked ? "marks" : "does not mark", marked ? "false" : "true");
}

sl_status sl_report_start(sl_training *t, const sl_evaluation *evaluation, sl_error *error) {
    sl_note(t->log, "before step 1: dev F1 %.2f  mention recall %.1f", 100 * t->state.start_f1,
            100 * sl_evaluation_mention_recall(evaluation));
    return log_line(t,
                    json_pack("{sisnso}", "epoch", 0, "mean_loss", "validation",
                              sl_evaluation_json(evaluation)),
                    error);
}

sl_status sl_report_epoch(sl_training *t, const sl_epoch_clock *clock,
                          const sl_evaluation *evaluation, sl_error *error) {
    double loss = t->state.epoch_loss / (double)sl_training_steps_an_epoch(t);
    sl_text text = {0};
    sl_text_printf(&text, "epoch %" PRId64 "/%" PRId64 ": loss %.4g", t->state.epochs_done,
                   t->state.config.training.epochs, loss);
    if (t->dev.count)
        sl_text_printf(&text, "  dev F1 %.2f%s  mention recall %.1f",
                       100 * sl_scores_conll(&evaluation->scores).f1,
                       t->state.best_epoch == t->state.epochs_done ? " (best)" : "",
                       100 * sl_evaluation_mention_recall(evaluation));
    if (clock->seconds_timed > 0)
        sl_text_printf(
            &text, "  %s words/s",
            sl_label_count((int64_t)((double)clock->words_timed / clock->seconds_timed)).text);
    sl_text_add(&text, "  ");
    describe_memory(t, &text);
    sl_note(t->log, "%s", sl_text_string(&text));
    sl_text_free(&text);
    if (t->state.epochs_done == 1 && t->dev.count)
        warn_of_singletons(t, evaluation);
    json_t *line =
        json_pack("{sIsfso*}", "epoch", (json_int_t)t->state.epochs_done, "mean_loss", loss,
                  "validation", t->dev.count ? sl_evaluation_json(evaluation) : NULL);
    return log_line(t, line, error);
}

void sl_report_end(const sl_training *t) {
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
    if (state->best_epoch && state->best_f1 < state->start_f1)
        sl_warn(t->log,
                "no epoch reached the dev F1 of the model that the run started from, %.2f; try "
                "lower learning rates, or keep that model",
                100 * state->start_f1);
    if (!sl_is_folder(t->folder.best.text))
        sl_warn(t->log, "the run is finished, but %s is gone; the latest model is in %s",
                t->folder.best.text, t->folder.last.text);
    else if (state->best_epoch)
        sl_note(t->log, "Finished. The best model, of epoch %" PRId64 " with dev F1 %.2f, is in %s",
                state->best_epoch, 100 * state->best_f1, t->folder.best.text);
    else
        sl_note(t->log, "Finished. The model is in %s", t->folder.best.text);
}
