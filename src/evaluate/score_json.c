#include "evaluate/score_json.h"

#include "base/text.h"

static const char *const f1_keys[SL_F1_COUNT] = {
    [SL_F1_MENTIONS] = "mentions", [SL_F1_MUC] = "muc",        [SL_F1_BCUB] = "bcub",
    [SL_F1_CEAFE] = "ceafe",       [SL_F1_CONLL] = "coref_f1",
};

static const char *const kind_keys[SL_MENTION_KIND_COUNT] = {
    [SL_MENTION_NAME] = "names",
    [SL_MENTION_DESCRIPTION] = "descriptions",
    [SL_MENTION_FIRST_OR_SECOND_PERSON] = "first_or_second_person",
    [SL_MENTION_THIRD_PERSON] = "third_person",
    [SL_MENTION_DEMONSTRATIVE] = "demonstratives",
    [SL_MENTION_OTHER_PRONOUN] = "other_pronouns",
};

/* These three take their arguments over. If one is NULL or memory runs out, they return NULL. */
static json_t *unless(int failed, json_t *value) {
    if (!failed)
        return value;
    json_decref(value);
    return NULL;
}

static json_t *with(json_t *object, const char *key, json_t *value) {
    return unless(json_object_set_new(object, key, value), object);
}

static json_t *joined(json_t *object, json_t *more) {
    return unless(json_object_update_new(object, more), object);
}

static json_t *difference_json(const sl_scores *scores, const sl_scores *other, sl_f1 which) {
    return json_pack("{sfsfsf}", "response", sl_scores_f1(scores, which), "other",
                     sl_scores_f1(other, which), "difference",
                     sl_f1_difference(scores, other, which));
}

static json_t *comparison_json(const sl_scoring *scoring) {
    const sl_comparison *comparison = &scoring->comparison;
    json_t *object = json_object();
    for (int which = 0; which < SL_F1_COUNT; which++) {
        sl_difference f1 = comparison->f1s[which];
        json_t *test = comparison->resampled
                           ? json_pack("{s[ff]sf}", "interval", f1.low, f1.high, "p", f1.p)
                           : json_pack("{snsn}", "interval", "p");
        json_t *figures =
            difference_json(&scoring->response.total, &scoring->other.total, (sl_f1)which);
        object = with(object, f1_keys[which], joined(figures, test));
    }
    object = with(object, "documents", json_integer(scoring->count));
    object = with(object, "better", json_integer(comparison->better));
    object = with(object, "worse", json_integer(comparison->worse));
    return with(object, "resamples", json_integer(comparison->resampled ? SL_RESAMPLES : 0));
}

static json_t *with_counts(json_t *object, const char *const *keys, const int64_t *counts) {
    for (; *keys; keys++, counts++)
        object = with(object, *keys, json_integer(*counts));
    return object;
}

static json_t *mentions_json(sl_mention_counts key, sl_mention_counts response) {
    static const char *const keys[] = {
        "key", "missed", "missed_boundaries", "response", "spurious", "spurious_boundaries", NULL};
    return with_counts(json_object(), keys,
                       (int64_t[]){key.all, key.unmatched, key.wrong_boundaries, response.all,
                                   response.unmatched, response.wrong_boundaries});
}

static json_t *clusters_json(sl_cluster_errors clusters, const char *divided) {
    const char *keys[] = {"all", "unmatched", divided, "extra_parts", "misplaced_mentions", NULL};
    return with_counts(json_object(), keys,
                       (int64_t[]){clusters.all, clusters.unmatched, clusters.divided,
                                   clusters.extra_parts, clusters.misplaced});
}

static json_t *with_links(json_t *object, const sl_link_counts *links) {
    static const char *const keys[SL_ANAPHOR_OUTCOMES + 1] = {
        [SL_LINK_RIGHT] = "right",
        [SL_LINK_WRONG] = "wrong",
        [SL_LINK_ABSENT] = "unlinked",
        [SL_LINK_MENTION_MISSED] = "missed",
    };
    int64_t anaphors = sl_count_anaphors(links), right = links->outcomes[SL_LINK_RIGHT];
    object = with_counts(with(object, "anaphors", json_integer(anaphors)), keys, links->outcomes);
    return with(object, "accuracy",
                anaphors ? json_real((double)right / (double)anaphors) : json_null());
}

static json_t *kind_json(sl_mention_counts key, sl_mention_counts response,
                         const sl_link_counts *links) {
    json_t *counts = with(with_links(json_object(), links), "false_links",
                          json_integer(links->outcomes[SL_LINK_FALSE]));
    return with(with(json_object(), "mentions", mentions_json(key, response)), "links", counts);
}

static json_t *errors_json(const sl_error_counts *counts) {
    const sl_side_errors *key = &counts->key, *response = &counts->response;
    json_t *kinds = json_object(), *bands = json_array();
    for (int kind = 0; kind < SL_MENTION_KIND_COUNT; kind++)
        kinds = with(
            kinds, kind_keys[kind],
            kind_json(key->by_kind[kind], response->by_kind[kind], &counts->links_by_kind[kind]));
    for (int band = 0; band < SL_DISTANCE_BANDS; band++) {
        json_t *limit =
            band < SL_DISTANCE_BANDS - 1 ? json_integer(sl_band_limits[band]) : json_null();
        json_t *links =
            with_links(with(json_object(), "most_words", limit), &counts->links_by_distance[band]);
        bands = unless(json_array_append_new(bands, links), bands);
    }
    json_t *object = kind_json(key->mentions, response->mentions, &counts->links);
    object = with(object, "key_clusters", clusters_json(key->clusters, "splits"));
    object = with(object, "response_clusters", clusters_json(response->clusters, "merges"));
    return with(with(object, "by_kind", kinds), "by_distance", bands);
}

/* A name that comes from a file's need not be UTF-8. */
static json_t *name_json(const char *name) {
    json_t *string = json_string(name);
    if (string)
        return string;
    sl_text printable = {0};
    sl_text_append_printable(&printable, name, (int64_t)strlen(name));
    string = printable.failed ? NULL : json_string(sl_text_string(&printable));
    sl_text_free(&printable);
    return string;
}

static json_t *document_json(const sl_scoring *scoring, const sl_analysis *analysis,
                             int64_t index) {
    const sl_scores *scores = &scoring->response.scores[index];
    json_t *object = with(json_object(), "doc_key", name_json(scoring->key[index].key));
    object = with(object, "words", json_integer(scoring->key[index].word_count));
    object = joined(object, sl_scores_json(scores));
    if (scoring->other.scores) {
        json_t *against = json_object();
        for (int which = 0; which < SL_F1_COUNT; which++)
            against = with(against, f1_keys[which],
                           difference_json(scores, &scoring->other.scores[index], (sl_f1)which));
        object = with(object, "against", against);
    }
    return analysis ? with(object, "errors", errors_json(&analysis->documents[index])) : object;
}

static json_t *documents_json(const sl_scoring *scoring, const sl_analysis *analysis) {
    json_t *list = json_array();
    for (int64_t i = 0; list && i < scoring->count; i++)
        list = unless(json_array_append_new(list, document_json(scoring, analysis, i)), list);
    return list;
}

json_t *sl_scoring_json(const sl_scoring *scoring, const sl_analysis *analysis, bool per_document) {
    json_t *object = sl_scores_json(&scoring->response.total);
    if (scoring->other.scores)
        object = with(object, "against", comparison_json(scoring));
    if (analysis)
        object = with(object, "errors", errors_json(&analysis->total));
    return per_document ? with(object, "documents", documents_json(scoring, analysis)) : object;
}
