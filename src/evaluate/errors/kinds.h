/* Kinds of mention, told from the words alone by rules for English. */
#ifndef SL_EVALUATE_ERRORS_KINDS_H
#define SL_EVALUATE_ERRORS_KINDS_H

#include "data/document.h"

typedef enum {
    SL_MENTION_NAME,
    SL_MENTION_DESCRIPTION,
    SL_MENTION_FIRST_OR_SECOND_PERSON,
    SL_MENTION_THIRD_PERSON,
    SL_MENTION_DEMONSTRATIVE,
    SL_MENTION_OTHER_PRONOUN,
    SL_MENTION_KIND_COUNT
} sl_mention_kind;

/* Of the words from `start` to `end`, both inclusive. */
sl_mention_kind sl_kind_of_mention(const sl_document *document, int32_t start, int32_t end);

#endif
