#ifndef SL_DATA_TEXT_LANGUAGE_H
#define SL_DATA_TEXT_LANGUAGE_H

#include "data/document.h"

/* Whether its first words are plainly in another language than English, by their script or by the
 * commonest words of other European languages. */
bool sl_is_not_english(const sl_document *document);

#endif
