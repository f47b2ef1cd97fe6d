#include "evaluate/errors/side_by_side.h"

#include <stdlib.h>

#include "base/array.h"
#include "data/bounds.h"
#include "data/write/layout.h"

/* One side of a row: the words from `start` up to `end`, and the mentions among them. */
typedef struct {
    const sl_shown_document *shown;
    const sl_shown_side *side;
    int32_t start, end, first_mention, mention_end;
} cell;

/* A class of the page's style, or NULL if all is well. */
static const char *fault_of(const sl_shown_side *side, const sl_aligned_mention *mention) {
    if (mention->twin < 0)
        return mention->near >= 0 ? "boundaries" : "unmatched";
    if (side->is_key || mention->link == SL_LINK_RIGHT || mention->link == SL_LINK_NOT_DUE)
        return NULL;
    return "link";
}

static void quote(const sl_shown_document *shown, const char *lead, const sl_shown_side *side,
                  int32_t mention) {
    if (mention < 0)
        return;
    sl_text_printf(&shown->markup->page.text, "%s &ldquo;", lead);
    sl_markup_words(shown, side->aligned->mentions[mention].start,
                    side->aligned->mentions[mention].end);
    sl_text_add(&shown->markup->page.text, "&rdquo;");
}

static void explain(const sl_shown_document *shown, const sl_shown_side *side,
                    const sl_aligned_mention *mention) {
    sl_text *text = &shown->markup->page.text;
    if (mention->twin < 0) {
        sl_text_add(text, side->is_key ? "Missed" : "Spurious");
        quote(shown, side->is_key ? "; the response has" : "; the key has", side->other,
              mention->near);
        return;
    }
    sl_text_add(text, mention->link == SL_LINK_ABSENT  ? "Unlinked"
                      : mention->link == SL_LINK_WRONG ? "Wrong link"
                                                       : "False link");
    quote(shown, " to", side,
          mention->previous_matched >= 0 ? mention->previous_matched : mention->previous);
    if (mention->link == SL_LINK_FALSE)
        sl_text_add(text, "; in the key it starts an entity");
    quote(shown, "; in the key it follows", side->other,
          side->other->aligned->mentions[mention->twin].previous);
}

/* The visitor's mentions have their own numbers in place of their clusters'. */
static void open_mention(void *context, sl_mention visited, bool edge) {
    const cell *own = context;
    sl_text *text = &own->shown->markup->page.text;
    const sl_aligned_mention *mention = &own->side->aligned->mentions[visited.cluster];
    const char *fault = fault_of(own->side, mention);
    sl_text_add(text, "<mark");
    sl_markup_label(own->shown, own->side, mention->cluster);
    if (fault)
        sl_text_printf(text, " class=\"%s\"", fault);
    if (edge)
        sl_text_printf(text, " id=\"%s\"",
                       sl_mention_id(own->shown, own->side, visited.cluster).text);
    if (edge && fault) {
        sl_text_add(text, " tabindex=\"0\" title=\"");
        explain(own->shown, own->side, mention);
        sl_text_add(text, "\"");
    }
    sl_text_add(text, ">");
}

static void close_mention(void *context, sl_mention mention, bool edge, const sl_mention *outer) {
    (void)mention, (void)edge, (void)outer;
    sl_text_add(&((const cell *)context)->shown->markup->page.text, "</mark>");
}

static void show_text(void *context, sl_slice text) {
    sl_markup_text(((const cell *)context)->shown->markup, text);
}

/* The most mentions that share a word, or -1 if out of memory. */
static int32_t depth_of(const sl_document *row) {
    int32_t *changes = sl_allocate(row->word_count + 1, sizeof *changes), most = 0;
    if (!changes)
        return -1;
    for (int64_t i = 0; i < row->clusters.mention_count; i++) {
        changes[row->clusters.mentions[i].start]++;
        changes[row->clusters.mentions[i].end + 1]--;
    }
    for (int32_t word = 0, depth = 0; word < row->word_count; word++) {
        depth += changes[word];
        most = (int32_t)sl_max(most, depth);
    }
    free(changes);
    return most;
}

static sl_status show_cell(cell *own, sl_error *error) {
    const sl_document *document = own->shown->document;
    sl_text *text = &own->shown->markup->page.text;
    sl_document row = {.place = document->place,
                       .word_count = own->end - own->start,
                       .sentence_count = 1,
                       .word_bytes = document->word_bytes,
                       .word_offsets = document->word_offsets + own->start,
                       .sentence_starts = (int32_t[]){0, own->end - own->start}};
    sl_status status;
    for (int32_t i = own->first_mention; i < own->mention_end; i++) {
        sl_aligned_mention mention = own->side->aligned->mentions[i];
        sl_mention shifted = {mention.start - own->start, mention.end - own->start, i, 0};
        SL_CHECK(sl_clusters_add(&row.clusters, shifted, error));
    }
    int32_t depth = depth_of(&row);
    if (depth < 0)
        SL_CHECK(sl_out_of_memory(error));
    sl_text_add(text, "<p dir=\"auto\">");
    if (depth > SL_MOST_OVERLAPS) {
        sl_text_printf(text, "<em>Not marked: more than %d mentions share a word.</em> ",
                       SL_MOST_OVERLAPS);
        row.clusters.mention_count = 0;
    }
    status = sl_visit_text(&row, &(sl_visitor){show_text, open_mention, close_mention, own}, error);
    sl_text_add(text, "</p>");
done:
    sl_clusters_free(&row.clusters);
    return status;
}

/* Takes the mentions that start before the cell's end. Returns one past the last word that they
 * reach, and notes whether any is at fault. */
static int32_t take_mentions(cell *own, bool *faulty) {
    const sl_aligned_side *side = own->side->aligned;
    int32_t reach = 0;
    for (; own->mention_end < side->mention_count; own->mention_end++) {
        const sl_aligned_mention *mention = &side->mentions[own->mention_end];
        if (mention->start >= own->end)
            break;
        reach = (int32_t)sl_max(reach, mention->end + 1);
        *faulty |= fault_of(own->side, mention) != NULL;
    }
    return reach;
}

/* Moves on to the next sentence, and to those after it that a mention runs into. Returns whether
 * they have an error. */
static bool next_row(cell cells[2], const sl_document *document) {
    bool faulty = false;
    for (int i = 0; i < 2; i++) {
        cells[i].start = cells[i].end;
        cells[i].first_mention = cells[i].mention_end;
    }
    for (int64_t reach = cells[0].start + 1; reach > cells[0].end;) {
        cells[0].end = cells[1].end = document->sentence_starts[sl_sentence_from(document, reach)];
        for (int i = 0; i < 2; i++)
            reach = sl_max(reach, take_mentions(&cells[i], &faulty));
    }
    return faulty;
}

sl_status sl_show_side_by_side(const sl_shown_document *shown, sl_error *error) {
    sl_text *text = &shown->markup->page.text;
    cell cells[2] = {{.shown = shown, .side = &shown->key},
                     {.shown = shown, .side = &shown->response}};
    sl_text_add(text, "<div class=\"row sides\"><b>Key</b><b>Response</b></div>\n");
    while (cells[0].end < shown->document->word_count) {
        bool faulty = next_row(cells, shown->document);
        sl_text_printf(text, "<div class=\"row%s\">", faulty ? "" : " clean");
        SL_TRY(show_cell(&cells[0], error));
        SL_TRY(show_cell(&cells[1], error));
        sl_text_add(text, "</div>\n");
    }
    return SL_OK;
}
