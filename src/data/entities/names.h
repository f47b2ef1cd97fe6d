/* Chooses among an entity's mentions its name, its aliases and its type. */
#ifndef SL_DATA_ENTITIES_NAMES_H
#define SL_DATA_ENTITIES_NAMES_H

#include "data/entities/types.h"

/* Gives them to each entity, once the phrases are known. */
sl_status sl_choose_names(sl_entities *entities, sl_error *error);

/* Equal for "a man" and "The man". */
uint64_t sl_phrase_key(const sl_document *document, const sl_phrase *phrase);

#endif
