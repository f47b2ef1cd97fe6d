/* A document's running text, as it is and rewritten. */
#ifndef SL_DATA_WRITE_RESOLVED_H
#define SL_DATA_WRITE_RESOLVED_H

#include "data/entities/entities.h"
#include "data/write/page.h"

typedef void sl_appender(sl_page *page, sl_slice value);

/* Appends it unchanged. It drains only before it appends, so the last byte can still be seen. */
sl_appender sl_append_plain;

/* The running text's bytes from `start` up to `end`. */
void sl_append_stretch(sl_page *page, const sl_document *document, int32_t start, int32_t end,
                       sl_appender *append);

sl_status sl_append_resolved(sl_page *page, const sl_entities *entities, sl_appender *append,
                             sl_error *error);

#endif
