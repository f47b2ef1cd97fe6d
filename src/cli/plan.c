#include "cli/plan.h"

#include "cli/formats.h"
#include "cli/scores.h"
#include "cli/settings.h"
#include "plan/report.h"
#include "predict/files.h"
#include "train/setup.h"

static sl_status verdict(const sl_engine *engine, sl_error *error) {
    return engine->planner.fits ? SL_OK : sl_refuse_with_advice(&engine->planner, error);
}

sl_status sl_print_plan(const sl_engine *engine, sl_error *error) {
    sl_text table = {0}, safe = {0};
    sl_plan_report_text(&engine->planner, engine->backend.name, &table);
    sl_text_append_printable(&safe, table.data, table.length);
    puts(sl_text_string(&safe));
    sl_text_free(&table);
    sl_text_free(&safe);
    return verdict(engine, error);
}

static sl_status print(const sl_engine *engine, const sl_arguments *arguments, sl_error *error) {
    bool assumed = sl_argument(arguments, "words");
    json_int_t candidates = engine->planner.terms.config->model.max_span_width;
    if (!sl_argument(arguments, "json")) {
        sl_status status = sl_print_plan(engine, error);
        if (assumed)
            printf("Assumed for each word: %g pieces and %lld candidates\n",
                   SL_ASSUMED_PIECES_A_WORD, candidates);
        return status;
    }
    json_t *plan = sl_plan_report_json(&engine->planner);
    if (assumed) {
        json_object_set_new(plan, "pieces_per_word", json_real(SL_ASSUMED_PIECES_A_WORD));
        json_object_set_new(plan, "candidates_per_word", json_integer(candidates));
    }
    SL_TRY(sl_print_scores_json(plan, error));
    return verdict(engine, error);
}

static sl_status plan_words(const sl_model_spec *spec, bool training, const sl_arguments *arguments,
                            const sl_settings *settings, const sl_log *log, sl_error *error) {
    int64_t words = 0;
    SL_TRY(sl_integer_argument(arguments, "words", 1, SL_MOST_SYNTHETIC_WORDS, &words, error));
    sl_dataset dataset = {0};
    sl_engine engine = {0};
    sl_status status;
    if (training)
        SL_CHECK(
            sl_dataset_synthetic(&dataset, words, SL_ASSUMED_PIECES_A_WORD, &spec->config, error));
    sl_job job = {.spec = spec,
                  .devices = settings->devices,
                  .training = training,
                  .data_bytes = dataset.bytes,
                  .document_bytes = dataset.document_bytes,
                  .list_documents = training ? sl_dataset_plan : sl_predictor_plan_synthetic,
                  .context = training ? (void *)&dataset : &words};
    SL_CHECK(sl_engine_plan(&engine, &job, log, error));
    status = print(&engine, arguments, error);
done:
    sl_engine_close(&engine);
    sl_dataset_free(&dataset);
    return status;
}

static sl_status plan_inputs(sl_model_spec *spec, const sl_arguments *arguments,
                             const sl_settings *settings, const sl_log *log, sl_error *error) {
    const char *inputs[] = {sl_argument(arguments, "train"), sl_argument(arguments, "dev")};
    int count = !!inputs[0] + !!inputs[1];
    if (count == 0)
        return sl_fail_as(
            SL_ERROR_USAGE, error,
            "give the documents to plan for with --train FILE, or a size with --words N");
    sl_outputs outputs = sl_outputs_of(NULL, NULL);
    sl_files files = {
        .spec = spec,
        .inputs = inputs[0] ? inputs : inputs + 1,
        .input_count = count,
        .reading = {.from = sl_argument(arguments, "from"), .outputs = &outputs, .log = log},
        .devices = settings->devices};
    sl_engine engine;
    sl_status status = sl_files_plan(&files, &engine, log, error);
    if (status == SL_OK)
        status = print(&engine, arguments, error);
    sl_engine_close(&engine);
    return status;
}

static sl_status plan_prediction(const sl_arguments *arguments, const sl_settings *settings,
                                 const sl_log *log, sl_error *error) {
    sl_model_spec spec;
    sl_status status =
        sl_model_spec_open_model(&spec, arguments->operands[0], settings->assignments, log, error);
    if (status == SL_OK && sl_argument(arguments, "words"))
        status = plan_words(&spec, false, arguments, settings, log, error);
    else if (status == SL_OK)
        status = plan_inputs(&spec, arguments, settings, log, error);
    sl_model_spec_close(&spec);
    return status;
}

static sl_status plan_training(const sl_arguments *arguments, const sl_settings *settings,
                               const sl_log *log, sl_error *error) {
    sl_config config;
    SL_TRY(sl_settings_config(settings, arguments, &config, log, error));
    sl_training_request request = {.config = &config,
                                   .config_path = arguments->operands[0],
                                   .from = sl_argument(arguments, "from"),
                                   .devices = settings->devices};
    sl_training training = {0};
    sl_status status;
    if (sl_argument(arguments, "words")) {
        SL_CHECK(sl_model_spec_open_config(&training.spec, &config, request.config_path, NULL, log,
                                           error));
        status = plan_words(&training.spec, true, arguments, settings, log, error);
    } else {
        SL_CHECK(sl_training_plan(&training, &request, log, error));
        status = print(&training.engine, arguments, error);
    }
done:
    sl_training_close(&training);
    return status;
}

static sl_status run(const sl_arguments *arguments, const sl_log *log, sl_error *error) {
    sl_settings settings;
    SL_TRY(sl_settings_parse(&settings, arguments, error));
    if (sl_argument(arguments, "words") &&
        (sl_argument(arguments, "train") || sl_argument(arguments, "dev")))
        return sl_fail_as(SL_ERROR_USAGE, error, "give --words or documents, not both");
    if (sl_names_model(arguments->operands[0]))
        return plan_prediction(arguments, &settings, log, error);
    return plan_training(arguments, &settings, log, error);
}

static const sl_flag flags[] = {
    {"train", 0, "FILE", "the documents to train on, or for a MODEL to predict", false},
    {"dev", 0, "FILE", "the validation documents", false},
    {"words", 0, "N", "plan for one document of this many words instead", false},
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
    .flags = {flags, sl_model_flags, sl_input_flags},
    .run = run,
};
