/* Tells HTML and Markdown from plain text by their first bytes. */
#ifndef SL_DATA_READ_DETECT_MARKUP_SIGNS_H
#define SL_DATA_READ_DETECT_MARKUP_SIGNS_H

#include "data/slice.h"

/* After any comments it starts with a document type, or with a tag of HTML and has an end tag. */
bool sl_looks_like_html(sl_slice start);

/* It starts with any tag, and has that tag's end. */
bool sl_looks_like_xml(sl_slice start);

/* It has front matter, a fenced block of code, or a # heading and a link or bold text. */
bool sl_looks_like_markdown(sl_slice start);

#endif
