/* Users' text inside JSON. Each drains the page. */
#ifndef SL_DATA_WRITE_JSON_TEXT_H
#define SL_DATA_WRITE_JSON_TEXT_H

#include "data/write/page.h"

void sl_append_json_string(sl_page *page, sl_slice value);

/* Without the quotation marks. */
void sl_append_json_characters(sl_page *page, sl_slice value);

/* Text that is JSON already. */
void sl_append_json(sl_page *page, const char *json);

#endif
