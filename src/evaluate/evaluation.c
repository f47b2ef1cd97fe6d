#include "evaluate/evaluation.h"

#include "base/array.h"
#include "base/json.h"
#include "metrics/partial.h"

const char *const sl_accuracy_names[SL_ACCURACIES] = {"head", "type", "number", "form"};

/* A span counts once, and also if no window holds it whole. */
static sl_status count_gold_spans(sl_evaluation *evaluation, const sl_clusters *key,
                                  sl_error *error) {
    sl_clusters distinct;
    SL_TRY(sl_clusters_copy(&distinct, key, error));
    sl_status status = sl_clusters_merge_shared(&distinct, &(int64_t){0}, error);
    evaluation->gold_spans += distinct.mention_count;
    sl_clusters_free(&distinct);
    return status;
}

static void judge(sl_accuracy *accuracy, bool known, bool right) {
    accuracy->judged += known;
    accuracy->right += known && right;
}

static void judge_attributes(sl_accuracy *all, const sl_attribute_list *key,
                             const sl_attribute_list *predicted, const sl_clusters *response) {
    for (int64_t i = 0; i < response->mention_count; i++) {
        sl_mention mention = response->mentions[i];
        const sl_attributes *gold = sl_attribute_list_find(key, mention.start, mention.end);
        const sl_attributes *own = sl_attribute_list_find(predicted, mention.start, mention.end);
        if (!gold || !own)
            continue;
        judge(&all[SL_OF_HEADS], gold->head != SL_NOT_KNOWN, gold->head == own->head);
        judge(&all[SL_OF_TYPES], gold->type[0], strcmp(gold->type, own->type) == 0);
        judge(&all[SL_OF_NUMBERS], gold->number != SL_NOT_KNOWN, gold->number == own->number);
        judge(&all[SL_OF_FORMS], gold->form != SL_NOT_KNOWN, gold->form == own->form);
    }
}

sl_status sl_evaluation_add(void *context, sl_document *document, const sl_decoded *prediction,
                            sl_error *error) {
    sl_evaluation *evaluation = context;
    sl_clusters *key = &document->clusters, response = {0};
    evaluation->documents++;
    evaluation->partly_labelled += document->partly_labelled;
    evaluation->summed_loss += prediction->loss;
    SL_TRY(count_gold_spans(evaluation, key, error));
    evaluation->gold_spans_kept += prediction->gold_spans_kept;
    sl_status status = sl_decode_clusters(prediction, &response, error);
    if (status == SL_OK && document->partly_labelled)
        status = sl_restrict_to_key(&response, key, error);
    if (status == SL_OK) {
        judge_attributes(evaluation->accuracies, &document->attributes, &prediction->attributes,
                         &response);
        sl_singletons_apply(&evaluation->singletons, document->partly_labelled, key, &response);
        status = sl_scores_add(&evaluation->scores, key, &response, error);
    }
    sl_clusters_free(&response);
    return status;
}

sl_status sl_evaluate(sl_files files, sl_evaluation *evaluation, const sl_log *log,
                      sl_error *error) {
    files.reading.need_labels = files.reading.need_words = true;
    SL_TRY(sl_files_predict(&files, sl_evaluation_add, evaluation, log, error));
    if (evaluation->documents == 0)
        return sl_fail(error, "%s: no documents to evaluate on", files.inputs[0]);
    sl_note_partly_labelled(evaluation->partly_labelled, log);
    sl_singletons_warn(&evaluation->singletons, log);
    return SL_OK;
}

void sl_evaluation_merge(sl_evaluation *evaluation, const sl_evaluation *other) {
    sl_scores_merge(&evaluation->scores, &other->scores, 1);
    evaluation->singletons.in_key += other->singletons.in_key;
    evaluation->singletons.in_response += other->singletons.in_response;
    evaluation->documents += other->documents;
    evaluation->partly_labelled += other->partly_labelled;
    evaluation->gold_spans += other->gold_spans;
    evaluation->gold_spans_kept += other->gold_spans_kept;
    evaluation->summed_loss += other->summed_loss;
    for (int i = 0; i < SL_ACCURACIES; i++) {
        evaluation->accuracies[i].right += other->accuracies[i].right;
        evaluation->accuracies[i].judged += other->accuracies[i].judged;
    }
}

double sl_evaluation_loss(const sl_evaluation *evaluation) {
    return evaluation->summed_loss / (double)sl_max(evaluation->documents, 1);
}

double sl_evaluation_mention_recall(const sl_evaluation *evaluation) {
    return (double)evaluation->gold_spans_kept / (double)sl_max(evaluation->gold_spans, 1);
}

/* Adds nothing if none was judged. Like jansson's own functions, it returns 0 on success. */
static int add_accuracies(json_t *object, const sl_accuracy *all) {
    int failed = 0;
    for (int i = 0; i < SL_ACCURACIES; i++) {
        if (!all[i].judged)
            continue;
        if (!json_object_get(object, "attributes"))
            failed |= json_object_set_new(object, "attributes", json_object());
        failed |= json_object_set_new(json_object_get(object, "attributes"), sl_accuracy_names[i],
                                      json_pack("{sfsI}", "accuracy",
                                                (double)all[i].right / (double)all[i].judged,
                                                "mentions", (json_int_t)all[i].judged));
    }
    return failed;
}

json_t *sl_evaluation_json(const sl_evaluation *evaluation) {
    sl_measure conll = sl_scores_conll(&evaluation->scores);
    json_t *object = sl_scores_json(&evaluation->scores);
    json_t *more =
        json_pack("{sfsfsfso}", "coref_precision", conll.precision, "coref_recall", conll.recall,
                  "mention_recall", sl_evaluation_mention_recall(evaluation), "loss",
                  sl_json_number(sl_evaluation_loss(evaluation)));
    if (json_object_update_new(object, more) == 0 &&
        add_accuracies(object, evaluation->accuracies) == 0)
        return object;
    json_decref(object);
    return NULL;
}
