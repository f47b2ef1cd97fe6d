/* Replaces mentions by their entities' names, where the result is grammatical and means the same.
 * "I", "we" and "you" always stay, since their verbs would not agree with a name. */
#ifndef SL_DATA_ENTITIES_REWRITE_H
#define SL_DATA_ENTITIES_REWRITE_H

#include "data/entities/entities.h"

typedef struct {
    int32_t first, last; /* words, both inclusive: a mention, and such as the "'re" after it */
    int32_t cluster;
    /* The first word of the entity's latest mention that names it or has an edit, or -1. A stretch
     * of the text that starts after that word needs this edit to stand alone. */
    int32_t last_named;
    bool is_description;
    sl_slice replacement; /* never empty; it lasts until the consumer returns */
} sl_edit;

typedef void sl_edit_consumer(void *context, sl_edit edit);

/* Gives the edits one at a time, in the order of the text: of third-person pronouns, and with
 * `descriptions` of such as "the company". */
sl_status sl_rewrite(const sl_entities *entities, bool descriptions, sl_edit_consumer *consume,
                     void *context, sl_error *error);

#endif
