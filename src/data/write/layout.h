/* A document as running text, and its mentions in the order in which a reader meets them. */
#ifndef SL_DATA_WRITE_LAYOUT_H
#define SL_DATA_WRITE_LAYOUT_H

#include "data/document.h"

/* What comes before the word, or for `word_count` after the last: the raw text's own white space,
 * or that of its prose if it has markup, or else a space inside a sentence and `sentence_gap`
 * between two. `*sentence` starts as 0 and follows the word, so ask in order. */
sl_slice sl_gap_before(const sl_document *document, int32_t word, int32_t *sentence,
                       const char *sentence_gap);

/* The mentions by start, the longest first, and by end, the shortest first. */
typedef struct {
    sl_clusters opening, closing;
} sl_mention_order;

sl_status sl_order_mentions(sl_mention_order *order, const sl_clusters *clusters, sl_error *error);
void sl_mention_order_free(sl_mention_order *order);

/* Calls that nest properly. A mention that crosses the end of another is closed there and opened
 * again; `edge` is false at such a cut. */
typedef struct {
    void (*text)(void *context, sl_slice text);
    void (*open)(void *context, sl_mention mention, bool edge);
    void (*close)(void *context, sl_mention mention, bool edge, const sl_mention *outer);
    void *context;
} sl_visitor;

/* Fails before any call if more than SL_MOST_OVERLAPS mentions share a word. */
sl_status sl_visit_text(const sl_document *document, const sl_visitor *visitor, sl_error *error);

#endif
