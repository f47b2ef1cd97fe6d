#include "cli/scores.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const sl_flag sl_score_flags[] = {
    {.name = "json", .help = "print one JSON object, with figures from 0 to 1"},
    {.name = "singletons",
     .value = "keep|drop",
     .help = "whether clusters of one mention count (default: keep)"},
    {0},
};

sl_status sl_singletons_argument(const sl_arguments *arguments, bool *drop, sl_error *error) {
    const char *value = sl_argument(arguments, "singletons");
    *drop = value && strcmp(value, "drop") == 0;
    if (value && !*drop && strcmp(value, "keep") != 0)
        return sl_fail_as(SL_ERROR_USAGE, error, "--singletons takes keep or drop, not \"%s\"",
                          value);
    return SL_OK;
}

static void print_row(const char *title, sl_measure measure, const char *remark) {
    printf("%-9s%8.2f%11.2f%8.2f%s\n", title, 100 * measure.recall, 100 * measure.precision,
           100 * measure.f1, remark);
}

void sl_print_scores(const sl_scores *scores) {
    static const char *const titles[SL_METRIC_COUNT] = {
        [SL_METRIC_MENTIONS] = "Mentions", [SL_METRIC_MUC] = "MUC",
        [SL_METRIC_BCUB] = "B-cubed",      [SL_METRIC_CEAFM] = "CEAF-m",
        [SL_METRIC_CEAFE] = "CEAF-e",      [SL_METRIC_BLANC] = "BLANC",
        [SL_METRIC_LEA] = "LEA",
    };
    printf("%-9s%8s%11s%8s\n", "", "Recall", "Precision", "F1");
    for (int metric = 0; metric < SL_METRIC_COUNT; metric++)
        print_row(titles[metric], sl_scores_measure(scores, (sl_metric)metric), "");
    print_row("CoNLL", sl_scores_conll(scores), "  (mean of MUC, B-cubed and CEAF-e)");
}

sl_status sl_print_scores_json(json_t *object, sl_error *error) {
    char *line = json_dumps(object, JSON_REAL_PRECISION(15) | JSON_ENSURE_ASCII);
    json_decref(object);
    if (!line)
        return sl_out_of_memory(error);
    puts(line);
    free(line);
    return SL_OK;
}
