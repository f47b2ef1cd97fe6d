/* The text with its pronouns replaced by names. */
#include "data/entities/rewrite.h"
#include "data/write/formats.h"
#include "data/write/layout.h"

typedef struct {
    sl_page *page;
    const sl_document *document;
    int32_t word, sentence; /* the next word to write */
    int32_t byte;           /* or, with raw text, the next byte */
} cursor;

/* It drains only before it appends, so that the text's last byte can still be looked at. */
static void append(sl_page *page, sl_slice value) {
    while (value.length > 0) {
        sl_page_drain(page);
        sl_slice part = sl_take_part(&value);
        sl_text_append(&page->text, part.bytes, part.length);
    }
}

/* Copies the words before `end`, and the gap that follows them. */
static void copy_up_to(cursor *at, int32_t end) {
    const sl_document *document = at->document;
    if (document->text) {
        bool is_last = end == document->word_count;
        int32_t stop = is_last ? document->text_length : document->word_ranges[end][0];
        append(at->page, (sl_slice){document->text + at->byte, stop - at->byte});
        at->byte = is_last ? stop : document->word_ranges[end][1];
        return;
    }
    for (;; at->word++) {
        append(at->page, sl_gap_before(at->document, at->word, &at->sentence, " "));
        if (at->word == end)
            return;
        append(at->page, sl_word_slice(at->document, at->word));
    }
}

static void write_edit(void *context, sl_edit edit) {
    cursor *at = context;
    copy_up_to(at, edit.word);
    append(at->page, edit.replacement);
    at->word++;
}

sl_status sl_write_resolved(sl_page *page, const sl_document *document, const sl_links *links,
                            sl_error *error) {
    (void)links;
    cursor at = {.page = page, .document = document};
    SL_TRY(sl_rewrite(document, write_edit, &at, error));
    copy_up_to(&at, document->word_count);
    if (page->text.length == 0 || page->text.data[page->text.length - 1] != '\n')
        sl_text_add(&page->text, "\n");
    return SL_OK;
}
