#include "evaluate/score_json.h"

#include "base/text.h"

static const char *const f1_keys[SL_F1_COUNT] = {
    [SL_F1_MENTIONS] = "mentions", [SL_F1_MUC] = "muc",        [SL_F1_BCUB] = "bcub",
    [SL_F1_CEAFE] = "ceafe",       [SL_F1_CONLL] = "coref_f1",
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

static json_t *document_json(const sl_scoring *scoring, int64_t index) {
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
    return object;
}

static json_t *documents_json(const sl_scoring *scoring) {
    json_t *list = json_array();
    for (int64_t i = 0; list && i < scoring->count; i++)
        list = unless(json_array_append_new(list, document_json(scoring, i)), list);
    return list;
}

json_t *sl_scoring_json(const sl_scoring *scoring, bool per_document) {
    json_t *object = sl_scores_json(&scoring->response.total);
    if (scoring->other.scores)
        object = with(object, "against", comparison_json(scoring));
    return per_document ? with(object, "documents", documents_json(scoring)) : object;
}
