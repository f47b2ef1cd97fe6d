#include "plan/advice.h"

#include <inttypes.h>
#include <math.h>

#include "base/array.h"
#include "plan/host_memory.h"
#include "plan/report.h"

typedef struct {
    const sl_planner *planner;
    sl_error *error;
    int listed;
} advisor;

static sl_status add_hardest(sl_planner *trial, const sl_example *shape, sl_task task,
                             sl_error *error) {
    const sl_config *config = trial->terms.config;
    int64_t most = task == SL_TRAIN ? config->training.max_words : config->prediction.window_words;
    sl_tiling unused;
    if (!shape->name)
        return SL_OK;
    if (!most || most >= shape->words)
        return sl_planner_add(trial, shape, task, 0, &unused, error);
    /* A part of the document may be denser in pieces than the whole. */
    double pieces_a_word = 1.25 * (double)shape->piece_count / (double)shape->words;
    sl_example part;
    SL_TRY(sl_example_synthetic(&part, most, pieces_a_word, config, error));
    int64_t host_bytes = 0;
    if (task != SL_TRAIN) {
        task = SL_PREDICT_WINDOW;
        host_bytes = trial->terms.document_bytes +
                     sl_window_host_bytes(&part, config, trial->model->span_width);
    }
    sl_status status = sl_planner_add(trial, &part, task, host_bytes, &unused, error);
    sl_example_free(&part);
    return status;
}

/* The least that the hardest documents need under other settings. */
static int64_t least_bytes(const sl_planner *planner, const sl_config *config) {
    sl_planning terms = planner->terms;
    terms.config = config;
    terms.budget = 0;
    if (config->precision != planner->terms.config->precision)
        terms.traits.precision = config->precision;
    terms.optimizer_on_host = !terms.traits.on_host && config->memory.optimizer_on_host != SL_NO;
    sl_planner trial;
    sl_error ignored;
    sl_status status = sl_planner_open(&trial, terms, &ignored);
    for (sl_task task = 0; task < SL_TASKS && status == SL_OK; task++)
        status = add_hardest(&trial, &planner->hardest[task].shape, task, &ignored);
    int64_t bytes = status == SL_OK ? sl_planner_peak(&trial).bytes : INT64_MAX;
    sl_planner_close(&trial);
    return bytes;
}

static void list(advisor *a, const char *option, int64_t bytes, const char *effect) {
    sl_error_append(a->error, "\n  %-40s %10s  %s", option, sl_label_bytes(bytes).text, effect);
    a->listed++;
}

/* `changes` are KEY=VALUE, up to a NULL. Lists them if the job then fits. */
static bool offer(advisor *a, const char *const *changes, const char *effect) {
    sl_config config = *a->planner->terms.config;
    sl_text option = {0};
    sl_error ignored;
    bool valid = true;
    for (; *changes; changes++) {
        valid &= sl_config_assign(&config, *changes, &ignored) == SL_OK;
        sl_text_printf(&option, "%s--set %s", option.length ? " " : "", *changes);
    }
    int64_t bytes = valid ? least_bytes(a->planner, &config) : INT64_MAX;
    bool fits = bytes <= a->planner->terms.budget;
    if (fits)
        list(a, sl_text_string(&option), bytes, effect);
    sl_text_free(&option);
    return fits;
}

static bool offer_number(advisor *a, const char *also, const char *key, double value,
                         const char *effect) {
    char change[96];
    snprintf(change, sizeof change, "%s=%.10g", key, value);
    return offer(a, (const char *[]){change, also, NULL}, effect);
}

static void offer_automatic_settings(advisor *a) {
    const sl_config *config = a->planner->terms.config;
    const char *changes[6] = {0}, **next = changes;
    if (config->memory.recompute != SL_RECOMPUTE_AUTO)
        *next++ = "memory.recompute=auto";
    if (config->memory.segments_per_batch)
        *next++ = "memory.segments_per_batch=auto";
    if (config->memory.span_tile)
        *next++ = "memory.span_tile=auto";
    if (config->memory.pair_tile)
        *next++ = "memory.pair_tile=auto";
    if (config->memory.optimizer_on_host != SL_AUTO)
        *next++ = "memory.optimizer_on_host=auto";
    if (next != changes)
        offer(a, changes, "same result");
}

static void offer_frozen_layers(advisor *a, const char *also) {
    const sl_planning *terms = &a->planner->terms;
    for (int64_t frozen = terms->config->encoder.frozen_layers + 1;
         frozen <= terms->architecture->layers; frozen++)
        if (offer_number(a, also, "encoder.frozen_layers", (double)frozen,
                         "changes the result: trains fewer layers"))
            return;
}

static void offer_parts(advisor *a, const sl_hardest *hardest, const char *key,
                        const char *effect) {
    for (int64_t words = hardest->shape.words / 200 * 100; words >= 100; words = words / 200 * 100)
        if (offer_number(a, NULL, key, (double)words, effect))
            return;
}

static void offer_training_changes(advisor *a) {
    static const char *const adafactor = "training.optimizer=adafactor";
    const sl_config *config = a->planner->terms.config;
    bool needs_both =
        config->training.optimizer == SL_ADAMW &&
        !offer(a, (const char *[]){adafactor, NULL}, "changes the result: another optimizer");
    offer_frozen_layers(a, NULL);
    if (needs_both && !config->encoder.lora_rank)
        offer_frozen_layers(a, adafactor);
    if (!config->encoder.lora_rank)
        offer_number(a, NULL, "encoder.lora_rank", 8, "changes the result: trains only adapters");
    offer_parts(a, &a->planner->hardest[SL_TRAIN], "training.max_words",
                "changes the result: splits long documents");
}

/* On the CPU. Training in bf16 keeps rounded copies of frozen weights. */
static void offer_precision(advisor *a) {
    const sl_planning *terms = &a->planner->terms;
    if (terms->training && terms->traits.precision == SL_PRECISION_BF16)
        offer(a, (const char *[]){"precision=fp32", NULL}, "changes the result: rounds less");
    else if (!terms->training && terms->traits.precision != SL_PRECISION_INT8)
        offer(a, (const char *[]){"precision=int8", NULL}, "changes the result: rounds more");
}

static void offer_pruning(advisor *a) {
    double spans = a->planner->terms.config->model.spans_per_word;
    for (int quarters = 3; quarters > 0; quarters--)
        if (offer_number(a, NULL, "model.spans_per_word", spans * quarters / 4,
                         "changes the result: finds fewer mentions"))
            return;
}

sl_status sl_refuse_with_advice(const sl_planner *planner, sl_error *error) {
    const sl_hardest *subject = sl_plan_report_subject(planner);
    int64_t needed = sl_planner_peak(planner).bytes;
    sl_error_set(error, "%s", "");
    if (subject)
        sl_error_set(error, "%s, %s words: ", subject->shape.name,
                     sl_label_count(subject->shape.words).text);
    sl_error_append(
        error, "%s needs %s (%" PRId64 " bytes), but the budget is %s. These would fit:",
        subject == &planner->hardest[SL_TRAIN] ? "training" : "prediction",
        sl_label_bytes(needed).text, needed, sl_label_bytes(planner->terms.budget).text);
    advisor a = {.planner = planner, .error = error};
    char budget[48];
    snprintf(budget, sizeof budget, "--budget %" PRId64 "MiB", sl_divide_up(needed, 1 << 20));
    list(&a, budget, needed, "same result");
    offer_automatic_settings(&a);
    if (planner->terms.traits.on_host)
        offer_precision(&a);
    if (planner->terms.training)
        offer_training_changes(&a);
    if (subject && subject != &planner->hardest[SL_TRAIN])
        offer_parts(&a, subject, "prediction.window_words",
                    "changes the result: reads less at once");
    offer_pruning(&a);
    return SL_ERROR_BUDGET;
}
