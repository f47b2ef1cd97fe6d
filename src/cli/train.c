#include <signal.h>

#include "cli/formats.h"
#include "cli/plan.h"
#include "cli/settings.h"
#include "run/training.h"

static volatile sig_atomic_t stop_signal;

static void ask_to_stop(int number) {
    stop_signal = number;
}

/* The first signal saves a checkpoint. A second Ctrl-C ends the program at once; SIGTERM does not,
 * since `timeout` and schedulers send it to both the process and its group. */
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = ask_to_stop, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    action.sa_flags |= SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
}

static sl_status train(const sl_training_request *request, const sl_log *log, sl_error *error) {
    sl_training training;
    sl_status status = sl_training_prepare(&training, request, log, error);
    if (status == SL_OK) {
        catch_signals();
        status = sl_training_run(&training, &stop_signal, error);
    }
    bool interrupted = status == SL_OK && !sl_training_is_over(&training);
    sl_training_close(&training);
    if (interrupted) { /* so that a shell or a scheduler sees that the run is unfinished */
        signal(stop_signal, SIG_DFL);
        raise(stop_signal);
    }
    return status;
}

static sl_status dry_run(const sl_training_request *request, const sl_log *log, sl_error *error) {
    sl_training training;
    sl_status status = sl_training_plan(&training, request, log, error);
    if (status == SL_OK)
        status = sl_print_plan(&training.engine, error);
    sl_training_close(&training);
    return status;
}

static sl_status run(const sl_arguments *arguments, const sl_log *log, sl_error *error) {
    bool recover = sl_argument(arguments, "recover"), force = sl_argument(arguments, "force");
    bool dry = sl_argument(arguments, "dry-run");
    const char *folder = sl_argument(arguments, "serialization-dir");
    if (!dry && (!folder || !*folder))
        return sl_fail_as(SL_ERROR_USAGE, error, "give the run's folder with -s DIR");
    if (recover && force)
        return sl_fail_as(SL_ERROR_USAGE, error, "give --recover or --force, not both");
    sl_settings settings;
    sl_config config;
    SL_TRY(sl_settings_parse(&settings, arguments, error));
    SL_TRY(sl_settings_config(&settings, arguments, &config, log, error));
    sl_training_request request = {.config = &config,
                                   .config_path = arguments->operands[0],
                                   .init = sl_argument(arguments, "init"),
                                   .from = sl_argument(arguments, "from"),
                                   .folder = folder,
                                   .mode = recover ? SL_RUN_RECOVER
                                           : force ? SL_RUN_FORCE
                                                   : SL_RUN_NEW,
                                   .resources = settings.resources};
    return dry ? dry_run(&request, log, error) : train(&request, log, error);
}

static const sl_flag flags[] = {
    {"serialization-dir", 's', "DIR", "the run's folder, for best/, last/ and log.jsonl", false},
    {"train", 0, "FILE", "the training documents", false},
    {"dev", 0, "FILE", "the validation documents, which choose the best epoch", false},
    {"init", 0, "MODEL", "start from this model's weights and casing", false},
    {"recover", 'r', NULL, "go on from DIR's checkpoint, if it has one", false},
    {"force", 'f', NULL, "move an earlier run in DIR to DIR/previous-N", false},
    {"dry-run", 0, NULL, "check the config and the data, print the plan, and stop", false},
    {"overrides", 'o', "JSON", "change CONFIG's own keys, as in AllenNLP", false},
    {0},
};

const sl_command sl_train_command = {
    .name = "train",
    .usage = "CONFIG -s DIR [--train FILE] [--dev FILE] [--init MODEL] [--recover] [--force]",
    .summary = "Trains a model on labelled documents.\n"
               "CONFIG is a JSON file of the keys below, an AllenNLP config, or a bundled name:\n"
               "small, spanbert-base, spanbert-large, en or en-fiction.",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {flags, sl_model_flags, sl_input_flags},
    .print_more_help = sl_print_keys,
    .run = run,
};
