/* What the parts of the error page share: the page itself, and one document's two sides. */
#ifndef SL_EVALUATE_ERRORS_MARKUP_H
#define SL_EVALUATE_ERRORS_MARKUP_H

#include "data/write/page.h"
#include "evaluate/errors/alignment.h"

typedef struct {
    sl_page page; /* first, so that it leads back here */
    sl_text scratch;
} sl_markup;

typedef struct sl_shown_side {
    const struct sl_shown_side *other;
    const sl_aligned_side *aligned;
    bool is_key;
    /* [clusters], from 1. Two clusters that are each other's largest part have the same. */
    int32_t *labels;
    sl_mention *names; /* [clusters] */
} sl_shown_side;

/* It must stay where it is. */
typedef struct {
    sl_markup *markup;
    const sl_document *document;
    int64_t number; /* in the key */
    sl_alignment alignment;
    sl_shown_side key, response;
} sl_shown_document;

/* Fills in what follows `number`. Free it even after a failure. */
sl_status sl_shown_document_prepare(sl_shown_document *shown, const sl_clusters *response,
                                    sl_error *error);
void sl_shown_document_free(sl_shown_document *shown);

/* Users' text. */
void sl_markup_text(sl_markup *markup, sl_slice text);

/* The words from `start` to `end`, without the middle of a long span or the end of a long word. */
void sl_markup_words(const sl_shown_document *shown, int32_t start, int32_t end);

/* The attributes that give an element a cluster's label and colour. */
void sl_markup_label(const sl_shown_document *shown, const sl_shown_side *side, int32_t cluster);

/* The id of a mention's element. */
sl_label sl_mention_id(const sl_shown_document *shown, const sl_shown_side *side, int32_t mention);

#endif
