#include "evaluate/errors/lists.h"

#include <stdlib.h>

#include "base/array.h"

typedef struct {
    int32_t cluster, misplaced;
} divided_cluster;

static void open_list(sl_text *text, const char *title, int64_t count) {
    sl_text_printf(text, "<details><summary>%s: %s</summary><ul>\n", title,
                   sl_label_count(count).text);
}

/* A link to a mention, with its cluster's label and colour. */
static void open_link(const sl_shown_document *shown, const sl_shown_side *side, int32_t mention) {
    sl_text *text = &shown->markup->page.text;
    sl_text_printf(text, "<a href=\"#%s\"", sl_mention_id(shown, side, mention).text);
    sl_markup_label(shown, side, side->aligned->mentions[mention].cluster);
    sl_text_add(text, "><bdi>");
}

static void show_mention(const sl_shown_document *shown, const sl_shown_side *side,
                         int32_t mention) {
    open_link(shown, side, mention);
    sl_markup_words(shown, side->aligned->mentions[mention].start,
                    side->aligned->mentions[mention].end);
    sl_text_add(&shown->markup->page.text, "</bdi></a>");
}

/* Names the mention's cluster, and links to the mention. */
static void show_cluster(const sl_shown_document *shown, const sl_shown_side *side, int32_t mention,
                         int32_t size) {
    sl_mention name = side->names[side->aligned->mentions[mention].cluster];
    open_link(shown, side, mention);
    sl_markup_words(shown, name.start, name.end);
    sl_text_printf(&shown->markup->page.text, "</bdi></a>&nbsp;&times;%d", size);
}

static void show_parts(const sl_shown_document *shown, const sl_shown_side *side,
                       const sl_aligned_cluster *cluster) {
    sl_text *text = &shown->markup->page.text;
    sl_text_add(text, "<li>");
    show_cluster(shown, side, cluster->first_mention, cluster->size);
    sl_text_add(text, side->is_key ? " is spread over " : " holds ");
    for (int32_t i = 0; i < cluster->part_count; i++) {
        sl_cluster_part part = cluster->parts[i];
        sl_text_add(text, i ? ", " : "");
        show_cluster(shown, side->other, side->aligned->mentions[part.first_mention].twin,
                     part.size);
    }
    sl_text_add(text, "</li>\n");
}

static int by_harm(const void *first, const void *second) {
    const divided_cluster *a = first, *b = second;
    return a->misplaced != b->misplaced ? b->misplaced - a->misplaced : a->cluster - b->cluster;
}

static sl_status list_divided(const sl_shown_document *shown, const sl_shown_side *side,
                              sl_error *error) {
    const sl_aligned_cluster *clusters = side->aligned->clusters;
    divided_cluster *divided = sl_allocate(side->aligned->cluster_count, sizeof *divided);
    if (!divided)
        return sl_out_of_memory(error);
    int32_t count = 0;
    for (int32_t i = 0; i < side->aligned->cluster_count; i++)
        if (clusters[i].part_count > 1)
            divided[count++] = (divided_cluster){i, sl_count_misplaced(&clusters[i])};
    qsort(divided, (size_t)count, sizeof *divided, by_harm);
    open_list(&shown->markup->page.text, side->is_key ? "Splits" : "Merges", count);
    for (int32_t i = 0; i < count; i++)
        show_parts(shown, side, &clusters[divided[i].cluster]);
    sl_text_add(&shown->markup->page.text, "</ul></details>\n");
    free(divided);
    return SL_OK;
}

static void list_unmatched(const sl_shown_document *shown, const sl_shown_side *side,
                           bool wrong_boundaries) {
    sl_text *text = &shown->markup->page.text;
    for (int32_t i = 0; i < side->aligned->mention_count; i++) {
        const sl_aligned_mention *mention = &side->aligned->mentions[i];
        if (mention->twin >= 0 || (mention->near >= 0) != wrong_boundaries)
            continue;
        sl_text_add(text, "<li>");
        show_mention(shown, side, i);
        if (wrong_boundaries) {
            sl_text_add(text, side->is_key ? " was found as " : " should be ");
            show_mention(shown, side->other, mention->near);
        }
        sl_text_add(text, "</li>\n");
    }
    sl_text_add(text, "</ul></details>\n");
}

static sl_status list_side(const sl_shown_document *shown, const sl_shown_side *side,
                           sl_mention_counts mentions, sl_error *error) {
    sl_text *text = &shown->markup->page.text;
    sl_text_add(text, "<div>\n");
    SL_TRY(list_divided(shown, side, error));
    open_list(text, side->is_key ? "Missed, wrong boundaries" : "Spurious, wrong boundaries",
              mentions.wrong_boundaries);
    list_unmatched(shown, side, true);
    open_list(text, side->is_key ? "Missed altogether" : "Spurious altogether",
              mentions.unmatched - mentions.wrong_boundaries);
    list_unmatched(shown, side, false);
    sl_text_add(text, "</div>");
    return SL_OK;
}

sl_status sl_show_error_lists(const sl_shown_document *shown, const sl_error_counts *counts,
                              sl_error *error) {
    sl_text_add(&shown->markup->page.text, "<div class=\"row lists\">");
    SL_TRY(list_side(shown, &shown->key, counts->key.mentions, error));
    SL_TRY(list_side(shown, &shown->response, counts->response.mentions, error));
    sl_text_add(&shown->markup->page.text, "</div>\n");
    return SL_OK;
}
