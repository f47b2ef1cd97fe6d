#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/formats.h"
#include "cli/plan.h"
#include "cli/settings.h"
#include "cli/terminal.h"
#include "train/loop.h"
#include "train/own_config.h"
#include "train/setup.h"

static volatile sig_atomic_t stop_signal;

static void ask_to_stop(int number) {
    stop_signal = number;
}

/* The first signal saves a checkpoint. A second Ctrl-C ends the program at once; SIGTERM does not,
 * since `timeout` and schedulers send it to both the process and its group. */
static void catch_signals(void) {
    struct sigaction action = {.sa_handler = ask_to_stop, .sa_flags = SA_RESTART}, hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* by nohup */
        sigaction(SIGHUP, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    action.sa_flags |= SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
}

/* Sets `stopped_by` to the signal that any rank got, if that left the run unfinished. */
static sl_status train(const sl_training_request *request, int *stopped_by, const sl_log *log,
                       sl_error *error) {
    /* The run's results are in its folder, so it outlives whatever reads its messages. */
    signal(SIGPIPE, SIG_IGN);
    sl_training training;
    sl_status status = sl_training_prepare(&training, request, log, error);
    if (status == SL_OK) {
        catch_signals();
        if (!sl_ranks_is_single(training.ranks))
            sl_note(log,
                    "To stop with a checkpoint, run kill %d on rank 0's host. Ctrl-C on the "
                    "launcher may leave no time to save.",
                    (int)getpid());
        status = sl_training_run(&training, &stop_signal, error);
    }
    *stopped_by = training.stopped_by;
    sl_training_close(&training);
    return status;
}

static sl_status run_rank(const sl_arguments *arguments, sl_ranks *ranks, int *stopped_by,
                          const sl_log *log, sl_error *error) {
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
    const char *init = sl_argument(arguments, "init");
    sl_path own = sl_model_as_config(arguments->operands[0]);
    sl_training_request request = {.config = &config,
                                   .config_path = arguments->operands[0],
                                   .corpora = settings.corpora,
                                   .corpus_count = settings.corpus_count,
                                   .init = init || !own.text[0] ? init : own.text,
                                   .reading = sl_reading_arguments(arguments, NULL, log),
                                   .folder = folder,
                                   .mode = recover ? SL_RUN_RECOVER
                                           : force ? SL_RUN_FORCE
                                                   : SL_RUN_NEW,
                                   .devices = settings.devices,
                                   .ranks = ranks};
    return dry ? sl_training_plan(&request, sl_plan_table, log, error)
               : train(&request, stopped_by, log, error);
}

/* A launcher kills the other ranks as soon as one exits with an error, so all is said before any
 * leaves. It passes on an exit status more faithfully than a death by a signal. */
static _Noreturn void exit_rank(sl_ranks *ranks, sl_status status, int stopped_by,
                                const sl_log *log, const sl_error *error) {
    if (status != SL_OK && (sl_is_rank_zero(ranks) || ranks->state == SL_RANKS_BROKEN))
        sl_terminal_print(log->context, "error: ", error->message);
    fflush(stdout);
    if (ranks->state == SL_RANKS_BROKEN)
        alarm(5); /* MPI can wait for a launcher that is already ending the job */
    sl_ranks_leave(ranks, status);
    exit(status != SL_OK ? (int)status : 128 + stopped_by);
}

static sl_status run(const sl_arguments *arguments, const sl_log *log, sl_error *error) {
    sl_ranks ranks;
    int stopped_by = 0;
    sl_status status = sl_ranks_join(&ranks, error);
    if (status == SL_OK)
        status =
            run_rank(arguments, &ranks, &stopped_by, sl_is_rank_zero(&ranks) ? log : NULL, error);
    status = sl_ranks_finish(&ranks, status, error);
    if (!sl_ranks_is_single(&ranks) && (status != SL_OK || stopped_by))
        exit_rank(&ranks, status, stopped_by, log, error);
    sl_ranks_leave(&ranks, status);
    if (status == SL_OK && stopped_by) { /* so that a scheduler sees that the run is unfinished */
        signal(stopped_by, SIG_DFL);
        raise(stopped_by);
    }
    return status;
}

static const sl_flag flags[] = {
    {"serialization-dir", 's', "DIR", "the run's folder, for best/, last/ and log.jsonl", false},
    {"train", 0, "FILE", "the training documents; repeat it for several corpora", true},
    {"weight", 0, "W", "an epoch takes the --train before it W times (default: 1)", true},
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
               "small, spanbert-base, spanbert-large, deberta-v3-large, xlm-roberta-base, en,\n"
               "en-fast, en-large or en-fiction. It may also be a model or a run, to fine-tune.",
    .fewest_operands = 1,
    .most_operands = 1,
    .flags = {flags, sl_model_flags, sl_input_flags},
    .print_more_help = sl_print_keys,
    .run = run,
};
