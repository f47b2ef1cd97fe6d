/* What the words around a third-person pronoun allow in its place, by rules for English. */
#ifndef SL_DATA_ENTITIES_PRONOUNS_H
#define SL_DATA_ENTITIES_PRONOUNS_H

#include "data/entities/words.h"

typedef struct {
    bool takes_name; /* else a name there would be ungrammatical, or might be */
    bool is_possessive;
    bool needs_the;   /* left to the caller */
    const char *verb; /* what the next word must become, as "are" for "'re"; or NULL */
} sl_slot;

/* `starts` says for each word, and one more, whether a mention starts there: 0 for none, 1 for one
 * of just that word, and 2 for a longer one. */
sl_slot sl_slot_of(const sl_document *document, int32_t word, const uint8_t *starts);

#endif
