#include "data/write/resolved.h"

#include "data/entities/rewrite.h"
#include "data/write/formats.h"

void sl_append_plain(sl_page *page, sl_slice value) {
    while (value.length > 0) {
        sl_page_drain(page);
        sl_slice part = sl_take_part(&value);
        sl_text_append(&page->text, part.bytes, part.length);
    }
}

void sl_append_stretch(sl_page *page, const sl_document *document, int32_t start, int32_t end,
                       sl_appender *append) {
    if (document->text) {
        append(page, (sl_slice){document->text + start, end - start});
        return;
    }
    while (start < end) {
        const char *bytes = document->word_bytes + start;
        int32_t length = (int32_t)strnlen(bytes, (size_t)(end - start));
        append(page, length ? (sl_slice){bytes, length} : sl_slice_of(" "));
        start += length ? length : 1;
    }
}

typedef struct {
    sl_page *page;
    const sl_document *document;
    sl_appender *append;
    int32_t byte; /* the next one to write */
} cursor;

static void write_edit(void *context, sl_edit edit) {
    cursor *at = context;
    sl_append_stretch(at->page, at->document, at->byte, sl_word_start(at->document, edit.first),
                      at->append);
    at->append(at->page, edit.replacement);
    at->byte = sl_word_end(at->document, edit.last);
}

sl_status sl_append_resolved(sl_page *page, const sl_entities *entities, sl_appender *append,
                             sl_error *error) {
    const sl_document *document = entities->document;
    cursor at = {page, document, append, 0};
    SL_TRY(sl_rewrite(entities, page->replaces_descriptions, write_edit, &at, error));
    sl_append_stretch(page, document, at.byte, (int32_t)sl_running_text(document).length, append);
    return SL_OK;
}

sl_status sl_write_resolved(sl_page *page, const sl_document *document, const sl_links *links,
                            sl_error *error) {
    (void)links;
    sl_entities entities;
    sl_status status;
    SL_CHECK(sl_entities_create(&entities, document, error));
    SL_CHECK(sl_append_resolved(page, &entities, sl_append_plain, error));
    if (page->text.length == 0 || page->text.data[page->text.length - 1] != '\n')
        sl_text_add(&page->text, "\n");
done:
    sl_entities_free(&entities);
    return status;
}
