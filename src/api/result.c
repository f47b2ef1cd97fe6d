#include "api/result.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"

static void append_mention(sl_text *text, const sl_document *input, sl_mention mention) {
    if (input->text) {
        int32_t start = input->word_ranges[mention.start][0];
        sl_text_append(text, input->text + start, input->word_ranges[mention.end][1] - start);
    }
    for (int32_t word = mention.start; !input->text && word <= mention.end; word++)
        sl_text_printf(text, word > mention.start ? " %s" : "%s", sl_word(input, word));
    sl_text_append(text, "", 1);
}

static spanlink_mention describe(sl_mention mention, const sl_document *input,
                                 sl_range *characters) {
    spanlink_mention described = {.first_word = (size_t)mention.start,
                                  .last_word = (size_t)mention.end,
                                  .confidence = fminf(fmaxf(mention.confidence, 0), 1)};
    if (characters) {
        described.byte_start = (size_t)input->word_ranges[mention.start][0];
        described.byte_end = (size_t)input->word_ranges[mention.end][1];
        described.char_start = (size_t)characters[mention.start][0];
        described.char_end = (size_t)characters[mention.end][1];
    }
    return described;
}

static sl_status list_mentions(sl_result *result, const sl_document *input, sl_error *error) {
    const sl_clusters *clusters = &result->clusters;
    sl_range *characters = input->text ? sl_word_characters(input) : NULL;
    int64_t *text_starts = sl_allocate(clusters->mention_count, sizeof *text_starts);
    result->mentions = sl_allocate(clusters->mention_count, sizeof *result->mentions);
    result->cluster_starts = sl_allocate(clusters->count + 1, sizeof *result->cluster_starts);
    bool ready =
        (characters || !input->text) && text_starts && result->mentions && result->cluster_starts;
    for (int64_t i = 0; ready && i < clusters->mention_count; i++) {
        sl_mention mention = clusters->mentions[i];
        result->mentions[i] = describe(mention, input, characters);
        result->cluster_starts[mention.cluster + 1] = i + 1;
        text_starts[i] = result->texts.length;
        append_mention(&result->texts, input, mention);
    }
    ready &= !result->texts.failed;
    for (int64_t i = 0; ready && i < clusters->mention_count; i++)
        result->mentions[i].text = result->texts.data + text_starts[i];
    free(characters);
    free(text_starts);
    return ready ? SL_OK : sl_out_of_memory(error);
}

static sl_status reserve_texts(sl_result *result, const sl_document *input, int64_t room,
                               sl_error *error) {
    int64_t bytes = 1;
    for (int64_t i = 0; i < result->clusters.mention_count; i++) {
        sl_mention m = result->clusters.mentions[i];
        bytes += input->text ? input->word_ranges[m.end][1] - input->word_ranges[m.start][0] + 1
                             : input->word_offsets[m.end + 1] - input->word_offsets[m.start];
    }
    if (room && bytes > room)
        return sl_fail_as(SL_ERROR_BUDGET, error,
                          "%s: the texts of its mentions take %s, but the budget leaves %s; raise "
                          "--budget, or split the document",
                          input->key, sl_label_bytes(bytes).text, sl_label_bytes(room).text);
    return SL_RESERVE(result->texts.data, result->texts.capacity, bytes, error);
}

sl_document sl_with_result(const sl_document *input, const sl_result *result) {
    sl_document shown = *input;
    shown.clusters = result->clusters;
    shown.attributes = result->attributes;
    shown.labelled = shown.has_confidences = true;
    shown.place = shown.key;
    return shown;
}

/* `status` is that of filling in the clusters. */
static sl_status finish(sl_result *result, const sl_document *input, int64_t room, sl_status status,
                        sl_error *error) {
    if (status == SL_OK)
        status = reserve_texts(result, input, room, error);
    if (status == SL_OK)
        status = list_mentions(result, input, error);
    sl_document shown = sl_with_result(input, result);
    if (status == SL_OK)
        status = sl_answers_create(&result->answers, &shown,
                                   room ? sl_max(room - result->texts.length, 1) : 0, error);
    if (status != SL_OK)
        sl_result_free(result);
    return status;
}

sl_status sl_result_create(sl_result *result, const sl_document *input,
                           const sl_decoded *prediction, int64_t room, sl_error *error) {
    *result = (sl_result){.predicted = true};
    sl_status status = sl_decode_clusters(prediction, &result->clusters, error);
    if (status == SL_OK)
        status = sl_decode_attributes(prediction, &result->clusters, &result->attributes, error);
    return finish(result, input, room, status, error);
}

sl_status sl_result_take_clusters(sl_result *result, sl_document *input, sl_error *error) {
    *result = (sl_result){.clusters = input->clusters};
    input->clusters = (sl_clusters){0};
    for (int64_t i = 0; i < result->clusters.mention_count; i++)
        result->clusters.mentions[i].confidence = 1;
    sl_status status = sl_clusters_merge_shared(&result->clusters, &(int64_t){0}, error);
    return finish(result, input, 0, status, error);
}

void sl_result_free(sl_result *result) {
    sl_clusters_free(&result->clusters);
    sl_attribute_list_free(&result->attributes);
    sl_answers_free(&result->answers);
    free(result->mentions);
    free(result->cluster_starts);
    sl_text_free(&result->texts);
    *result = (sl_result){0};
}
