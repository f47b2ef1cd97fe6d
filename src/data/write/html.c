/* The text with its mentions marked, beside a list of its entities: as one self-contained page, or
 * as a fragment for another's page. */
#include <inttypes.h>

#include "data/entities/spelling.h"
#include "data/write/formats.h"
#include "data/write/html_heads.h"
#include "data/write/layout.h"

enum { MOST_UNFOLDED = 20, PART_BYTES = 4000 };

typedef struct {
    sl_page *page;
    sl_entities entities;
    bool predicted, is_fragment, is_in_part;
    int64_t open_mentions, bytes_in_part;
    sl_text scratch, name;
} article;

static void show_text(void *context, sl_slice text) {
    article *state = context;
    sl_page_add_html(state->page, &state->scratch, text);
}

/* A browser is very slow to lay out a novel as one block, so a page has it in parts. Each ends
 * with a line, outside any mention. */
static void show_running_text(void *context, sl_slice text) {
    article *state = context;
    const char *line_end = NULL;
    state->bytes_in_part += text.length;
    if (!state->is_fragment && !state->open_mentions && state->bytes_in_part > PART_BYTES)
        line_end = memrchr(text.bytes, '\n', (size_t)text.length);
    if (line_end) {
        int64_t length = line_end + 1 - text.bytes;
        show_text(state, (sl_slice){text.bytes, length});
        sl_text_add(&state->page->text, state->is_in_part ? "</span>" : "");
        sl_text_add(&state->page->text, "<span class=\"part\">");
        text = sl_slice_from(text, length);
        state->is_in_part = true;
        state->bytes_in_part = 0;
    }
    show_text(state, text);
}

/* Hues a golden angle apart stay distinct for as many clusters as they can. */
static void append_cluster(const article *state, int32_t cluster) {
    sl_text_printf(&state->page->text, " data-c=\"%" PRId64 "\" style=\"--h:%d\"",
                   state->page->clusters + cluster, (int)((210 + (int64_t)cluster * 137) % 360));
}

static void open_mention(void *context, sl_mention mention, bool edge) {
    article *state = context;
    sl_text *text = &state->page->text;
    state->open_mentions++;
    sl_text_add(text, "<mark");
    append_cluster(state, mention.cluster);
    sl_text_printf(text, " data-n=\"%d\"", mention.cluster + 1);
    if (edge) {
        sl_text_printf(text, " tabindex=\"0\" title=\"entity %d", mention.cluster + 1);
        if (state->predicted && mention.confidence >= 0 && mention.confidence <= 1)
            sl_text_printf(text, ", confidence %.0f%%", 100 * (double)mention.confidence);
        sl_text_add(text, "\"");
    }
    sl_text_add(text, ">");
}

static void close_mention(void *context, sl_mention mention, bool edge, const sl_mention *outer) {
    (void)mention, (void)edge, (void)outer;
    article *state = context;
    state->open_mentions--;
    sl_text_add(&state->page->text, "</mark>");
}

static void list_entity(article *state, int32_t cluster) {
    sl_text *text = &state->page->text;
    const sl_entity *entity = &state->entities.items[cluster];
    sl_text_add(text, "<li><button");
    append_cluster(state, cluster);
    sl_text_printf(text, " data-n=\"%d\"><bdi>", cluster + 1);
    show_text(state, sl_spelled(&state->name, &state->entities, cluster, SL_OWN_NAME));
    sl_text_add(text, "</bdi>");
    if (entity->type[0]) {
        sl_text_add(text, "<small class=\"type\">");
        show_text(state, sl_slice_of(entity->type));
        sl_text_add(text, "</small>");
    }
    sl_text_printf(text, "<small>&times;%" PRId64 "</small>", entity->mention_count);
    int64_t aliases = state->is_fragment ? 0 : entity->alias_count;
    for (int64_t alias = 0; alias < aliases; alias++) {
        sl_text_add(text, alias ? "; " : "<span class=\"aliases\" dir=\"auto\">");
        show_text(state, sl_spelled(&state->name, &state->entities, cluster, alias));
    }
    sl_text_add(text, aliases ? "</span></button></li>\n" : "</button></li>\n");
}

/* The most mentioned first. Where there are many, those with one mention are folded away. */
static void list_entities(article *state) {
    sl_text *text = &state->page->text;
    int32_t count = state->entities.document->clusters.count;
    bool is_folded = false;
    sl_text_add(text, "<aside aria-label=\"Entities\"><ul>\n");
    for (int32_t i = 0; i < count; i++) {
        int32_t cluster = state->entities.by_count[i];
        if (!is_folded && count > MOST_UNFOLDED &&
            state->entities.items[cluster].mention_count == 1) {
            sl_text_printf(text, "</ul><details><summary>%s mentioned once</summary><ul>\n",
                           sl_label_count(count - i).text);
            is_folded = true;
        }
        list_entity(state, cluster);
    }
    sl_text_add(text, count ? "</ul>" : "<li>No clusters.</li>\n</ul>");
    sl_text_add(text, is_folded ? "</details></aside>\n" : "</aside>\n");
}

/* On a page the list comes first, so that the keyboard reaches it before thousands of mentions. */
static sl_status write_article(sl_page *page, bool is_fragment, const sl_document *document,
                               const sl_links *links, sl_error *error) {
    article state = {.page = page, .predicted = links != NULL, .is_fragment = is_fragment};
    sl_status status;
    SL_CHECK(sl_entities_create(&state.entities, document, error));
    sl_text_add(&page->text, "<article>\n");
    if (!is_fragment) {
        sl_text_add(&page->text, "<h2>");
        show_text(&state, sl_slice_of(document->key));
        sl_text_add(&page->text, "</h2>\n");
        list_entities(&state);
    }
    sl_text_add(&page->text, "<p dir=\"auto\">");
    status = sl_visit_text(
        document, &(sl_visitor){show_running_text, open_mention, close_mention, &state}, error);
    sl_text_add(&page->text, state.is_in_part ? "</span></p>\n" : "</p>\n");
    if (is_fragment)
        list_entities(&state);
    sl_text_add(&page->text, "</article>");
    page->text.failed |= state.scratch.failed || state.name.failed;
done:
    sl_text_free(&state.scratch);
    sl_text_free(&state.name);
    sl_entities_free(&state.entities);
    return status;
}

sl_status sl_write_html(sl_page *page, const sl_document *document, const sl_links *links,
                        sl_error *error) {
    SL_TRY(write_article(page, false, document, links, error));
    sl_text_add(&page->text, "\n");
    return SL_OK;
}

/* Notebooks drop scripts, so a rule for each cluster highlights it. */
static void append_highlights(sl_text *text, int32_t clusters) {
    for (int32_t cluster = 0; cluster < clusters; cluster++)
        sl_text_printf(text,
                       "%s.spanlink-result:has([data-c=\"%d\"]:is(:hover, :focus)) [data-c=\"%d\"]",
                       cluster ? ",\n" : "", cluster, cluster);
    if (clusters > 0)
        sl_text_add(text, "{ background: hsl(var(--h) 90% 55% / .4);"
                          " box-shadow: 0 0 0 2px hsl(var(--h) 70% 52%); }");
}

sl_status sl_write_html_fragment(sl_page *page, const sl_document *document, const sl_links *links,
                                 sl_error *error) {
    sl_text_add(&page->text, sl_html_fragment_head);
    append_highlights(&page->text, document->clusters.count);
    sl_text_add(&page->text, "</style>");
    SL_TRY(write_article(page, true, document, links, error));
    sl_text_add(&page->text, "</div>");
    return SL_OK;
}

void sl_begin_html(sl_page *page) {
    sl_text_add(&page->text, sl_html_head);
}

void sl_end_html(sl_page *page, bool whole) {
    if (!whole)
        sl_text_add(&page->text,
                    "<footer>This page is partial: an error stopped the job here.</footer>\n");
    sl_text_add(&page->text, "</body>\n</html>\n");
}
