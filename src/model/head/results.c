#include "model/head/results.h"

#include <math.h>
#include <string.h>

#include "base/array.h"

static sl_block_layout layout_of(const sl_results *results) {
    const sl_anaphors *all = &results->anaphors;
    return sl_block_layout_of((sl_block_sizes){all->documents.count, results->words, all->count,
                                               all->pair_count, results->classes});
}

static sl_tensor part(sl_tensor block, int64_t first, sl_type type, int64_t rows, int64_t columns) {
    return (sl_tensor){sl_column(block, first).data, rows, columns, columns, type};
}

static int64_t kept_in(const sl_results *results, int64_t document) {
    return results->starts[document + 1][SL_DOCUMENT_SPAN] -
           results->starts[document][SL_DOCUMENT_SPAN];
}

/* Works out all that follows from where each document's kept spans start. */
static void count_pairs(sl_results *results) {
    sl_anaphors *all = &results->anaphors;
    all->pair_count = results->most_kept = 0;
    for (int64_t d = 0; d < all->documents.count; d++) {
        results->starts[d][SL_DOCUMENT_PAIR] = (int32_t)all->pair_count;
        all->pair_count += sl_pairs_before(kept_in(results, d), all->limit);
        results->most_kept = sl_max(results->most_kept, kept_in(results, d));
    }
    all->count = results->starts[all->documents.count][SL_DOCUMENT_SPAN];
}

static void lay_out(const sl_pass *pass, sl_results *results) {
    const sl_anaphors *all = &results->anaphors;
    sl_block_layout at = layout_of(results);
    sl_tensor block = results->block = sl_columns(results->block, 0, at.end);
    results->losses = part(block, 0, SL_F32, all->documents.count, 1);
    results->spans = part(block, at.kept, SL_I32, all->count, SL_SPAN_COLUMNS);
    results->mention_scores = part(block, at.mention_scores, SL_F32, all->count, 1);
    results->pairs = part(block, at.pairs, SL_I32, all->pair_count, SL_PAIR_COLUMNS);
    results->scores = part(block, at.scores, SL_F32, all->pair_count, 1);
    results->class_scores = part(block, at.class_scores, SL_F32, all->count, results->classes);
    results->head_scores = part(block, at.head_scores, SL_F32, at.end - at.head_scores, 1);
    SL_RUN(pass, upload, all->documents.device_starts, results->starts);
}

void sl_results_start(const sl_pass *pass, sl_results *results, sl_pass_output *outputs) {
    const sl_config *config = &pass->model->config;
    int64_t count = sl_pass_document_count(pass);
    results->outputs = outputs;
    results->words = pass->example->words;
    results->classes = pass->training ? 0 : sl_class_count(config);
    memset(results->starts, 0, sizeof *results->starts * (size_t)(count + 1));
    for (int64_t d = 0; d < count; d++) {
        const sl_example *document = &sl_pass_documents(pass)[d];
        int32_t *own = results->starts[d], *next = results->starts[d + 1];
        next[SL_DOCUMENT_CANDIDATE] =
            own[SL_DOCUMENT_CANDIDATE] + (int32_t)document->candidate_count;
        next[SL_DOCUMENT_SPAN] = own[SL_DOCUMENT_SPAN] + (int32_t)sl_kept_count(document, config);
    }
    sl_documents documents = {
        *results->starts, sl_integers(pass, SL_FOR_SPANS, count + 1, SL_DOCUMENT_COLUMNS), count};
    results->anaphors =
        (sl_anaphors){.documents = documents, .limit = config->model.max_antecedents};
    count_pairs(results);
    results->block = sl_integers(pass, SL_FOR_PAIRS, 1, layout_of(results).end);
    lay_out(pass, results);
    SL_RUN(pass, zero, results->losses);
}

void sl_results_add_losses(const sl_pass *pass, const sl_results *results, sl_tensor losses,
                           int column, int64_t first) {
    SL_RUN(pass, range_sums, results->losses, losses,
           sl_column(results->anaphors.documents.device_starts, column), first);
}

/* Closes up the rows whose scores are above the threshold. `to` does not lie after `from`. */
static void keep_rows(int32_t *to, const int32_t *from, int64_t columns, const float *scores,
                      int64_t count, double threshold) {
    for (int64_t i = 0; i < count; i++) {
        if (scores[i] <= threshold)
            continue;
        memmove(to, from + i * columns, sizeof *to * (size_t)columns);
        to += columns;
    }
}

void sl_results_apply_threshold(const sl_pass *pass, sl_results *results) {
    double threshold = pass->model->config.prediction.mention_threshold;
    int32_t *host = results->outputs->block;
    if (pass->training || isnan(threshold) || !host || pass->example->has_given)
        return;
    sl_block_layout old = layout_of(results);
    SL_RUN(pass, download, host, sl_columns(results->block, 0, old.pairs));
    if (!sl_backend_computes(pass->model->backend))
        return;
    const float *scores = (const float *)(host + old.mention_scores);
    int64_t before = results->anaphors.count;
    for (int32_t d = 1, i = 0, left = 0; d <= results->anaphors.documents.count; d++) {
        for (; i < results->starts[d][SL_DOCUMENT_SPAN]; i++)
            left += !(scores[i] <= threshold);
        results->starts[d][SL_DOCUMENT_SPAN] = left;
    }
    count_pairs(results);
    sl_block_layout now = layout_of(results);
    keep_rows(host + now.kept, host + old.kept, SL_SPAN_COLUMNS, scores, before, threshold);
    keep_rows(host + now.mention_scores, host + old.mention_scores, 1, scores, before, threshold);
    lay_out(pass, results);
    SL_RUN(pass, upload, sl_columns(results->block, 0, now.pairs), host);
}

/* Gives a document its part of the block, with words and spans counted from its own first. */
static void hand_out(const sl_results *results, int64_t document, int32_t first_word) {
    sl_block_layout at = layout_of(results);
    int32_t *host = results->outputs->block;
    int32_t first_span = results->starts[document][SL_DOCUMENT_SPAN];
    int64_t first_pair = results->starts[document][SL_DOCUMENT_PAIR];
    sl_pass_output *output = &results->outputs[document];
    output->loss = ((const float *)host)[document];
    output->kept_count = kept_in(results, document);
    output->kept = (int32_t(*)[SL_SPAN_COLUMNS])(host + at.kept) + first_span;
    output->mention_scores = (float *)(host + at.mention_scores) + first_span;
    output->pairs = (int32_t(*)[SL_PAIR_COLUMNS])(host + at.pairs) + first_pair;
    output->scores = (float *)(host + at.scores) + first_pair;
    if (results->classes) {
        output->class_scores = (float *)(host + at.class_scores) + first_span * results->classes;
        output->head_scores = (float *)(host + at.head_scores) + first_word;
    }
    for (int64_t i = 0; i < output->kept_count; i++) {
        output->kept[i][SL_SPAN_START] -= first_word;
        output->kept[i][SL_SPAN_END] -= first_word;
    }
    for (int64_t p = 0; p < sl_pairs_before(output->kept_count, results->anaphors.limit); p++) {
        output->pairs[p][SL_PAIR_ANAPHOR] -= first_span;
        output->pairs[p][SL_PAIR_ANTECEDENT] -= first_span;
    }
}

void sl_results_deliver(const sl_pass *pass, const sl_results *results) {
    sl_pass_output *first = results->outputs;
    if (pass->loss_sum.data)
        SL_RUN(pass, add, pass->loss_sum, results->losses);
    else if (!first->block)
        SL_RUN(pass, download, &first->loss, sl_rows(results->losses, 0, 1));
    if (!first->block)
        return;
    SL_RUN(pass, download, first->block, results->block);
    if (!sl_backend_computes(pass->model->backend))
        return;
    for (int32_t d = 0, first_word = 0; d < results->anaphors.documents.count; d++) {
        hand_out(results, d, first_word);
        first_word += (int32_t)sl_pass_documents(pass)[d].words;
    }
}
