#include "evaluate/tables.h"

/* Below this, a percentile interval covers the truth noticeably less often than it says. */
enum { FEW_DOCUMENTS = 30 };

static const char *const f1_titles[SL_F1_COUNT] = {
    [SL_F1_MENTIONS] = "Mentions", [SL_F1_MUC] = "MUC",     [SL_F1_BCUB] = "B-cubed",
    [SL_F1_CEAFE] = "CEAF-e",      [SL_F1_CONLL] = "CoNLL",
};

static void add_count(sl_text *table, int64_t count) {
    sl_text_printf(table, "\t%s", sl_label_count(count).text);
}

static void add_name(sl_text *table, const char *name) {
    for (sl_slice rest = sl_slice_of(name); rest.length > 0;) {
        sl_slice plain = sl_slice_until(&rest, "\t\n");
        sl_text_append_printable(table, plain.bytes, plain.length);
        sl_text_add(table, sl_slice_skip(&rest, "\t")   ? "\\t"
                           : sl_slice_skip(&rest, "\n") ? "\\n"
                                                        : "");
    }
}

/* `other` may be NULL. */
static void add_f1s(sl_text *table, const sl_scores *scores, const sl_scores *other) {
    for (int which = 0; which < SL_F1_COUNT; which++)
        sl_text_printf(table, "\t%.2f", 100 * sl_scores_f1(scores, (sl_f1)which));
    if (other)
        sl_text_printf(table, "\t%.2f\t%+.2f", 100 * sl_scores_f1(other, SL_F1_CONLL),
                       100 * sl_f1_difference(scores, other, SL_F1_CONLL));
}

void sl_tabulate_documents(sl_text *table, const sl_scoring *scoring) {
    const sl_scores *others = scoring->other.scores;
    sl_text_add(table, "Document\tWords");
    for (int which = 0; which < SL_F1_COUNT; which++)
        sl_text_printf(table, "\t%s", f1_titles[which]);
    sl_text_add(table, others ? "\tOther\tDifference\n" : "\n");
    int64_t words = 0;
    for (int64_t i = 0; i < scoring->count; i++) {
        words += scoring->key[i].word_count;
        add_name(table, scoring->key[i].key);
        add_count(table, scoring->key[i].word_count);
        add_f1s(table, &scoring->response.scores[i], others ? &others[i] : NULL);
        sl_text_add(table, "\n");
    }
    sl_text_add(table, "All documents");
    add_count(table, words);
    add_f1s(table, &scoring->response.total, others ? &scoring->other.total : NULL);
    sl_text_add(table, "\n");
}

static void remark_on_comparison(sl_text *table, const sl_comparison *comparison, int64_t count) {
    sl_text_printf(table, "The response is better on %s and worse on %s of %s document%s.\n",
                   sl_label_count(comparison->better).text, sl_label_count(comparison->worse).text,
                   sl_label_count(count).text, count == 1 ? "" : "s");
    if (!comparison->resampled) {
        sl_text_printf(table, "Too few documents for an interval or a p, which need at least %d.\n",
                       SL_FEWEST_RESAMPLED);
        return;
    }
    sl_text_printf(table, "Paired bootstrap over documents, %s resamples; p is two-sided.\n",
                   sl_label_count(SL_RESAMPLES).text);
    if (count < FEW_DOCUMENTS)
        sl_text_printf(table,
                       "With fewer than %d documents, intervals tend to be too narrow and p too "
                       "small.\n",
                       FEW_DOCUMENTS);
}

void sl_tabulate_comparison(sl_text *table, const sl_scoring *scoring) {
    const sl_comparison *comparison = &scoring->comparison;
    sl_text_add(table, "F1\tResponse\tOther\tDifference");
    sl_text_add(table, comparison->resampled ? "\t95% interval\tp\n" : "\n");
    for (int which = 0; which < SL_F1_COUNT; which++) {
        sl_difference f1 = comparison->f1s[which];
        sl_text_printf(table, "%s\t%.2f\t%.2f\t%+.2f", f1_titles[which],
                       100 * sl_scores_f1(&scoring->response.total, (sl_f1)which),
                       100 * sl_scores_f1(&scoring->other.total, (sl_f1)which),
                       100 * f1.difference);
        if (comparison->resampled)
            sl_text_printf(table, "\t%+.2f to %+.2f\t%.4f", 100 * f1.low, 100 * f1.high, f1.p);
        sl_text_add(table, "\n");
    }
    remark_on_comparison(table, comparison, scoring->count);
}
