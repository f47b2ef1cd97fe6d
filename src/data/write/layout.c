#include "data/write/layout.h"

#include <stdlib.h>

#include "data/bounds.h"

sl_slice sl_gap_before(const sl_document *document, int32_t word, int32_t *sentence,
                       const char *sentence_gap) {
    bool last = word == document->word_count;
    while (!last && document->sentence_starts[*sentence + 1] <= word)
        ++*sentence;
    if (sl_is_markup(document->text_form) && document->text) {
        int flags = word == 0 || last ? 0 : document->word_flags[word];
        return sl_slice_of(flags & SL_STARTS_BLOCK ? "\n\n" : flags & SL_AFTER_SPACE ? " " : "");
    }
    if (document->text) {
        int32_t start = word > 0 ? document->word_ranges[word - 1][1] : 0;
        int32_t end = last ? document->text_length : document->word_ranges[word][0];
        return (sl_slice){document->text + start, end - start};
    }
    if (word == 0 || last)
        return sl_slice_of("");
    return sl_slice_of(document->sentence_starts[*sentence] == word ? sentence_gap : " ");
}

static int by_closing(const void *first, const void *second) {
    const sl_mention *a = first, *b = second;
    return a->end != b->end ? a->end - b->end : b->start - a->start;
}

sl_status sl_order_mentions(sl_mention_order *order, const sl_clusters *clusters, sl_error *error) {
    *order = (sl_mention_order){0};
    if (sl_clusters_copy(&order->opening, clusters, error) != SL_OK ||
        sl_clusters_copy(&order->closing, clusters, error) != SL_OK) {
        sl_mention_order_free(order);
        return SL_ERROR;
    }
    qsort(order->opening.mentions, (size_t)clusters->mention_count, sizeof(sl_mention),
          sl_by_opening);
    qsort(order->closing.mentions, (size_t)clusters->mention_count, sizeof(sl_mention), by_closing);
    return SL_OK;
}

void sl_mention_order_free(sl_mention_order *order) {
    sl_clusters_free(&order->opening);
    sl_clusters_free(&order->closing);
}

/* Closes the open mentions that end at this word, and returns how many stay open. */
static int close_mentions(const sl_visitor *visitor, sl_mention *open, int depth, int32_t word) {
    int outermost = 0;
    while (outermost < depth && open[outermost].end != word)
        outermost++;
    for (int i = depth - 1; i >= outermost; i--)
        visitor->close(visitor->context, open[i], open[i].end == word, i ? &open[i - 1] : NULL);
    int kept = outermost;
    for (int i = outermost; i < depth; i++) {
        if (open[i].end != word) {
            open[kept++] = open[i];
            visitor->open(visitor->context, open[i], false);
        }
    }
    return kept;
}

static sl_status check_overlaps(const sl_mention_order *order, const char *place, sl_error *error) {
    for (int64_t opened = 0, closed = 0; opened < order->opening.mention_count; opened++) {
        int32_t word = order->opening.mentions[opened].start;
        while (order->closing.mentions[closed].end < word)
            closed++;
        if (opened - closed >= SL_MOST_OVERLAPS)
            return sl_fail(error,
                           "%s: word %d is in more than %d mentions, the limit for showing "
                           "them; use --format jsonl",
                           place, word, SL_MOST_OVERLAPS);
    }
    return SL_OK;
}

sl_status sl_visit_text(const sl_document *document, const sl_visitor *visitor, sl_error *error) {
    sl_mention_order order;
    SL_TRY(sl_order_mentions(&order, &document->clusters, error));
    sl_status status = check_overlaps(&order, document->place, error);
    sl_mention open[SL_MOST_OVERLAPS];
    const sl_mention *next = order.opening.mentions, *end = next + order.opening.mention_count;
    int32_t sentence = 0;
    for (int32_t word = 0, depth = 0; status == SL_OK && word < document->word_count; word++) {
        visitor->text(visitor->context, sl_gap_before(document, word, &sentence, "\n"));
        for (; next < end && next->start == word; next++) {
            open[depth++] = *next;
            visitor->open(visitor->context, *next, true);
        }
        visitor->text(visitor->context, sl_word_slice(document, word));
        depth = close_mentions(visitor, open, depth, word);
    }
    sl_mention_order_free(&order);
    return status;
}
