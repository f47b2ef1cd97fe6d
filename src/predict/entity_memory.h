/* A bounded memory of a long document's entities: the most recent and the most frequent, each by
 * its first, its best-named and its latest mention. */
#ifndef SL_PREDICT_ENTITY_MEMORY_H
#define SL_PREDICT_ENTITY_MEMORY_H

#include "predict/decode.h"

typedef struct sl_entity_memory sl_entity_memory;

sl_status sl_entity_memory_create(sl_entity_memory **memory, int64_t span_width, sl_error *error);
void sl_entity_memory_free(sl_entity_memory *memory); /* takes NULL */

/* What the next window can link to. */
const sl_earlier_mentions *sl_entity_memory_mentions(const sl_entity_memory *memory);

/* Takes in the window that was last added to the prediction. */
sl_status sl_entity_memory_update(sl_entity_memory *memory, const sl_document *document,
                                  const sl_decoded *prediction, const sl_pass_output *output,
                                  const sl_config *config, sl_error *error);

#endif
