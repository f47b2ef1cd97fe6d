#include "evaluate/evaluation.h"

#include "base/array.h"
#include "base/json.h"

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

sl_status sl_evaluation_add(void *context, sl_document *document, const sl_decoded *prediction,
                            sl_error *error) {
    sl_evaluation *evaluation = context;
    sl_clusters *key = &document->clusters, response = {0};
    evaluation->documents++;
    evaluation->summed_loss += prediction->loss;
    SL_TRY(count_gold_spans(evaluation, key, error));
    evaluation->gold_spans_kept += prediction->gold_spans_kept;
    sl_status status = sl_decode_clusters(prediction, &response, error);
    if (status == SL_OK) {
        sl_singletons_apply(&evaluation->singletons, key, &response);
        status = sl_scores_add(&evaluation->scores, key, &response, error);
    }
    sl_clusters_free(&response);
    return status;
}

static void add_tally(sl_tally *sum, sl_tally other) {
    sum->recall_numerator += other.recall_numerator;
    sum->recall_denominator += other.recall_denominator;
    sum->precision_numerator += other.precision_numerator;
    sum->precision_denominator += other.precision_denominator;
}

sl_status sl_evaluate(sl_files files, sl_evaluation *evaluation, const sl_log *log,
                      sl_error *error) {
    files.reading.need_labels = files.reading.need_words = true;
    SL_TRY(sl_files_predict(&files, sl_evaluation_add, evaluation, log, error));
    if (evaluation->documents == 0)
        return sl_fail(error, "%s: no documents to evaluate on", files.inputs[0]);
    sl_singletons_warn(&evaluation->singletons, log);
    return SL_OK;
}

void sl_evaluation_merge(sl_evaluation *evaluation, const sl_evaluation *other) {
    for (int metric = 0; metric < SL_METRIC_COUNT; metric++)
        add_tally(&evaluation->scores.tallies[metric], other->scores.tallies[metric]);
    add_tally(&evaluation->scores.non_links, other->scores.non_links);
    evaluation->singletons.in_key += other->singletons.in_key;
    evaluation->singletons.in_response += other->singletons.in_response;
    evaluation->documents += other->documents;
    evaluation->gold_spans += other->gold_spans;
    evaluation->gold_spans_kept += other->gold_spans_kept;
    evaluation->summed_loss += other->summed_loss;
}

double sl_evaluation_loss(const sl_evaluation *evaluation) {
    return evaluation->summed_loss / (double)sl_max(evaluation->documents, 1);
}

double sl_evaluation_mention_recall(const sl_evaluation *evaluation) {
    return (double)evaluation->gold_spans_kept / (double)sl_max(evaluation->gold_spans, 1);
}

json_t *sl_evaluation_json(const sl_evaluation *evaluation) {
    sl_measure conll = sl_scores_conll(&evaluation->scores);
    json_t *object = sl_scores_json(&evaluation->scores);
    json_t *more =
        json_pack("{sfsfsfso}", "coref_precision", conll.precision, "coref_recall", conll.recall,
                  "mention_recall", sl_evaluation_mention_recall(evaluation), "loss",
                  sl_json_number(sl_evaluation_loss(evaluation)));
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}
