/* HTML's tags as they are written, and what each means for the prose around it. */
#ifndef SL_DATA_TEXT_HTML_TAGS_H
#define SL_DATA_TEXT_HTML_TAGS_H

#include <gumbo.h>

#include "base/error.h"
#include "data/slice.h"

typedef struct {
    int64_t length;
    sl_slice name; /* empty for a comment or a declaration */
    GumboTag tag;
    int64_t attributes;
    bool closes, closes_itself, unfinished;
} sl_html_tag;

/* Whether the text starts with a tag, a comment or a declaration. */
bool sl_html_tag_at(sl_slice text, sl_html_tag *tag);

/* What parts two stretches of prose. These add up: two line breaks end a block. */
typedef enum { SL_NO_BREAK, SL_LINE_BREAK, SL_BLOCK_BREAK } sl_break;

sl_break sl_html_break_at(GumboTag tag);

/* Whether the element's content is no prose, such as code or a script. */
bool sl_html_hides(GumboTag tag);

/* Whether it also goes on past a block's end, as a script does and inline code does not. */
bool sl_html_hides_blocks(GumboTag tag);

/* The offset of the first end tag of this name from `at` on, or -1. */
int64_t sl_html_find_end_tag(sl_slice html, int64_t at, sl_slice name);

/* Blanks out what gumbo would get wrong. It refuses HTML that would take gumbo more than linear
 * time, or whose end would be lost in a script or a comment; `*fault` is then the tag's offset. */
sl_status sl_html_prepare(char *html, int64_t length, int64_t *fault, sl_error *error);

#endif
