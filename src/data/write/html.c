/* The text with its mentions marked, beside a list of its entities: as one self-contained page, or
 * as a fragment for another's page. */
#include <inttypes.h>
#include <stdlib.h>

#include "data/entities/names.h"
#include "data/write/formats.h"
#include "data/write/layout.h"

static const char head[] =
    "<!DOCTYPE html>\n"
    "<html>\n<head>\n"
    "<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
    "<title>Coreference clusters</title>\n"
    "<style>\n"
    ":root { color-scheme: light dark; --fill: 93%; --line: 34%; --lit: 78%; }\n"
    "@media (prefers-color-scheme: dark) { :root { --fill: 17%; --line: 62%; --lit: 32%; } }\n"
    "body { max-width: 64rem; margin: 0 auto; padding: 0 1.5rem 2rem;"
    " font: 1rem system-ui, sans-serif; }\n"
    "article { display: grid; grid-template-columns: minmax(0, 1fr) 15rem; gap: 0 2rem; }\n"
    "h2 { grid-column: 1 / -1; margin: 1.5rem 0 .75rem; padding-bottom: .4rem; font-size: 1rem;"
    " border-bottom: 1px solid #8886; overflow-wrap: anywhere; }\n"
    "p { margin: 0; line-height: 2.2; white-space: pre-wrap; overflow-wrap: anywhere; }\n"
    "mark, button { color: inherit; border-radius: .3em; background: hsl(var(--h) 80% var(--fill));"
    " border: 1px solid hsl(var(--h) 55% var(--line) / .6); }\n"
    "mark { padding: .05em .2em; }\n"
    "mark:has(mark) { padding: .22em .25em; }\n"
    "mark:has(mark mark) { padding: .39em .25em; }\n"
    "mark[data-n]::after, button::before { content: attr(data-n); font-size: .7em;"
    " font-weight: bold; color: hsl(var(--h) 60% var(--line)); }\n"
    "mark[data-n]::after { margin-left: .25em; vertical-align: -.2em; line-height: 0; }\n"
    ".lit { background: hsl(var(--h) 90% var(--lit));"
    " box-shadow: 0 0 0 2px hsl(var(--h) 70% var(--line)); }\n"
    "ul { position: sticky; top: 0; align-self: start; max-height: 96vh; overflow: auto;"
    " margin: 0; padding: .3rem; list-style: none; }\n"
    "button { display: flex; gap: .6em; align-items: baseline; width: 100%; margin-bottom: .4rem;"
    " padding: .3em .6em; font: inherit; text-align: start; cursor: pointer; }\n"
    "bdi { flex: 1; overflow-wrap: anywhere; }\n"
    "footer { margin-top: 2rem; padding: 1rem; border: 2px solid #d33; }\n"
    "@media (max-width: 40rem) { article { display: block; } ul { position: static; } }\n"
    "</style>\n"
    "<script>\n"
    "let shown = null;\n"
    "const members = cluster => document.querySelectorAll(`[data-c=\"${cluster}\"]`);\n"
    "const clusterOf = element => element?.closest?.('[data-c]')?.dataset.c;\n"
    "function show(element) {\n"
    "  const cluster = clusterOf(element) ?? clusterOf(document.activeElement);\n"
    "  if (cluster === shown) return;\n"
    "  members(shown).forEach(member => member.classList.remove('lit'));\n"
    "  members(cluster).forEach(member => member.classList.add('lit'));\n"
    "  shown = cluster;\n"
    "}\n"
    "for (const kind of ['mouseover', 'focusin']) addEventListener(kind, e => show(e.target));\n"
    "addEventListener('focusout', () => show(null));\n"
    "addEventListener('click', event => {\n"
    "  const button = event.target.closest('button');\n"
    "  if (!button) return;\n"
    "  const marks = [...members(button.dataset.c)].filter(member => member.title);\n"
    "  button.visited = ((button.visited ?? -1) + 1) % marks.length;\n"
    "  marks[button.visited].scrollIntoView({block: 'center'});\n"
    "});\n"
    "</script>\n"
    "</head>\n<body>\n";

/* Every rule is under one class. Text takes the page's colour and fills are translucent, so any
 * theme will do. The other classes keep MathJax from typesetting what lies between two dollar
 * signs. */
static const char fragment_head[] =
    "<div class=\"spanlink-result tex2jax_ignore mathjax_ignore\"><style>\n"
    ".spanlink-result article { display: flex; flex-wrap: wrap; align-items: start;"
    " gap: .5em 2em; }\n"
    ".spanlink-result article p { flex: 1 1 24em; margin: 0; line-height: 2.2; text-align: start;\n"
    "  white-space: pre-wrap; overflow-wrap: anywhere; }\n"
    ".spanlink-result article ul { flex: 0 1 15em; max-height: 30em; overflow: auto; margin: 0;"
    " padding: .3em;\n"
    "  list-style: none; }\n"
    ".spanlink-result mark, .spanlink-result button { color: inherit;"
    " background: hsl(var(--h) 85% 55% / .18);\n"
    "  border: 1px solid hsl(var(--h) 60% 52% / .8); border-radius: .3em; }\n"
    ".spanlink-result mark { padding: .05em .2em; }\n"
    ".spanlink-result mark:has(mark) { padding: .22em .25em; }\n"
    ".spanlink-result mark:has(mark mark) { padding: .39em .25em; }\n"
    ".spanlink-result mark::after, .spanlink-result button::before { content: attr(data-n);"
    " font-size: .7em; font-weight: bold; }\n"
    ".spanlink-result mark::after { margin-left: .25em; vertical-align: -.2em; line-height: 0; }\n"
    ".spanlink-result button { display: flex; gap: .6em; align-items: baseline; width: 100%;"
    " margin-bottom: .4em;\n"
    "  padding: .3em .6em; font: inherit; text-align: start; }\n"
    ".spanlink-result bdi { flex: 1; overflow-wrap: anywhere; }\n";

typedef struct {
    sl_page *page;
    sl_entity *entities; /* [clusters] */
    bool predicted;
    sl_text scratch;
} article;

static void show_text(void *context, sl_slice text) {
    article *state = context;
    sl_page_add_html(state->page, &state->scratch, text);
}

/* Hues a golden angle apart stay distinct for as many clusters as they can. */
static void append_cluster(const article *state, int32_t cluster) {
    sl_text_printf(&state->page->text, " data-c=\"%" PRId64 "\" style=\"--h:%d\"",
                   state->page->clusters + cluster, (int)((210 + (int64_t)cluster * 137) % 360));
}

static void open_mention(void *context, sl_mention mention, bool edge) {
    article *state = context;
    sl_text *text = &state->page->text;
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
    sl_text_add(&((article *)context)->page->text, "</mark>");
}

static void list_entities(article *state, const sl_document *document) {
    sl_text *text = &state->page->text, name = {0};
    sl_text_add(text, "<ul aria-label=\"Entities\">\n");
    for (int32_t cluster = 0; cluster < document->clusters.count; cluster++) {
        sl_text_clear(&name);
        sl_append_name(&name, document, state->entities[cluster]);
        sl_text_add(text, "<li><button");
        append_cluster(state, cluster);
        sl_text_printf(text, " data-n=\"%d\"><bdi>", cluster + 1);
        show_text(state, (sl_slice){name.data, name.length});
        sl_text_printf(text, "</bdi><small>&times;%" PRId64 "</small></button></li>\n",
                       state->entities[cluster].mention_count);
    }
    sl_text_add(text, document->clusters.count ? "</ul>\n" : "<li>No clusters.</li>\n</ul>\n");
    text->failed |= name.failed;
    sl_text_free(&name);
}

/* `title` may be NULL. */
static sl_status write_article(sl_page *page, const char *title, const sl_document *document,
                               const sl_links *links, sl_error *error) {
    article state = {.page = page, .predicted = links != NULL};
    SL_TRY(sl_name_entities(document, &state.entities, error));
    sl_text_add(&page->text, "<article>\n");
    if (title) {
        sl_text_add(&page->text, "<h2>");
        show_text(&state, sl_slice_of(title));
        sl_text_add(&page->text, "</h2>\n");
    }
    sl_text_add(&page->text, "<p dir=\"auto\">");
    sl_status status = sl_visit_text(
        document, &(sl_visitor){show_text, open_mention, close_mention, &state}, error);
    sl_text_add(&page->text, "</p>\n");
    list_entities(&state, document);
    sl_text_add(&page->text, "</article>");
    page->text.failed |= state.scratch.failed;
    sl_text_free(&state.scratch);
    free(state.entities);
    return status;
}

sl_status sl_write_html(sl_page *page, const sl_document *document, const sl_links *links,
                        sl_error *error) {
    SL_TRY(write_article(page, document->key, document, links, error));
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
    sl_text_add(&page->text, fragment_head);
    append_highlights(&page->text, document->clusters.count);
    sl_text_add(&page->text, "</style>");
    SL_TRY(write_article(page, NULL, document, links, error));
    sl_text_add(&page->text, "</div>");
    return SL_OK;
}

void sl_begin_html(sl_page *page) {
    sl_text_add(&page->text, head);
}

void sl_end_html(sl_page *page, bool whole) {
    if (!whole)
        sl_text_add(&page->text,
                    "<footer>This page is partial: an error stopped the job here.</footer>\n");
    sl_text_add(&page->text, "</body>\n</html>\n");
}
