/* What Markdown or HTML around the words means for rewriting them. */
#ifndef SL_DATA_ENTITIES_IN_MARKUP_H
#define SL_DATA_ENTITIES_IN_MARKUP_H

#include "base/text.h"
#include "data/document.h"

/* Whether the words can be cut out of the source, and leave its markup whole. */
bool sl_can_change(const sl_document *document, int32_t first, int32_t last);

/* Whether inline code, which is no word, stands just before this one. */
bool sl_follows_code(const sl_document *document, int32_t word);

/* Markdown takes HTML's references too, and only those work in its blocks of HTML. */
void sl_escape_markup(sl_text *text, sl_text_form form);

#endif
