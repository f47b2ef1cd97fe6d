#include "evaluate/score.h"
#include "cli/formats.h"
#include "cli/scores.h"
#include "cli/table.h"
#include "evaluate/score_json.h"
#include "evaluate/tables.h"

static const sl_flag analysis_flags[] = {
    {.name = "per-document", .help = "also give each document's scores"},
    {.name = "against",
     .value = "OTHER",
     .help = "compare with another response, by a paired bootstrap"},
    {0},
};

static sl_status print_tables(const sl_scoring *scoring, bool per_document, sl_error *error) {
    sl_text table = {0};
    if (per_document) {
        sl_tabulate_documents(&table, scoring);
        SL_TRY(sl_print_table(&table, error));
        putchar('\n');
    }
    sl_print_scores(&scoring->response.total);
    if (scoring->other.scores) {
        putchar('\n');
        sl_tabulate_comparison(&table, scoring);
        SL_TRY(sl_print_table(&table, error));
    }
    return SL_OK;
}

static sl_status run(const sl_arguments *arguments, const sl_log *log, sl_error *error) {
    sl_outputs outputs = sl_outputs_of(NULL, NULL);
    sl_score_request request = {.key = arguments->operands[0],
                                .response = arguments->operands[1],
                                .against = sl_argument(arguments, "against"),
                                .from = sl_argument(arguments, "from"),
                                .outputs = &outputs};
    bool per_document = sl_argument(arguments, "per-document") != NULL;
    SL_TRY(sl_singletons_argument(arguments, &request.drop_singletons, error));
    sl_status status;
    sl_scoring scoring;
    SL_CHECK(sl_score(&request, &scoring, log, error));
    status = sl_argument(arguments, "json")
                 ? sl_print_scores_json(sl_scoring_json(&scoring, per_document), error)
                 : print_tables(&scoring, per_document, error);
done:
    sl_scoring_free(&scoring);
    return status;
}

const sl_command sl_score_command = {
    .name = "score",
    .usage = "KEY RESPONSE [--json] [--singletons keep|drop]",
    .summary = "Scores predicted clusters against the right ones.\n"
               "KEY has the right clusters and RESPONSE the predicted ones. Each is a file, a\n"
               "folder, or - for standard input. Documents are matched by name.",
    .fewest_operands = 2,
    .most_operands = 2,
    .flags = {sl_score_flags, analysis_flags, sl_input_flags},
    .run = run,
};
