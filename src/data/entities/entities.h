/* A document's clusters as entities, each with a name, a type and aliases. */
#ifndef SL_DATA_ENTITIES_ENTITIES_H
#define SL_DATA_ENTITIES_ENTITIES_H

#include "data/entities/types.h"

/* The document's clusters share no span, and it outlives the result. Free that even after a
 * failure. */
sl_status sl_entities_create(sl_entities *entities, const sl_document *document, sl_error *error);
void sl_entities_free(sl_entities *entities);

#endif
