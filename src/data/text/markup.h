/* Finds the prose in Markdown and HTML. */
#ifndef SL_DATA_TEXT_MARKUP_H
#define SL_DATA_TEXT_MARKUP_H

#include "data/text/prose.h"

/* These add the prose of the source from `first` on. For HTML `copy` stands in for those bytes: it
 * may be shorter and have spaces in place of some, and gets more. */
sl_status sl_add_markdown_prose(sl_prose *prose, int64_t first, sl_error *error);
sl_status sl_add_html_prose(sl_prose *prose, int64_t first, sl_text *copy, sl_error *error);

/* Of the settings between two lines of --- or +++ that Markdown may start with; 0 for none. */
int64_t sl_front_matter_length(sl_slice text);

#endif
