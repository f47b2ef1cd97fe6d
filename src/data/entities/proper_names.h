/* Where a proper name starts and ends in a mention. */
#ifndef SL_DATA_ENTITIES_PROPER_NAMES_H
#define SL_DATA_ENTITIES_PROPER_NAMES_H

#include "data/entities/types.h"

/* Narrows the phrase to the name around its head, which has a capital. */
void sl_narrow_to_name(const sl_document *document, sl_phrase *phrase);

/* Narrows it to a name that follows its head, as in "its founder, Ada Quill", if there is one. */
bool sl_narrow_to_apposed_name(const sl_document *document, sl_phrase *phrase);

/* Likewise for "the CEO, Ida Moss", whose head may have a capital. */
bool sl_narrow_to_name_after_office(const sl_document *document, sl_phrase *phrase);

#endif
