#include "evaluate/errors/markup.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "data/entities/entities.h"

enum { FIRST_WORDS = 6, LAST_WORDS = 3, MOST_WORD_BYTES = 40 };

static sl_status name_clusters(sl_shown_side *side, sl_document document,
                               const sl_clusters *clusters, sl_error *error) {
    side->labels = sl_allocate(clusters->count, sizeof *side->labels);
    side->names = sl_allocate(clusters->count, sizeof *side->names);
    if (!side->labels || !side->names)
        return sl_out_of_memory(error);
    document.clusters = *clusters;
    sl_entities entities;
    sl_status status = sl_entities_create(&entities, &document, error);
    for (int32_t i = 0; status == SL_OK && i < clusters->count; i++)
        side->names[i] = (sl_mention){.start = sl_name_of(&entities, i)->start,
                                      .end = sl_name_of(&entities, i)->end};
    sl_entities_free(&entities);
    return status;
}

static void label_clusters(sl_shown_document *shown) {
    const sl_aligned_side *key = &shown->alignment.key, *response = &shown->alignment.response;
    int32_t last = 0;
    for (int32_t i = 0; i < key->mention_count; i++)
        if (key->mentions[i].previous < 0)
            shown->key.labels[key->mentions[i].cluster] = ++last;
    for (int32_t i = 0; i < response->mention_count; i++) {
        if (response->mentions[i].previous >= 0)
            continue;
        int32_t cluster = response->mentions[i].cluster;
        const sl_cluster_part *largest = response->clusters[cluster].parts;
        bool mutual = largest && key->clusters[largest->other].parts[0].other == cluster;
        shown->response.labels[cluster] = mutual ? shown->key.labels[largest->other] : ++last;
    }
}

sl_status sl_shown_document_prepare(sl_shown_document *shown, const sl_clusters *response,
                                    sl_error *error) {
    const sl_document *document = shown->document;
    sl_alignment *alignment = &shown->alignment;
    shown->key =
        (sl_shown_side){.other = &shown->response, .aligned = &alignment->key, .is_key = true};
    shown->response = (sl_shown_side){.other = &shown->key, .aligned = &alignment->response};
    SL_TRY(sl_align(alignment, document, response, error));
    SL_TRY(name_clusters(&shown->key, *document, &document->clusters, error));
    SL_TRY(name_clusters(&shown->response, *document, response, error));
    label_clusters(shown);
    return SL_OK;
}

void sl_shown_document_free(sl_shown_document *shown) {
    sl_alignment_free(&shown->alignment);
    free(shown->key.labels);
    free(shown->key.names);
    free(shown->response.labels);
    free(shown->response.names);
}

void sl_markup_text(sl_markup *markup, sl_slice text) {
    sl_page_add_html(&markup->page, &markup->scratch, text);
}

void sl_markup_words(const sl_shown_document *shown, int32_t start, int32_t end) {
    sl_text *text = &shown->markup->page.text;
    for (int32_t word = start; word <= end; word++) {
        if (word == start + FIRST_WORDS && word < end - LAST_WORDS) {
            sl_text_add(text, " &hellip;");
            word = end - LAST_WORDS + 1;
        }
        sl_slice whole = sl_word_slice(shown->document, word);
        sl_text_add(text, word > start ? " " : "");
        sl_markup_text(shown->markup, sl_slice_at_most(whole, MOST_WORD_BYTES));
        sl_text_add(text, whole.length > MOST_WORD_BYTES ? "&hellip;" : "");
    }
}

/* Hues a golden angle apart stay distinct for as many clusters as they can. */
void sl_markup_label(const sl_shown_document *shown, const sl_shown_side *side, int32_t cluster) {
    int32_t label = side->labels[cluster];
    sl_text_printf(&shown->markup->page.text, " data-n=\"%d\" style=\"--h:%d\"", label,
                   (int)((73 + (int64_t)label * 137) % 360));
}

sl_label sl_mention_id(const sl_shown_document *shown, const sl_shown_side *side, int32_t mention) {
    sl_label id;
    snprintf(id.text, sizeof id.text, "d%u%c%d", (unsigned)shown->number, side->is_key ? 'k' : 'r',
             mention);
    return id;
}
