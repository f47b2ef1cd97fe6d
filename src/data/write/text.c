/* The text with its mentions in brackets, and then its entities, for a terminal. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "data/entities/entities.h"
#include "data/write/formats.h"
#include "data/write/layout.h"

/* From the 256-colour palette: mid tones, which show on dark and on light backgrounds. */
static void set_colour(sl_page *page, int32_t cluster) {
    static const int palette[] = {33, 166, 34, 163, 37, 136, 99, 196, 64, 31, 205, 130};
    if (page->colour && cluster < 0)
        sl_text_add(&page->text, "\033[39m");
    else if (page->colour)
        sl_text_printf(&page->text, "\033[38;5;%dm", palette[cluster % SL_COUNT(palette)]);
}

static void append_subscript(sl_text *text, int32_t number) {
    if (number >= 10)
        append_subscript(text, number / 10);
    sl_text_append(
        text, &"\u2080\u2081\u2082\u2083\u2084\u2085\u2086\u2087\u2088\u2089"[number % 10 * 3], 3);
}

static void show_text(void *context, sl_slice text) {
    sl_page *page = context;
    do {
        sl_append_readable(&page->text, sl_take_part(&text));
        sl_page_drain(page);
    } while (text.length > 0);
}

static void open_mention(void *context, sl_mention mention, bool edge) {
    sl_page *page = context;
    set_colour(page, mention.cluster);
    sl_text_add(&page->text, edge ? "[" : "");
}

static void close_mention(void *context, sl_mention mention, bool edge, const sl_mention *outer) {
    sl_page *page = context;
    if (edge) {
        sl_text_add(&page->text, "]");
        append_subscript(&page->text, mention.cluster + 1);
    }
    set_colour(page, outer ? outer->cluster : -1);
}

static sl_status list_entities(sl_page *page, const sl_document *document, sl_error *error) {
    sl_entities entities;
    sl_text name = {0};
    sl_status status = sl_entities_create(&entities, document, error);
    for (int32_t cluster = 0; status == SL_OK && cluster < document->clusters.count; cluster++) {
        int64_t count = entities.items[cluster].mention_count;
        sl_text_clear(&name);
        const sl_phrase *own = sl_name_of(&entities, cluster);
        if (sl_given_name(&entities, cluster))
            sl_text_add(&name, sl_given_name(&entities, cluster));
        else
            sl_append_words(&name, document, own->start, own->end);
        set_colour(page, cluster);
        sl_text_printf(&page->text, "%4d  ", cluster + 1);
        show_text(page, (sl_slice){name.data, name.length});
        set_colour(page, -1);
        sl_text_printf(&page->text, " (%" PRId64 " mention%s)\n", count, count == 1 ? "" : "s");
    }
    if (document->clusters.count == 0)
        sl_text_add(&page->text, "No clusters.\n");
    page->text.failed |= name.failed;
    sl_text_free(&name);
    sl_entities_free(&entities);
    return status;
}

sl_status sl_write_text(sl_page *page, const sl_document *document, const sl_links *links,
                        sl_error *error) {
    (void)links;
    page->printable = true;
    sl_text_printf(&page->text, "%s%s# ", page->documents ? "\n" : "",
                   page->colour ? "\033[1m" : "");
    show_text(page, sl_slice_of(document->key));
    sl_text_add(&page->text, page->colour ? "\033[22m\n" : "\n");
    SL_TRY(sl_visit_text(document, &(sl_visitor){show_text, open_mention, close_mention, page},
                         error));
    sl_text_add(&page->text, document->word_count ? "\n\n" : "");
    return list_entities(page, document, error);
}
