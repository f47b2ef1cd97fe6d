/* Writes a name so that it can stand anywhere: "A man" as "the man", and "her father" as "Emma's
 * father". */
#ifndef SL_DATA_ENTITIES_SPELLING_H
#define SL_DATA_ENTITIES_SPELLING_H

#include "data/entities/entities.h"

typedef struct {
    const sl_entities *entities;
    bool is_possessive;
    bool is_definite; /* a bare noun gets "the" */
    /* What was written: */
    bool keeps_pronoun;  /* since its owner has no name or is in doubt, or it has no possessive */
    bool is_personal;    /* it depends on who speaks */
    bool doubts_capital; /* only its place may have given it the first one */
} sl_spelling;

void sl_spell_name(sl_text *text, sl_spelling *spelling, int32_t cluster);

enum { SL_OWN_NAME = -1 };

/* One of the entity's aliases, from 0, or its own name. It lasts until `text` changes. Check that
 * for failure at the end. */
sl_slice sl_spelled(sl_text *text, const sl_entities *entities, int32_t cluster, int64_t alias);

#endif
