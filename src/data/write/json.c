/* Our JSON Lines, and the output of AllenNLP's predictor. Both are written straight to text, since
 * a tree of a whole book's words would take many times the memory. */
#include <math.h>
#include <stdlib.h>

#include "data/write/formats.h"
#include "data/write/json_text.h"

static void append_words(sl_page *page, const sl_document *document, int32_t first, int32_t end,
                         bool speakers) {
    sl_text_add(&page->text, "[");
    for (int32_t word = first; word < end; word++) {
        if (word > first)
            sl_text_add(&page->text, ", ");
        const char *speaker = speakers ? sl_speaker_name(document, word) : NULL;
        sl_append_json_string(page, speakers ? sl_slice_of(speaker ? speaker : "-")
                                             : sl_word_slice(document, word));
    }
    sl_text_add(&page->text, "]");
}

static void append_sentences(sl_page *page, const sl_document *document, bool speakers) {
    sl_text_add(&page->text, speakers ? ", \"speakers\": [" : ", \"sentences\": [");
    for (int32_t i = 0; i < document->sentence_count; i++) {
        if (i > 0)
            sl_text_add(&page->text, ", ");
        append_words(page, document, document->sentence_starts[i], document->sentence_starts[i + 1],
                     speakers);
    }
    sl_text_add(&page->text, "]");
}

typedef struct {
    const sl_document *document;
    sl_range *characters;
} mention_source;

typedef void mention_writer(sl_page *page, const mention_source *source, sl_mention mention);

static void append_range(sl_text *text, int32_t start, int32_t end) {
    sl_text_add(text, "[");
    sl_text_add_number(text, (uint64_t)start, 1);
    sl_text_add(text, ", ");
    sl_text_add_number(text, (uint64_t)end, 1);
    sl_text_add(text, "]");
}

static void append_span(sl_page *page, const mention_source *source, sl_mention mention) {
    (void)source;
    append_range(&page->text, mention.start, mention.end);
}

static void append_characters(sl_page *page, const mention_source *source, sl_mention mention) {
    append_range(&page->text, source->characters[mention.start][0],
                 source->characters[mention.end][1]);
}

/* Four decimals, written without %f, whose point depends on the locale. */
static void append_confidence(sl_page *page, const mention_source *source, sl_mention mention) {
    (void)source;
    long units = lroundf(fminf(fmaxf(mention.confidence, 0), 1) * 10000);
    sl_text_add(&page->text, units < 10000 ? "0." : "1.");
    sl_text_add_number(&page->text, (uint64_t)(units % 10000), 4);
}

static void append_mention_text(sl_page *page, const mention_source *source, sl_mention mention) {
    const sl_document *document = source->document;
    if (document->text) {
        int32_t start = document->word_ranges[mention.start][0];
        sl_append_json_string(page, (sl_slice){document->text + start,
                                               document->word_ranges[mention.end][1] - start});
        return;
    }
    for (int32_t word = mention.start; word <= mention.end; word++) {
        sl_text_add(&page->text, word > mention.start ? " " : "\"");
        sl_append_json_characters(page, sl_word_slice(document, word));
    }
    sl_text_add(&page->text, "\"");
}

static void append_clusters(sl_page *page, const char *key, const mention_source *source,
                            mention_writer *append) {
    const sl_clusters *clusters = &source->document->clusters;
    sl_text_printf(&page->text, ", \"%s\": [", key);
    for (int64_t i = 0; i < clusters->mention_count; i++) {
        sl_mention mention = clusters->mentions[i];
        sl_text_add(&page->text, i == 0                                                 ? "["
                                 : mention.cluster != clusters->mentions[i - 1].cluster ? "], ["
                                                                                        : ", ");
        append(page, source, mention);
        sl_page_drain(page);
    }
    sl_text_add(&page->text, clusters->mention_count ? "]]" : "]");
}

static sl_status append_char_spans(sl_page *page, const sl_document *document, sl_error *error) {
    mention_source source = {document, sl_word_characters(document)};
    if (!source.characters)
        return sl_out_of_memory(error);
    append_clusters(page, "char_spans", &source, append_characters);
    free(source.characters);
    return SL_OK;
}

static void append_attributes(sl_page *page, const sl_attribute_list *list) {
    sl_text *text = &page->text;
    for (int64_t i = 0; i < list->count; i++) {
        const sl_attributes *item = &list->items[i];
        sl_text_add(text, i ? "}, {\"span\": " : ", \"mention_attributes\": [{\"span\": ");
        append_range(text, item->start, item->end);
        if (item->head != SL_NOT_KNOWN)
            sl_text_printf(text, ", \"head\": %d", item->head);
        if (item->type[0]) {
            sl_text_add(text, ", \"type\": ");
            sl_append_json_string(page, sl_slice_of(item->type));
        }
        if (item->number != SL_NOT_KNOWN)
            sl_text_printf(text, ", \"number\": \"%s\"", sl_number_names[item->number]);
        if (item->form != SL_NOT_KNOWN)
            sl_text_printf(text, ", \"form\": \"%s\"", sl_form_names[item->form]);
        sl_page_drain(page);
    }
    sl_text_add(text, list->count ? "}]" : "");
}

sl_status sl_write_jsonl(sl_page *page, const sl_document *document, const sl_links *links,
                         sl_error *error) {
    mention_source source = {.document = document};
    sl_text_add(&page->text, "{\"doc_key\": ");
    sl_append_json_string(page, sl_slice_of(document->key));
    append_sentences(page, document, false);
    if (document->speakers && document->speaker_bytes)
        append_sentences(page, document, true);
    append_clusters(page, "clusters", &source, append_span);
    if (links) {
        append_clusters(page, "texts", &source, append_mention_text);
        append_clusters(page, "confidences", &source, append_confidence);
        if (document->text)
            SL_TRY(append_char_spans(page, document, error));
    } else if (document->cluster_members) {
        sl_append_json(page, document->cluster_members);
    }
    sl_text_add(&page->text, document->partly_labelled ? ", \"partly_labelled\": true" : "");
    append_attributes(page, &document->attributes);
    if (document->keeps_text && document->text) {
        sl_text_add(&page->text, ", \"text\": ");
        sl_append_json_string(page, (sl_slice){document->text, document->text_length});
        sl_text_printf(&page->text, ", \"text_form\": \"%s\"",
                       sl_text_form_names[document->text_form]);
    }
    if (document->other_members)
        sl_append_json(page, document->other_members);
    sl_text_add(&page->text, "}\n");
    return SL_OK;
}

static void append_numbers(sl_page *page, const int32_t *numbers, int64_t count) {
    sl_text_add(&page->text, "[");
    for (int64_t i = 0; i < count; i++)
        sl_text_printf(&page->text, i ? ", %d" : "%d", numbers[i]);
    sl_text_add(&page->text, "]");
    sl_page_drain(page);
}

static void append_links(sl_page *page, const sl_links *links) {
    sl_text_add(&page->text, ", \"top_spans\": [");
    for (int32_t i = 0; i < links->span_count; i++) {
        sl_text_add(&page->text, i ? ", " : "");
        append_numbers(page, links->spans[i], 2);
    }
    sl_text_add(&page->text, "], \"antecedent_indices\": [");
    for (int64_t i = 0; i < links->span_count; i++) {
        sl_text_add(&page->text, i ? ", " : "");
        append_numbers(page, links->slots ? links->antecedents + i * links->slots : NULL,
                       links->slots);
    }
    sl_text_add(&page->text, "], \"predicted_antecedents\": ");
    append_numbers(page, links->chosen, links->span_count);
}

sl_status sl_write_allennlp(sl_page *page, const sl_document *document, const sl_links *links,
                            sl_error *error) {
    (void)error;
    sl_text_add(&page->text, "{\"document\": ");
    append_words(page, document, 0, document->word_count, false);
    append_clusters(page, "clusters", &(mention_source){.document = document}, append_span);
    if (links)
        append_links(page, links);
    sl_text_add(&page->text, "}\n");
    return SL_OK;
}
