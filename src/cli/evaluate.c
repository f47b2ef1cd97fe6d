#include "cli/formats.h"
#include "cli/scores.h"
#include "cli/settings.h"
#include "evaluate/evaluation.h"

static sl_status run(const sl_arguments *arguments, const sl_log *log, sl_error *error) {
    sl_settings settings;
    sl_evaluation evaluation = {0};
    SL_TRY(sl_settings_parse(&settings, arguments, error));
    SL_TRY(sl_singletons_argument(arguments, &evaluation.singletons.drop, error));
    sl_outputs outputs = sl_outputs_of(NULL, NULL);
    sl_files files = {.model = arguments->operands[0],
                      .assignments = settings.assignments,
                      .inputs = arguments->operands + 1,
                      .input_count = 1,
                      .reading = sl_reading_arguments(arguments, &outputs, log),
                      .devices = settings.devices};
    SL_TRY(sl_evaluate(files, &evaluation, log, error));
    if (sl_argument(arguments, "json"))
        return sl_print_scores_json(sl_evaluation_json(&evaluation), error);
    sl_print_scores(&evaluation.scores);
    printf("\nGold mentions among the kept spans: %.2f%%\nMean loss: %.6g\n",
           100 * sl_evaluation_mention_recall(&evaluation), sl_evaluation_loss(&evaluation));
    for (int i = 0; i < SL_ACCURACIES; i++) {
        sl_accuracy accuracy = evaluation.accuracies[i];
        if (accuracy.judged)
            printf("Mentions with the right %s: %.2f%% of %s\n", sl_accuracy_names[i],
                   100 * (double)accuracy.right / (double)accuracy.judged,
                   sl_label_count(accuracy.judged).text);
    }
    return SL_OK;
}

const sl_command sl_evaluate_command = {
    .name = "evaluate",
    .usage = "MODEL DATA [--json] [--singletons keep|drop]",
    .summary = "Scores a model on labelled documents.\n"
               "MODEL is en, en-fast, en-large, en-fiction, a run's folder, a model folder or its\n"
               "tarball, a name on the hub, or an AllenNLP model.tar.gz.",
    .fewest_operands = 2,
    .most_operands = 2,
    .flags = {sl_score_flags, sl_model_flags, sl_input_flags, sl_mention_flags},
    .run = run,
};
