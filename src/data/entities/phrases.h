/* The part of a mention that could name its entity elsewhere: "Ross Fenwick" in "former mayor Ross
 * Fenwick", and "a man" in "a man selling umbrellas". It goes by the mention's attributes, and
 * where there are none by rules for English. */
#ifndef SL_DATA_ENTITIES_PHRASES_H
#define SL_DATA_ENTITIES_PHRASES_H

#include "data/entities/types.h"

/* `usage` is from sl_find_usage, or NULL. */
sl_phrase sl_phrase_of(const sl_document *document, const sl_attributes *attributes,
                       sl_mention mention, const uint8_t *usage);

/* Of the words from `start` to `end`, both inclusive, by their capitals alone. */
sl_name_kind sl_kind_of_name(const sl_document *document, int32_t start, int32_t end);

#endif
