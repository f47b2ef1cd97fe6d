/* Pairs the opening and closing brackets of mentions, for both CoNLL formats. */
#ifndef SL_DATA_READ_BRACKETS_H
#define SL_DATA_READ_BRACKETS_H

#include "data/read/input.h"

typedef struct {
    int64_t line;
    int32_t outer; /* the open mention with the same label that encloses this one, or -1 */
} sl_opening;

/* Start from {0} for each document. Clusters are numbered in the order of their first opening. */
typedef struct {
    sl_string_table labels;
    int32_t *innermost;   /* for each label, its latest open mention, or -1 */
    sl_opening *openings; /* for each mention */
    int64_t label_capacity, opening_capacity;
} sl_brackets;

sl_status sl_brackets_open(sl_brackets *brackets, sl_input *input, sl_slice label, int32_t word,
                           sl_error *error);

/* Closes the latest open mention with this label. */
sl_status sl_brackets_close(sl_brackets *brackets, sl_input *input, sl_slice label, int32_t word,
                            sl_error *error);

/* Fails if a mention is still open, with `input->line` set to where it opened. */
sl_status sl_brackets_check(const sl_brackets *brackets, sl_input *input, sl_error *error);

void sl_brackets_free(sl_brackets *brackets);

#endif
