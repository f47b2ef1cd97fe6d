/* CoNLL-2012 and CoNLL-U. */
#include <stdio.h>

#include "base/array.h"
#include "data/write/brackets.h"
#include "data/write/conllu_lines.h"

/* Writes _ for what would end a column or a line, and for nothing. Returns whether it had to. */
static bool append_cell(sl_text *text, sl_slice value, bool keep_spaces) {
    int64_t start = text->length;
    bool changed = value.length == 0;
    sl_text_append(text, changed ? "_" : value.bytes, sl_max(value.length, 1));
    for (int64_t i = start; i < text->length; i++) {
        char c = text->data[i];
        if (!c || (sl_is_blank(c) && !(c == ' ' && keep_spaces))) {
            text->data[i] = '_';
            changed = true;
        }
    }
    return changed;
}

static void append_word(sl_bracket_writer *state, int32_t word) {
    sl_page *page = state->page;
    if (!append_cell(&page->text, sl_word_slice(state->document, word), state->universal) ||
        page->warned_of_words)
        return;
    page->warned_of_words = true;
    sl_warn(page->log,
            "%s: word %d is empty or holds white space, which this format cannot; here and below, "
            "_ stands for it",
            state->document->place, word);
}

/* "nw/ferry_2" is part 2 of "nw/ferry". Any other key is its own part 0. */
static sl_slice split_key(const char *key, sl_slice *part) {
    sl_slice name = sl_slice_of(key);
    const char *last = strrchr(key, '_');
    *part = sl_slice_of("0");
    if (last && last > key && sl_slice_is_number(sl_slice_of(last + 1)) &&
        (last[1] != '0' || !last[2])) {
        *part = sl_slice_of(last + 1);
        name.length = last - key;
    }
    return name;
}

static void append_conll_sentence(sl_bracket_writer *state, int32_t first, int32_t end) {
    sl_text *text = &state->page->text;
    sl_slice part, name = split_key(state->document->key, &part);
    /* The column only repeats the heading, and must not look like a comment. */
    name = sl_slice_at_most(name, 256);
    while (sl_slice_skip(&name, "#") || sl_slice_skip(&name, "\xef\xbb\xbf")) {
    }
    for (int32_t word = first; word < end; word++) {
        const char *speaker = sl_speaker_name(state->document, word);
        append_cell(text, name, false);
        sl_text_printf(text, "\t%.*s\t%d\t", SL_QUOTE(part), word - first);
        append_word(state, word);
        sl_text_add(text, "\t-\t-\t-\t-\t-\t");
        append_cell(text, sl_slice_of(speaker ? speaker : "-"), false);
        sl_text_add(text, "\t*\t");
        sl_append_brackets(state, word);
        sl_text_add(text, state->written ? "\n" : "-\n");
        sl_page_drain(state->page);
    }
}

static void append_conllu_sentence(sl_bracket_writer *state, int32_t number, int32_t first,
                                   int32_t end) {
    const sl_document *document = state->document;
    sl_text *text = &state->page->text;
    sl_text_add(text, "# sent_id = ");
    append_cell(text, sl_slice_of(document->key), false);
    sl_text_printf(text, "-%d\n", number);
    if (sl_speaker_name(document, first)) {
        sl_text_add(text, "# speaker = ");
        append_cell(text, sl_slice_of(sl_speaker_name(document, first)), true);
        sl_text_add(text, "\n");
    }
    sl_text_add(text, "# text = ");
    for (int32_t word = first; word < end; word++) {
        append_word(state, word);
        sl_text_add(text, word + 1 == end ? "\n" : sl_touches_next(document, word) ? "" : " ");
        sl_page_drain(state->page);
    }
    for (int32_t word = first; word < end; word++) {
        sl_text_printf(text, "%d\t", word - first + 1);
        append_word(state, word);
        sl_text_add(text, "\t_\t_\t_\t_\t0\t_\t_\t");
        sl_append_brackets(state, word);
        if (sl_touches_next(document, word))
            sl_text_add(text, state->written++ ? "|SpaceAfter=No" : "SpaceAfter=No");
        sl_text_add(text, state->written ? "\n" : "_\n");
        sl_page_drain(state->page);
    }
}

static sl_status append_sentences(sl_page *page, const sl_document *document, bool universal,
                                  sl_error *error) {
    sl_bracket_writer state;
    sl_status status = sl_bracket_writer_open(&state, page, document, universal, error);
    for (int32_t i = 0, number = 0; status == SL_OK && i < document->sentence_count; i++) {
        int32_t first = document->sentence_starts[i], end = document->sentence_starts[i + 1];
        if (first == end)
            continue;
        if (universal)
            append_conllu_sentence(&state, ++number, first, end);
        else
            append_conll_sentence(&state, first, end);
        sl_text_add(&page->text, "\n");
    }
    sl_bracket_writer_close(&state);
    return status;
}

sl_status sl_write_conll(sl_page *page, const sl_document *document, const sl_links *links,
                         sl_error *error) {
    (void)links;
    sl_text *text = &page->text;
    /* The reference scorer pairs documents by this whole line, so an input's own is kept. */
    if (document->heading) {
        sl_text_add(text, document->heading);
    } else {
        sl_slice part, name = split_key(document->key, &part);
        sl_text_add(text, "#begin document (");
        append_cell(text, name, true);
        sl_text_printf(text, "); part %.*s%s", (int)sl_max(3 - part.length, 0), "00", part.bytes);
    }
    sl_text_add(text, "\n");
    SL_TRY(append_sentences(page, document, false, error));
    sl_text_add(text, "#end document\n");
    return SL_OK;
}

sl_status sl_write_conllu(sl_page *page, const sl_document *document, const sl_links *links,
                          sl_error *error) {
    if (document->treebank)
        return sl_write_conllu_lines(page, document, links, error);
    sl_text_add(&page->text, "# newdoc id = ");
    append_cell(&page->text, sl_slice_of(document->key), true);
    sl_text_add(&page->text, "\n# global.Entity = " SL_ENTITY_FIELDS "\n");
    snprintf(page->entity_fields, sizeof page->entity_fields, SL_ENTITY_FIELDS);
    return append_sentences(page, document, true, error);
}
