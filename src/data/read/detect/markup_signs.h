/* Tells HTML and Markdown from plain text by their first bytes. */
#ifndef SL_DATA_READ_DETECT_MARKUP_SIGNS_H
#define SL_DATA_READ_DETECT_MARKUP_SIGNS_H

#include "data/slice.h"

/* It starts with a document type or a block's tag, after any comments. */
bool sl_looks_like_html(sl_slice start);

/* It has front matter, a fenced block of code, or a # heading and a link or the like. */
bool sl_looks_like_markdown(sl_slice start);

#endif
