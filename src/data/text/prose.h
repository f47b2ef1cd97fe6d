/* The prose of a marked-up text, and where each part of it came from. */
#ifndef SL_DATA_TEXT_PROSE_H
#define SL_DATA_TEXT_PROSE_H

#include "data/document.h"
#include "data/string_table.h"
#include "data/text/allowance.h"
#include "data/text/html_tags.h"

typedef struct {
    sl_range prose, source;
    bool is_reference; /* such as &amp;, whose bytes do not match one to one */
    bool is_label;     /* of a link too, which would break if it changed */
} sl_prose_run;

/* Start from {.source = ..., .allowance = ...}, and add parts in the order of the source. */
typedef struct {
    sl_slice source;
    sl_allowance *allowance;
    sl_text text;       /* blocks are parted by a blank line */
    sl_prose_run *runs; /* only white space lies between them */
    int64_t run_count, run_capacity;
    int64_t fault; /* where in the source a failure was */

    sl_string_table references, meanings; /* a meaning starts with its reference, to be distinct */
} sl_prose;

/* Adds text that has this place in the source. */
sl_status sl_prose_add(sl_prose *prose, sl_slice text, int64_t start, sl_error *error);

/* Adds what these bytes of the source stand for, such as & for &amp;. */
sl_status sl_prose_add_reference(sl_prose *prose, int64_t start, int64_t end, sl_error *error);

/* SL_NO_BREAK adds a space. */
void sl_prose_add_gap(sl_prose *prose, sl_break kind);

/* Blanks out addresses, formulas, templates' fields, and the marks of footnotes and alerts. */
sl_status sl_prose_finish(sl_prose *prose, sl_error *error);

/* The place in the source of the character that starts, or ends, at this place in the prose. */
int32_t sl_prose_source_start(const sl_prose *prose, int64_t at);
int32_t sl_prose_source_end(const sl_prose *prose, int64_t at);

/* Whether other text can take the place of this part's source without harm to the markup. */
bool sl_prose_is_replaceable(const sl_prose *prose, int64_t start, int64_t end);

void sl_prose_free(sl_prose *prose);

#endif
