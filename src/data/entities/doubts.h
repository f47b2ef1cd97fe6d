/* Which of an entity's mentions can be trusted to mean what its name says. */
#ifndef SL_DATA_ENTITIES_DOUBTS_H
#define SL_DATA_ENTITIES_DOUBTS_H

#include "data/entities/types.h"

/* Sets `is_sure` for each one that no weak link parts from the name, and that agrees with it in
 * number, gender and type. */
void sl_find_sure_mentions(sl_entities *entities, int32_t cluster);

#endif
