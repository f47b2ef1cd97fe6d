#include "evaluate/tables.h"

/* Below this, a percentile interval covers the truth noticeably less often than it says. */
enum { FEW_DOCUMENTS = 30 };

const char *const sl_f1_titles[SL_F1_COUNT] = {
    [SL_F1_MENTIONS] = "Mentions", [SL_F1_MUC] = "MUC",     [SL_F1_BCUB] = "B-cubed",
    [SL_F1_CEAFE] = "CEAF-e",      [SL_F1_CONLL] = "CoNLL",
};

static const char *const kind_titles[SL_MENTION_KIND_COUNT] = {
    [SL_MENTION_NAME] = "Names",
    [SL_MENTION_DESCRIPTION] = "Descriptions",
    [SL_MENTION_FIRST_OR_SECOND_PERSON] = "I, we, you",
    [SL_MENTION_THIRD_PERSON] = "He, she, it, they",
    [SL_MENTION_DEMONSTRATIVE] = "Demonstratives",
    [SL_MENTION_OTHER_PRONOUN] = "Other pronouns",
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

void sl_tabulate_f1s(sl_text *table, const sl_scores *scores) {
    sl_text_add(table, "Metric\tF1\n");
    for (int which = 0; which < SL_F1_COUNT; which++)
        sl_text_printf(table, "%s\t%.2f\n", sl_f1_titles[which],
                       100 * sl_scores_f1(scores, (sl_f1)which));
}

void sl_tabulate_documents(sl_text *table, const sl_scoring *scoring) {
    const sl_scores *others = scoring->other.scores;
    sl_text_add(table, "Document\tWords");
    for (int which = 0; which < SL_F1_COUNT; which++)
        sl_text_printf(table, "\t%s", sl_f1_titles[which]);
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
        sl_text_printf(table, "%s\t%.2f\t%.2f\t%+.2f", sl_f1_titles[which],
                       100 * sl_scores_f1(&scoring->response.total, (sl_f1)which),
                       100 * sl_scores_f1(&scoring->other.total, (sl_f1)which),
                       100 * f1.difference);
        if (comparison->resampled)
            sl_text_printf(table, "\t%+.2f to %+.2f\t%.4f", 100 * f1.low, 100 * f1.high, f1.p);
        sl_text_add(table, "\n");
    }
    remark_on_comparison(table, comparison, scoring->count);
}

static void add_clusters(sl_text *table, const char *title, sl_cluster_errors clusters) {
    sl_text_add(table, title);
    add_count(table, clusters.all);
    add_count(table, clusters.unmatched);
    add_count(table, clusters.divided);
    add_count(table, clusters.extra_parts);
    add_count(table, clusters.misplaced);
    sl_text_add(table, "\n");
}

static void tabulate_clusters(sl_text *table, const sl_error_counts *counts) {
    sl_text_add(table,
                "Clusters\tAll\tUnmatched\tSplits or merges\tExtra parts\tMisplaced mentions\n");
    add_clusters(table, "Key (splits)", counts->key.clusters);
    add_clusters(table, "Response (merges)", counts->response.clusters);
}

static void add_mentions(sl_text *table, const char *title, sl_mention_counts key,
                         sl_mention_counts response) {
    sl_text_add(table, title);
    for (int side = 0; side < 2; side++) {
        sl_mention_counts mentions = side ? response : key;
        add_count(table, mentions.all);
        add_count(table, mentions.unmatched);
        sl_text_printf(table, "\t(%s)", sl_label_count(mentions.wrong_boundaries).text);
    }
    sl_text_add(table, "\n");
}

static void tabulate_mentions(sl_text *table, const sl_error_counts *counts) {
    sl_text_add(table, "Mentions\tKey\tMissed\t(boundaries)\tResponse\tSpurious\t(boundaries)\n");
    for (int kind = 0; kind < SL_MENTION_KIND_COUNT; kind++)
        add_mentions(table, kind_titles[kind], counts->key.by_kind[kind],
                     counts->response.by_kind[kind]);
    add_mentions(table, "All", counts->key.mentions, counts->response.mentions);
}

static const char link_headings[] = "\tAnaphors\tRight\tWrong\tUnlinked\tMissed\tAccuracy";

static void add_links(sl_text *table, const sl_link_counts *links) {
    int64_t anaphors = sl_count_anaphors(links);
    add_count(table, anaphors);
    for (int outcome = 0; outcome < SL_ANAPHOR_OUTCOMES; outcome++)
        add_count(table, links->outcomes[outcome]);
    if (anaphors > 0)
        sl_text_printf(table, "\t%.2f",
                       100 * (double)links->outcomes[SL_LINK_RIGHT] / (double)anaphors);
    else
        sl_text_add(table, "\t-");
}

static void tabulate_links_by_kind(sl_text *table, const sl_error_counts *counts) {
    sl_text_printf(table, "Links%s\tFalse links\n", link_headings);
    for (int kind = 0; kind <= SL_MENTION_KIND_COUNT; kind++) {
        bool all = kind == SL_MENTION_KIND_COUNT;
        const sl_link_counts *links = all ? &counts->links : &counts->links_by_kind[kind];
        sl_text_add(table, all ? "All" : kind_titles[kind]);
        add_links(table, links);
        add_count(table, links->outcomes[SL_LINK_FALSE]);
        sl_text_add(table, "\n");
    }
}

static void tabulate_links_by_distance(sl_text *table, const sl_error_counts *counts) {
    sl_text_printf(table, "Links by distance%s\n", link_headings);
    for (int band = 0; band < SL_DISTANCE_BANDS; band++) {
        int32_t least = band ? sl_band_limits[band - 1] + 1 : 0;
        if (band < SL_DISTANCE_BANDS - 1)
            sl_text_printf(table, "%d to %s words", least,
                           sl_label_count(sl_band_limits[band]).text);
        else
            sl_text_printf(table, "Over %s words", sl_label_count(least - 1).text);
        add_links(table, &counts->links_by_distance[band]);
        sl_text_add(table, "\n");
    }
}

void sl_tabulate_errors(sl_text *table, const sl_error_counts *counts, sl_error_table which) {
    static void (*const tabulate[SL_ERROR_TABLES])(sl_text *, const sl_error_counts *) = {
        [SL_TABLE_CLUSTERS] = tabulate_clusters,
        [SL_TABLE_MENTIONS] = tabulate_mentions,
        [SL_TABLE_LINKS_BY_KIND] = tabulate_links_by_kind,
        [SL_TABLE_LINKS_BY_DISTANCE] = tabulate_links_by_distance,
    };
    tabulate[which](table, counts);
}
