#include "data/text/words.h"

#include <stdlib.h>

#include "base/array.h"
#include "data/text/markup.h"
#include "data/text/transcript.h"
#include "tokenizer/text/split.h"

typedef struct {
    sl_builder *builder;
    sl_raw_text *raw;
    sl_prose prose;   /* of markup */
    sl_slice text;    /* what the words are cut from: that, or the raw text */
    int64_t last_end; /* of the latest word, in `text` */
    int64_t flag_capacity;
    int32_t *bytes; /* of each character of the raw text, if there are mentions */
    bool *cuts;     /* likewise, for each byte: a mention starts or ends there */
    sl_split split;
} cutter;

static bool starts_character(char byte) {
    return (byte & 0xc0) != 0x80;
}

int32_t sl_count_characters(sl_slice text) {
    int32_t count = 0;
    for (int64_t i = 0; i < text.length; i++)
        count += starts_character(text.bytes[i]);
    return count;
}

static sl_status find_prose(cutter *c, sl_error *error) {
    sl_raw_text *raw = c->raw;
    sl_text copy = {0};
    if (raw->form == SL_HTML)
        sl_text_append(&copy, raw->text.bytes + raw->first, raw->text.length - raw->first);
    sl_status status = raw->form == SL_HTML ? sl_add_html_prose(&c->prose, raw->first, &copy, error)
                                            : sl_add_markdown_prose(&c->prose, raw->first, error);
    sl_text_free(&copy);
    raw->fault = c->prose.fault;
    SL_TRY(status);
    SL_TRY(sl_prose_finish(&c->prose, error));
    c->text = (sl_slice){sl_text_string(&c->prose.text), c->prose.text.length};
    raw->fault = c->last_end = 0;
    return SL_OK;
}

static sl_status find_characters(cutter *c, sl_error *error) {
    sl_slice text = c->raw->text;
    c->bytes = sl_allocate(sl_count_characters(text) + 1, sizeof *c->bytes);
    c->cuts = sl_allocate(text.length + 1, sizeof *c->cuts);
    if (!c->bytes || !c->cuts)
        return sl_out_of_memory(error);
    for (int32_t byte = 0, character = 0; byte <= text.length; byte++)
        if (byte == text.length || starts_character(text.bytes[byte]))
            c->bytes[character++] = byte;
    return SL_OK;
}

/* Close it even after a failure. */
static sl_status open_cutter(cutter *c, sl_builder *builder, sl_raw_text *raw, sl_error *error) {
    sl_document *document = &builder->document;
    *c = (cutter){.builder = builder,
                  .raw = raw,
                  .prose = {.source = raw->text, .allowance = &raw->allowance},
                  .text = raw->text,
                  .last_end = raw->first};
    SL_TRY(sl_set_string(&document->text, raw->text, error));
    document->text_length = (int32_t)raw->text.length;
    document->text_form = raw->form;
    if (sl_is_markup(raw->form))
        SL_TRY(find_prose(c, error));
    bool has_mentions = document->clusters.mention_count || document->given.mention_count;
    return has_mentions ? find_characters(c, error) : SL_OK;
}

static void close_cutter(cutter *c) {
    sl_prose_free(&c->prose);
    sl_split_free(&c->split);
    free(c->bytes);
    free(c->cuts);
}

static int32_t source_start(const cutter *c, int64_t at) {
    return c->prose.runs ? sl_prose_source_start(&c->prose, at) : (int32_t)at;
}

static int32_t source_end(const cutter *c, int64_t at) {
    return c->prose.runs ? sl_prose_source_end(&c->prose, at) : (int32_t)at;
}

static sl_status note_markup(cutter *c, int32_t word, int64_t start, int64_t end, sl_error *error) {
    sl_document *document = &c->builder->document;
    SL_TRY(SL_RESERVE(document->word_flags, c->flag_capacity, word + 1, error));
    size_t gap = (size_t)(start - c->last_end);
    document->word_flags[word] =
        (gap ? SL_AFTER_SPACE : 0) |
        (memmem(c->text.bytes + c->last_end, gap, "\n\n", 2) ? SL_STARTS_BLOCK : 0) |
        (sl_prose_is_replaceable(&c->prose, start, end) ? 0 : SL_NEVER_REWRITTEN);
    return SL_OK;
}

static sl_status place_word(cutter *c, int32_t word, int64_t start, int64_t end, sl_error *error) {
    sl_document *document = &c->builder->document;
    SL_TRY(SL_RESERVE(document->word_ranges, c->builder->range_capacity, word + 1, error));
    c->raw->fault = document->word_ranges[word][0] = source_start(c, start);
    document->word_ranges[word][1] = source_end(c, end);
    if (c->prose.runs)
        SL_TRY(note_markup(c, word, start, end, error));
    c->last_end = end;
    return SL_OK;
}

static bool is_cut(const cutter *c, int64_t at) {
    return c->cuts && starts_character(c->text.bytes[at]) &&
           (c->cuts[source_start(c, at)] || c->cuts[source_end(c, at)]);
}

static sl_status add_word(cutter *c, int64_t start, int64_t end, sl_error *error) {
    for (int64_t at = c->cuts ? start + 1 : end; at <= end; at++) {
        if (at < end && !is_cut(c, at))
            continue;
        SL_TRY(place_word(c, c->builder->document.word_count, start, at, error));
        SL_TRY(
            sl_builder_add_word(c->builder, (sl_slice){c->text.bytes + start, at - start}, error));
        start = at;
    }
    return SL_OK;
}

/* `part` lies in the cutter's text. Without `breaks` its words only begin a sentence. */
static sl_status add_part(cutter *c, sl_slice part, bool breaks, sl_error *error) {
    const sl_split *split = &c->split;
    int64_t first = part.bytes - c->text.bytes;
    SL_TRY(sl_split_text(part.bytes, part.length, &c->split, error));
    for (int64_t sentence = 0, word = 0; sentence < split->sentence_count; sentence++) {
        for (; word < split->sentence_starts[sentence + 1]; word++)
            SL_TRY(add_word(c, first + split->words[word].start, first + split->words[word].end,
                            error));
        if (breaks)
            SL_TRY(sl_builder_end_sentence(c->builder, error));
    }
    return SL_OK;
}

/* A name keeps its first spelling, whatever its case later on. */
static sl_slice known_spelling(const sl_string_table *speakers, sl_slice name) {
    enum { LATEST = 64 };
    for (int32_t i = (int32_t)sl_max(speakers->count - LATEST, 0); i < speakers->count; i++)
        if (sl_slices_match(sl_string_table_at(speakers, i), name))
            return sl_string_table_at(speakers, i);
    return name;
}

static sl_status add_turns(cutter *c, sl_slice text, sl_error *error) {
    sl_builder *builder = c->builder;
    sl_turn turn;
    for (sl_turns turns = sl_turns_of(text); sl_next_turn(&turns, &turn);) {
        int32_t first = builder->document.word_count;
        SL_TRY(add_part(c, turn.label, false, error));
        SL_TRY(add_part(c, turn.speech, true, error));
        SL_TRY(sl_builder_break(builder, error));
        if (turn.speaker.length)
            SL_TRY(sl_builder_set_speaker(builder, first, builder->document.word_count,
                                          known_spelling(&builder->speakers, turn.speaker), error));
    }
    return SL_OK;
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

static void mark_cuts(cutter *c, const sl_clusters *list) {
    for (int64_t i = 0; c->bytes && i < list->mention_count; i++)
        c->cuts[c->bytes[list->mentions[i].start]] = c->cuts[c->bytes[list->mentions[i].end + 1]] =
            true;
}

/* White space and markup at a mention's edge are no part of it. */
static sl_status count_in_words(const cutter *c, sl_clusters *list, sl_error *error) {
    const sl_document *document = &c->builder->document;
    for (int64_t i = 0; c->bytes && i < list->mention_count; i++) {
        sl_mention *mention = &list->mentions[i];
        int32_t start = mention->start, end = mention->end + 1;
        mention->start = count_edges(document, 1, c->bytes[start]);
        mention->end = count_edges(document, 0, c->bytes[end] - 1) - 1;
        if (mention->end < mention->start)
            return sl_fail(error,
                           "mention [%d, %d] holds only white space%s (offsets count code points "
                           "here, and ends are exclusive)",
                           start, end, sl_is_markup(c->raw->form) ? " or markup" : "");
    }
    return SL_OK;
}

sl_status sl_add_text(sl_builder *builder, sl_raw_text *raw, sl_error *error) {
    sl_document *document = &builder->document;
    cutter c;
    sl_status status;
    SL_CHECK(open_cutter(&c, builder, raw, error));
    mark_cuts(&c, &document->clusters);
    mark_cuts(&c, &document->given);
    sl_slice text = sl_slice_from(c.text, c.last_end);
    SL_CHECK(raw->form == SL_TRANSCRIPT ? add_turns(&c, text, error)
                                        : add_part(&c, text, true, error));
    SL_CHECK(count_in_words(&c, &document->clusters, error));
    status = count_in_words(&c, &document->given, error);
done:
    close_cutter(&c);
    return status;
}

static sl_status place_words(cutter *c, sl_error *error) {
    const sl_builder *builder = c->builder;
    sl_scan scan = {c->text.bytes, c->text.length};
    for (int32_t word = 0; word < builder->document.word_count; word++) {
        sl_slice own = sl_builder_word(builder, word);
        int64_t start = sl_scan_space(&scan, c->last_end, &(int){0});
        sl_slice rest = sl_slice_from(c->text, start);
        rest.length = sl_min(rest.length, own.length);
        if (own.length == 0 || !sl_slices_equal(rest, own))
            return sl_fail(error,
                           "word %d, \"%.40s\", does not come next in \"text\"; if either was "
                           "edited, remove \"text_form\"",
                           word, own.bytes);
        SL_TRY(place_word(c, word, start, start + own.length, error));
    }
    return SL_OK;
}

sl_status sl_restore_text(sl_builder *builder, sl_raw_text *raw, sl_error *error) {
    cutter c;
    sl_status status;
    SL_CHECK(open_cutter(&c, builder, raw, error));
    SL_CHECK(place_words(&c, error));
    status = count_in_words(&c, &builder->document.given, error);
done:
    close_cutter(&c);
    return status;
}
