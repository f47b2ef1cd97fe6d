#include "cli/plan.h"

#include "cli/formats.h"
#include "cli/scores.h"
#include "cli/settings.h"
#include "model_io/model_spec.h"
#include "predict/files.h"
#include "train/setup.h"

static sl_status print_table(const void *unused, const sl_planner *planner, const char *device,
                             sl_error *error) {
    (void)unused, (void)error;
    sl_text table = {0}, safe = {0};
    sl_plan_report_text(planner, device, &table);
    sl_text_append_printable(&safe, table.data, table.length);
    puts(sl_text_string(&safe));
    sl_text_free(&table);
    sl_text_free(&safe);
    return SL_OK;
}

const sl_plan_viewer sl_plan_table = {print_table, NULL};

static sl_status print(const void *arguments, const sl_planner *planner, const char *device,
                       sl_error *error) {
    bool assumed = sl_argument(arguments, "words");
    json_int_t candidates = planner->terms.config->model.max_span_width;
    if (!sl_argument(arguments, "json")) {
        SL_TRY(print_table(NULL, planner, device, error));
        if (assumed)
            printf("Assumed for each word: %g pieces and %lld candidates\n",
                   SL_ASSUMED_PIECES_A_WORD, candidates);
        return SL_OK;
    }
    json_t *plan = sl_plan_report_json(planner);
    if (assumed) {
        json_object_set_new(plan, "pieces_per_word", json_real(SL_ASSUMED_PIECES_A_WORD));
        json_object_set_new(plan, "candidates_per_word", json_integer(candidates));
    }
    return sl_print_scores_json(plan, error);
}

static sl_status plan_prediction(const sl_arguments *arguments, const sl_settings *settings,
                                 int64_t words, const sl_log *log, sl_error *error) {
    const char *inputs[SL_MOST_CORPORA + 1], *dev = sl_argument(arguments, "dev");
    for (int i = 0; i < settings->corpus_count; i++)
        inputs[i] = settings->corpora[i].path;
    inputs[settings->corpus_count] = dev;
    sl_outputs outputs = sl_outputs_of(NULL, NULL);
    sl_files files = {.model = arguments->operands[0],
                      .assignments = settings->assignments,
                      .inputs = inputs,
                      .input_count = settings->corpus_count + !!dev,
                      .reading = sl_reading_arguments(arguments, &outputs, log),
                      .words = words,
                      .devices = settings->devices};
    if (sl_argument(arguments, "overrides"))
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "%s is a model, which plans prediction: change its keys with --set. To "
                          "plan its training, use train --dry-run",
                          files.model);
    if (files.input_count == 0 && !words)
        return sl_fail_as(
            SL_ERROR_USAGE, error,
            "give the documents to plan for with --train FILE, or a size with --words N");
    if (dev)
        sl_note(
            log,
            "%s is a model, so this plans prediction. To plan its training, use train --dry-run.",
            files.model);
    return sl_files_plan(&files, (sl_plan_viewer){print, arguments}, log, error);
}

static sl_status plan_training(const sl_arguments *arguments, const sl_settings *settings,
                               int64_t words, const sl_log *log, sl_error *error) {
    if (sl_argument(arguments, "mentions-field"))
        return sl_fail_as(SL_ERROR_USAGE, error, "--mentions-field is for a MODEL's prediction");
    sl_config config;
    SL_TRY(sl_settings_config(settings, arguments, &config, log, error));
    sl_training_request request = {.config = &config,
                                   .config_path = arguments->operands[0],
                                   .corpora = settings->corpora,
                                   .corpus_count = settings->corpus_count,
                                   .reading = sl_reading_arguments(arguments, NULL, log),
                                   .words = words,
                                   .devices = settings->devices};
    return sl_training_plan(&request, (sl_plan_viewer){print, arguments}, log, error);
}

static sl_status run(const sl_arguments *arguments, const sl_log *log, sl_error *error) {
    sl_settings settings;
    int64_t words = 0;
    SL_TRY(sl_settings_parse(&settings, arguments, error));
    SL_TRY(sl_integer_argument(arguments, "words", 1, SL_MOST_SYNTHETIC_WORDS, &words, error));
    if (words && (sl_argument(arguments, "train") || sl_argument(arguments, "dev")))
        return sl_fail_as(SL_ERROR_USAGE, error, "give --words or documents, not both");
    if (sl_names_model(arguments->operands[0]))
        return plan_prediction(arguments, &settings, words, log, error);
    return plan_training(arguments, &settings, words, log, error);
}

static const sl_flag flags[] = {
    {"train", 0, "FILE", "the documents to train on, or for a MODEL to predict", true},
    {"weight", 0, "W", "as for train", true},
    {"dev", 0, "FILE", "the validation documents", false},
    {"words", 0, "N", "plan for one document of this many words instead", false},
    {"overrides", 'o', "JSON", "change CONFIG's own keys, as for train", false},
    {"json", 0, NULL, "print the plan as JSON", false},
    {0},
};

const sl_command sl_plan_command = {
    .name = "plan",
    .usage = "CONFIG|MODEL (--train FILE [--dev FILE] | --words N) [--json]",
    .summary = "Says how much memory a job needs, and whether it fits.\n"
               "A CONFIG plans training, and a MODEL prediction. No weights are loaded, and the\n"
               "card need not be here: --device cuda --budget 14GiB.",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {flags, sl_model_flags, sl_input_flags, sl_mention_flags},
    .run = run,
};
