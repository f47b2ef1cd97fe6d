#include "evaluate/score.h"
#include "cli/formats.h"
#include "cli/scores.h"

static sl_status run(const sl_arguments *arguments, const sl_log *log, sl_error *error) {
    sl_score_request request = {.key = arguments->operands[0],
                                .response = arguments->operands[1],
                                .from = sl_argument(arguments, "from")};
    sl_scores scores = {0};
    SL_TRY(sl_singletons_argument(arguments, &request.drop_singletons, error));
    SL_TRY(sl_score(request, &scores, log, error));
    if (sl_argument(arguments, "json"))
        return sl_print_scores_json(sl_scores_json(&scores), error);
    sl_print_scores(&scores);
    return SL_OK;
}

const sl_command sl_score_command = {
    .name = "score",
    .usage = "KEY RESPONSE [--json] [--singletons keep|drop]",
    .summary = "Scores predicted clusters against the right ones.\n"
               "KEY has the right clusters and RESPONSE the predicted ones. Each is a file, a\n"
               "folder, or - for standard input. Documents are matched by name.",
    .fewest_operands = 2,
    .most_operands = 2,
    .flags = {sl_score_flags, sl_input_flags},
    .run = run,
};
