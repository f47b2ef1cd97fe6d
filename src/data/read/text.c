/* Raw text: a whole file, or the "text" of a JSON record with clusters that count characters. */
#include <stdlib.h>

#include "base/array.h"
#include "data/bounds.h"
#include "data/read/dialects.h"
#include "data/read/values.h"
#include "tokenizer/text/split.h"

static bool starts_character(char byte) {
    return (byte & 0xc0) != 0x80;
}

int32_t sl_count_characters(sl_slice text) {
    int32_t count = 0;
    for (int64_t i = 0; i < text.length; i++)
        count += starts_character(text.bytes[i]);
    return count;
}

static sl_status add_word(sl_builder *builder, int64_t start, int64_t end, sl_error *error) {
    sl_document *document = &builder->document;
    int32_t word = document->word_count;
    SL_TRY(SL_RESERVE(document->word_ranges, builder->range_capacity, word + 1, error));
    document->word_ranges[word][0] = (int32_t)start;
    document->word_ranges[word][1] = (int32_t)end;
    return sl_builder_add_word(builder, (sl_slice){document->text + start, end - start}, error);
}

/* A word is also cut before each byte that `cuts` marks. `cuts` may be NULL. */
static sl_status add_text(sl_builder *builder, sl_slice text, int64_t first, const bool *cuts,
                          sl_error *error) {
    sl_split split = {0};
    sl_status status;
    SL_CHECK(sl_set_string(&builder->document.text, text, error));
    builder->document.text_length = (int32_t)text.length;
    SL_CHECK(sl_split_text(text.bytes + first, text.length - first, &split, error));
    for (int64_t sentence = 0, word = 0; sentence < split.sentence_count; sentence++) {
        for (; word < split.sentence_starts[sentence + 1]; word++) {
            int64_t start = first + split.words[word].start, end = first + split.words[word].end;
            for (int64_t at = start + 1; cuts && at < end; at++) {
                if (cuts[at]) {
                    SL_CHECK(add_word(builder, start, at, error));
                    start = at;
                }
            }
            SL_CHECK(add_word(builder, start, end, error));
        }
        SL_CHECK(sl_builder_end_sentence(builder, error));
    }
done:
    sl_split_free(&split);
    return status;
}

/* How many words have this edge (0 for the start, 1 for the end) at or before the byte. */
static int32_t count_edges(const sl_document *document, int edge, int32_t byte) {
    int32_t low = 0, high = document->word_count;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if (document->word_ranges[middle][edge] <= byte)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The builder's mentions count characters on the way in and words on the way out. White space at a
 * mention's edge is no part of it. */
static sl_status add_labelled_text(sl_builder *builder, sl_slice text, int64_t first,
                                   sl_error *error) {
    sl_document *document = &builder->document;
    sl_mention *mentions = document->clusters.mentions;
    int32_t *bytes = sl_allocate(sl_count_characters(text) + 1, sizeof *bytes);
    bool *cuts = sl_allocate(text.length + 1, sizeof *cuts);
    sl_status status;
    SL_CHECK(bytes && cuts ? SL_OK : sl_out_of_memory(error));
    for (int32_t byte = 0, character = 0; byte <= text.length; byte++)
        if (byte == text.length || starts_character(text.bytes[byte]))
            bytes[character++] = byte;
    for (int64_t i = 0; i < document->clusters.mention_count; i++)
        cuts[bytes[mentions[i].start]] = cuts[bytes[mentions[i].end + 1]] = true;
    SL_CHECK(add_text(builder, text, first, cuts, error));
    for (int64_t i = 0; i < document->clusters.mention_count; i++) {
        int32_t start = mentions[i].start, end = mentions[i].end + 1;
        mentions[i].start = count_edges(document, 1, bytes[start]);
        mentions[i].end = count_edges(document, 0, bytes[end] - 1) - 1;
        if (mentions[i].end < mentions[i].start)
            SL_CHECK(sl_fail(error,
                             "mention [%d, %d] holds only white space (offsets count code points "
                             "here, and ends are exclusive)",
                             start, end));
    }
done:
    free(bytes);
    free(cuts);
    return status;
}

sl_status sl_add_text(sl_builder *builder, sl_slice text, int64_t first, sl_error *error) {
    return builder->document.clusters.mention_count ? add_labelled_text(builder, text, first, error)
                                                    : add_text(builder, text, first, NULL, error);
}

sl_status sl_parse_text(sl_input *input, bool *found, sl_error *error) {
    if (input->documents > 0)
        return SL_OK;
    sl_slice text;
    SL_TRY(sl_source_peek(input->source, SL_MOST_BYTES + 1, &text, error));
    if (text.length > SL_MOST_BYTES)
        return sl_fail(error,
                       "the text is longer than the limit of %s; split it into several files",
                       sl_label_bytes(SL_MOST_BYTES).text);
    SL_TRY(sl_source_reserve(input->source, SL_BYTES_TO_SPLIT * text.length, error));
    *found = true;
    input->first_line = 1;
    if (sl_add_text(&input->builder, text, 0, error) == SL_OK)
        return SL_OK;
    /* The fault is on the line of the first word that did not go in. */
    const sl_document *document = &input->builder.document;
    int32_t count = document->word_count, at = count ? document->word_ranges[count - 1][1] : 0;
    while (at < text.length && sl_is_blank(text.bytes[at]))
        at++;
    input->line = sl_source_line(input->source, at);
    return SL_ERROR;
}

static bool is_latin_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* The first word that a mention's edge parts from the letters before it, or 0. */
static int32_t find_cut_word(const sl_document *document) {
    for (int64_t i = 0; i < document->clusters.mention_count; i++) {
        sl_mention mention = document->clusters.mentions[i];
        int32_t start = document->word_ranges[mention.start][0];
        int32_t end = document->word_ranges[mention.end][1];
        if (start > 0 && is_latin_letter(document->text[start - 1]) &&
            is_latin_letter(document->text[start]))
            return mention.start;
        if (is_latin_letter(document->text[end - 1]) && is_latin_letter(document->text[end]))
            return mention.end + 1;
    }
    return 0;
}

sl_status sl_read_characters(sl_record *record, sl_builder *builder, sl_error *error) {
    bool from_allennlp = !sl_record_get(record, "text") && sl_record_get(record, "document");
    const char *key = from_allennlp ? "document" : "text";
    const json_t *value = sl_record_take(record, key);
    if (!json_is_string(value))
        return sl_fail(error, "\"%s\" should be a string, but is %s; words go under \"tokens\"",
                       key, sl_kind_of(value));
    sl_slice text = sl_string_value(value);
    sl_offsets offsets = {"characters", "text", sl_count_characters(text), true,
                          "do these offsets count bytes or UTF-16 units?"};
    SL_TRY(sl_add_clusters(builder, sl_record_take(record, "clusters"), &offsets, error));
    SL_TRY(sl_add_text(builder, text, 0, error));
    record->cut_word = find_cut_word(&builder->document);
    return SL_OK;
}
