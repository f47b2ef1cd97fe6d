/* Documents from a caller's text or words, and reading their results. */
#include "api/document.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "api/call.h"
#include "base/array.h"
#include "data/bounds.h"
#include "data/read/encoding.h"
#include "data/text/words.h"

static sl_status check_utf8(sl_slice text, sl_error *error) {
    int32_t point;
    for (int64_t at = 0, size; at < text.length; at += size)
        if ((size = utf8proc_iterate((const uint8_t *)text.bytes + at, text.length - at, &point)) <
            0)
            return sl_fail(error, "byte %lld is not UTF-8; convert the text to UTF-8",
                           (long long)at);
    return SL_OK;
}

static sl_status add_span(sl_builder *builder, spanlink_span span, size_t characters,
                          sl_error *error) {
    if (span.char_start >= span.char_end || span.char_end > characters)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "[%zu, %zu] is no part of the text's %zu characters (offsets count code "
                          "points, and ends are exclusive)",
                          span.char_start, span.char_end, characters);
    if (span.cluster >= SL_MOST_ITEMS && !builder->document.has_given)
        return sl_fail_as(SL_ERROR_USAGE, error, "its cluster is %zu; give a number below %d",
                          span.cluster, SL_MOST_ITEMS);
    int32_t start = (int32_t)span.char_start, end = (int32_t)span.char_end - 1;
    return builder->document.has_given
               ? sl_builder_give_mention(builder, start, end, error)
               : sl_builder_add_mention(builder, start, end, (int32_t)span.cluster, error);
}

static sl_status add_spans(sl_builder *builder, sl_slice text, const spanlink_span *spans,
                           size_t count, sl_error *error) {
    if (count == 0)
        return SL_OK;
    SL_TRY(sl_require(spans, error));
    size_t characters = (size_t)sl_count_characters(text);
    for (size_t i = 0; i < count; i++) {
        sl_status status = add_span(builder, spans[i], characters, error);
        if (status != SL_OK) {
            sl_error_prefix(error, "span %zu", i);
            return status;
        }
    }
    return SL_OK;
}

static sl_status add_text(sl_builder *builder, const char *text, size_t length, const char *markup,
                          const spanlink_span *spans, size_t span_count, sl_error *error) {
    sl_text_form form = markup ? sl_text_form_named(markup) : SL_PLAIN_TEXT;
    if (form == SL_TEXT_FORMS)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "unknown markup \"%.40s\"; give markdown, html, transcript or text",
                          markup);
    if (length > 0)
        SL_TRY(sl_require(text, error));
    if (length > SL_MOST_BYTES)
        return sl_fail(error, "the text is longer than the limit of %s; split it",
                       sl_label_bytes(SL_MOST_BYTES).text);
    sl_slice slice = {length ? text : "", (int64_t)length};
    SL_TRY(check_utf8(slice, error));
    SL_TRY(add_spans(builder, slice, spans, span_count, error));
    sl_slice rest = slice;
    while (sl_slice_skip(&rest, "\xef\xbb\xbf"))
        continue;
    sl_raw_text raw = {.text = slice, .first = slice.length - rest.length, .form = form};
    sl_status status = sl_add_text(builder, &raw, error);
    if (status != SL_OK && sl_is_markup(form) && raw.fault)
        sl_error_prefix(error, "byte %lld", (long long)raw.fault);
    return status;
}

typedef struct {
    const char *const *words, *const *speakers;
    size_t word_count;
    const size_t *sentence_lengths;
    size_t sentence_count;
} word_lists;

static sl_status check_string(const char *string, const char *kind, int32_t word, sl_error *error) {
    sl_status status = string ? check_utf8(sl_slice_of(string), error)
                              : sl_fail_as(SL_ERROR_USAGE, error, "it is NULL");
    if (status != SL_OK)
        sl_error_prefix(error, "%s %d", kind, word);
    return status;
}

static sl_status add_word(sl_builder *builder, const word_lists *lists, sl_error *error) {
    int32_t at = builder->document.word_count;
    SL_TRY(check_string(lists->words[at], "word", at, error));
    SL_TRY(sl_builder_add_word(builder, sl_slice_of(lists->words[at]), error));
    const char *speaker = lists->speakers ? lists->speakers[at] : NULL;
    if (!speaker)
        return SL_OK;
    SL_TRY(check_string(speaker, "the speaker of word", at, error));
    return sl_builder_set_speaker(builder, at, at + 1, sl_slice_of(speaker), error);
}

static sl_status add_words(sl_builder *builder, const word_lists *lists, sl_error *error) {
    const char *const *words = lists->words;
    const size_t *sentence_lengths =
        lists->sentence_count ? lists->sentence_lengths : &lists->word_count;
    size_t sentences = lists->sentence_count ? lists->sentence_count : lists->word_count > 0;
    size_t left = lists->word_count, whole = 0;
    if (left > 0)
        SL_TRY(sl_require(words, error));
    SL_TRY(sl_require(sentence_lengths, error));
    for (; whole < sentences && sentence_lengths[whole] <= left;
         left -= sentence_lengths[whole++]) {
        for (size_t i = 0; i < sentence_lengths[whole]; i++)
            SL_TRY(add_word(builder, lists, error));
        SL_TRY(sl_builder_end_sentence(builder, error));
    }
    if (whole < sentences || left > 0)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "the sentences' lengths add up to %s than the %zu words",
                          whole < sentences ? "more" : "fewer", lists->word_count);
    return SL_OK;
}

/* Frees the builder. `status` is that of filling it. */
static sl_status finish(spanlink_document **document, const char *name, sl_builder *builder,
                        sl_status status, sl_error *error) {
    sl_text key = {0};
    sl_append_as_utf8(&key, sl_slice_of(name ? name : "document"));
    sl_slice label = sl_slice_of(sl_text_string(&key));
    spanlink_document *made = sl_allocate(1, sizeof *made);
    SL_CHECK(status);
    SL_CHECK(sl_require(document, error));
    SL_CHECK(made && !key.failed ? SL_OK : sl_out_of_memory(error));
    SL_CHECK(sl_set_string(&builder->document.key, label, error));
    SL_CHECK(sl_builder_finish(builder, &made->input, error));
    if (made->input.labelled)
        SL_CHECK(sl_result_take_clusters(&made->result, &made->input, error));
done:
    if (status != SL_OK) {
        sl_error_prefix(error, "%s", label.bytes);
        spanlink_document_free(made);
    }
    if (document)
        *document = status == SL_OK ? made : NULL;
    sl_builder_free(builder);
    sl_text_free(&key);
    return status;
}

spanlink_status spanlink_from_text(spanlink_document **document, const char *name, const char *text,
                                   size_t length, spanlink_error *error) {
    return spanlink_from_markup(document, name, text, length, NULL, NULL, 0, error);
}

spanlink_status spanlink_from_markup(spanlink_document **document, const char *name,
                                     const char *text, size_t length, const char *markup,
                                     const spanlink_span *mentions, size_t mention_count,
                                     spanlink_error *error) {
    sl_call call;
    sl_builder builder = {.document.has_given = mentions != NULL};
    sl_call_begin(&call, NULL);
    sl_status status =
        add_text(&builder, text, length, markup, mentions, mention_count, &call.error);
    return sl_call_end(&call, finish(document, name, &builder, status, &call.error), error);
}

spanlink_status spanlink_from_words(spanlink_document **document, const char *name,
                                    const char *const *words, const char *const *speakers,
                                    size_t word_count, const size_t *sentence_lengths,
                                    size_t sentence_count, spanlink_error *error) {
    sl_call call;
    sl_builder builder = {0};
    word_lists lists = {words, speakers, word_count, sentence_lengths, sentence_count};
    sl_call_begin(&call, NULL);
    sl_status status = add_words(&builder, &lists, &call.error);
    return sl_call_end(&call, finish(document, name, &builder, status, &call.error), error);
}

spanlink_status spanlink_from_spans(spanlink_document **document, const char *name,
                                    const char *text, size_t length, const spanlink_span *spans,
                                    size_t span_count, spanlink_error *error) {
    sl_call call;
    sl_builder builder = {.document.labelled = true};
    sl_call_begin(&call, NULL);
    sl_status status = add_text(&builder, text, length, NULL, spans, span_count, &call.error);
    return sl_call_end(&call, finish(document, name, &builder, status, &call.error), error);
}

void spanlink_document_free(spanlink_document *document) {
    if (!document)
        return;
    sl_document_free(&document->input);
    sl_result_free(&document->result);
    free(document);
}

const char *spanlink_word_at(const spanlink_document *document, size_t index) {
    bool exists = document && index < (size_t)document->input.word_count;
    return exists ? sl_word(&document->input, (int32_t)index) : NULL;
}

size_t spanlink_cluster_count(const spanlink_document *document) {
    return document ? (size_t)document->result.clusters.count : 0;
}

const spanlink_mention *spanlink_mention_at(const spanlink_document *document, size_t cluster,
                                            size_t index) {
    if (cluster >= spanlink_cluster_count(document))
        return NULL;
    const int64_t *starts = &document->result.cluster_starts[cluster];
    bool exists = index < (size_t)(starts[1] - starts[0]);
    return exists ? &document->result.mentions[(size_t)starts[0] + index] : NULL;
}

const spanlink_entity *spanlink_entity_at(const spanlink_document *document, size_t cluster) {
    return cluster < spanlink_cluster_count(document) ? &document->result.answers.entities[cluster]
                                                      : NULL;
}

const spanlink_edit *spanlink_edit_at(const spanlink_document *document, size_t index) {
    const sl_answers *answers = document ? &document->result.answers : NULL;
    bool exists = answers && index < (size_t)answers->pronoun_count;
    return exists ? &answers->edits[answers->pronouns[index]].edit : NULL;
}
