#include "data/builder.h"

#include <stdlib.h>

#include "base/array.h"
#include "data/bounds.h"

static sl_status too_many(const char *items, sl_error *error) {
    return sl_fail(error, "the document has more than the limit of %s %s; split it",
                   sl_label_count(SL_MOST_ITEMS).text, items);
}

sl_status sl_builder_add_word(sl_builder *builder, sl_slice word, sl_error *error) {
    sl_document *document = &builder->document;
    if (word.length > SL_MOST_WORD_BYTES)
        return sl_fail(error, "word %d is longer than the limit of %s (is this text?)",
                       document->word_count, sl_label_bytes(SL_MOST_WORD_BYTES).text);
    if (document->word_count == SL_MOST_ITEMS)
        return too_many("words", error);
    if (builder->words.length - document->word_count + word.length > SL_MOST_BYTES)
        return sl_fail(error, "the document's words take more than the limit of %s; split it",
                       sl_label_bytes(SL_MOST_BYTES).text);
    SL_TRY(SL_RESERVE(document->word_offsets, builder->word_capacity, document->word_count + 1,
                      error));
    document->word_offsets[document->word_count++] = (int32_t)builder->words.length;
    sl_text_append(&builder->words, word.bytes, word.length);
    sl_text_append(&builder->words, "", 1);
    return builder->words.failed ? sl_out_of_memory(error) : SL_OK;
}

sl_slice sl_builder_word(const sl_builder *builder, int32_t word) {
    const int32_t *offsets = builder->document.word_offsets;
    int64_t end =
        word + 1 < builder->document.word_count ? offsets[word + 1] : builder->words.length;
    return (sl_slice){builder->words.data + offsets[word], end - offsets[word] - 1};
}

static sl_status assign_speaker(sl_builder *builder, int32_t end, sl_slice name, sl_error *error) {
    if (end <= builder->words_with_speaker)
        return SL_OK;
    int32_t speaker;
    SL_TRY(sl_string_table_number(&builder->speakers, name, &speaker, error));
    SL_TRY(SL_RESERVE(builder->document.speakers, builder->speaker_capacity, end, error));
    while (builder->words_with_speaker < end)
        builder->document.speakers[builder->words_with_speaker++] = speaker;
    return SL_OK;
}

sl_status sl_builder_set_speaker(sl_builder *builder, int32_t first, int32_t end, sl_slice name,
                                 sl_error *error) {
    SL_TRY(assign_speaker(builder, first, sl_slice_of("-"), error));
    return assign_speaker(builder, end, name, error);
}

sl_status sl_builder_end_sentence(sl_builder *builder, sl_error *error) {
    sl_document *document = &builder->document;
    if (document->sentence_count == SL_MOST_ITEMS)
        return too_many("sentences", error);
    SL_TRY(SL_RESERVE(document->sentence_starts, builder->sentence_capacity,
                      document->sentence_count + 2, error));
    document->sentence_starts[0] = 0;
    document->sentence_starts[++document->sentence_count] = document->word_count;
    return SL_OK;
}

sl_status sl_builder_break(sl_builder *builder, sl_error *error) {
    const sl_document *document = &builder->document;
    int32_t ended = document->sentence_count;
    if (document->word_count == (ended ? document->sentence_starts[ended] : 0))
        return SL_OK;
    return sl_builder_end_sentence(builder, error);
}

sl_status sl_builder_add_mention(sl_builder *builder, int32_t start, int32_t end, int32_t cluster,
                                 sl_error *error) {
    if (builder->document.clusters.mention_count == SL_MOST_ITEMS)
        return too_many("mentions", error);
    sl_mention mention = {.start = start, .end = end, .cluster = cluster};
    return sl_clusters_add(&builder->document.clusters, mention, error);
}

sl_status sl_builder_give_mention(sl_builder *builder, int32_t start, int32_t end,
                                  sl_error *error) {
    if (builder->document.given.mention_count == SL_MOST_ITEMS)
        return too_many("mentions", error);
    return sl_clusters_add(&builder->document.given, (sl_mention){.start = start, .end = end},
                           error);
}

static void sort_given(sl_clusters *given) {
    if (given->mention_count == 0)
        return;
    qsort(given->mentions, (size_t)given->mention_count, sizeof(sl_mention), sl_by_span);
    int64_t kept = 1;
    for (int64_t i = 1; i < given->mention_count; i++)
        if (sl_by_span(&given->mentions[i], &given->mentions[kept - 1]) != 0)
            given->mentions[kept++] = given->mentions[i];
    given->mention_count = kept;
}

/* Gives the array whose pointer is at `items` room for just `count`. */
static bool fit(void *items, int64_t count, size_t item_size) {
    void *old;
    memcpy(&old, items, sizeof old);
    void *moved = reallocarray(old, (size_t)sl_max(count, 1), item_size);
    if (moved)
        memcpy(items, &moved, sizeof moved);
    return moved != NULL;
}

#define FIT(items, count) fit(&(items), count, sizeof *(items))

sl_status sl_builder_finish(sl_builder *builder, sl_document *document, sl_error *error) {
    sl_document *built = &builder->document;
    SL_TRY(sl_builder_break(builder, error));
    if (built->speakers)
        SL_TRY(assign_speaker(builder, built->word_count, sl_slice_of("-"), error));
    SL_TRY(sl_clusters_group(&built->clusters, error));
    sort_given(&built->given);
    built->clusters.capacity = built->clusters.mention_count;
    if (!FIT(builder->words.data, builder->words.length) ||
        !FIT(built->word_offsets, built->word_count + 1) ||
        !FIT(built->sentence_starts, built->sentence_count + 1) ||
        !FIT(built->clusters.mentions, built->clusters.mention_count) ||
        (built->speakers && !FIT(built->speakers, built->word_count)))
        return sl_out_of_memory(error);
    built->sentence_starts[0] = 0;
    built->word_offsets[built->word_count] = (int32_t)builder->words.length;
    built->word_bytes = builder->words.data;
    built->speaker_bytes = builder->speakers.bytes.data;
    built->speaker_offsets = builder->speakers.offsets;
    *document = *built;
    free(builder->speakers.table);
    *builder = (sl_builder){0};
    return SL_OK;
}

void sl_builder_free(sl_builder *builder) {
    sl_document_free(&builder->document);
    sl_text_free(&builder->words);
    sl_string_table_free(&builder->speakers);
    *builder = (sl_builder){0};
}

sl_status sl_set_string(char **string, sl_slice value, sl_error *error) {
    char *copy = sl_allocate(value.length + 1, 1);
    if (!copy)
        return sl_out_of_memory(error);
    if (value.length > 0)
        memcpy(copy, value.bytes, (size_t)value.length);
    free(*string);
    *string = copy;
    return SL_OK;
}
