#include "evaluate/score.h"

#include <stdlib.h>

#include "cli/formats.h"
#include "cli/scores.h"
#include "cli/table.h"
#include "evaluate/errors/error_page.h"
#include "evaluate/score_json.h"
#include "evaluate/tables.h"

static const sl_flag analysis_flags[] = {
    {.name = "per-document", .help = "also give each document's scores"},
    {.name = "errors",
     .value = "FILE.html",
     .help = "count the errors by kind, and show them on a page"},
    {.name = "against",
     .value = "OTHER",
     .help = "compare with another response, by a paired bootstrap"},
    {0},
};

/* `analysis` may be NULL. */
static sl_status print_tables(const sl_scoring *scoring, const sl_analysis *analysis,
                              bool per_document, sl_error *error) {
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
    for (int which = 0; analysis && which < SL_ERROR_TABLES; which++) {
        putchar('\n');
        sl_tabulate_errors(&table, &analysis->total, (sl_error_table)which);
        SL_TRY(sl_print_table(&table, error));
    }
    return SL_OK;
}

static sl_status run(const sl_arguments *arguments, const sl_log *log, sl_error *error) {
    const char *errors = sl_argument(arguments, "errors");
    sl_outputs outputs = sl_outputs_of(errors, NULL);
    sl_score_request request = {.key = arguments->operands[0],
                                .response = arguments->operands[1],
                                .against = sl_argument(arguments, "against"),
                                .reading = sl_reading_arguments(arguments, &outputs, log)};
    bool per_document = sl_argument(arguments, "per-document") != NULL;
    SL_TRY(sl_singletons_argument(arguments, &request.drop_singletons, error));
    sl_output page = {0};
    if (errors)
        SL_TRY(sl_error_page_open(&page, &request, error));
    sl_status status;
    sl_scoring scoring;
    sl_analysis analysis = {0};
    SL_CHECK(sl_score(&request, &scoring, log, error));
    if (errors) {
        SL_CHECK(sl_analyze(&analysis, &scoring, error));
        SL_CHECK(sl_error_page_write(&page, &request, &scoring, &analysis, error));
    }
    const sl_analysis *shown = errors ? &analysis : NULL;
    status = sl_argument(arguments, "json")
                 ? sl_print_scores_json(sl_scoring_json(&scoring, shown, per_document), error)
                 : print_tables(&scoring, shown, per_document, error);
done:
    sl_output_discard(&page);
    free(analysis.documents);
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
