/* Replaces each third-person pronoun by its cluster's name, by rules for English. "I", "we" and
 * "you" stay, since their verbs would not agree with a name. */
#ifndef SL_DATA_ENTITIES_REWRITE_H
#define SL_DATA_ENTITIES_REWRITE_H

#include "data/document.h"

/* What takes a word's place: a name for a pronoun, or "are" for the "'re" that follows one. */
typedef struct {
    int32_t word;
    int32_t cluster;      /* the pronoun's */
    sl_slice replacement; /* never empty; it lasts until the consumer returns */
} sl_edit;

typedef void sl_edit_consumer(void *context, sl_edit edit);

/* Gives the edits one at a time, in the order of the text. No span is repeated in the clusters. */
sl_status sl_rewrite(const sl_document *document, sl_edit_consumer *consume, void *context,
                     sl_error *error);

#endif
