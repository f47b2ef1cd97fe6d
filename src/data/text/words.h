/* From a raw text to a document's words, each with its place in that text. */
#ifndef SL_DATA_TEXT_WORDS_H
#define SL_DATA_TEXT_WORDS_H

#include "data/builder.h"
#include "data/text/allowance.h"

/* The most memory that a byte of raw text takes while it is cut into words. */
enum { SL_BYTES_TO_SPLIT = 40 };

typedef struct {
    sl_slice text; /* valid UTF-8, of at most SL_MOST_BYTES */
    int64_t first; /* the bytes before it are in no word */
    sl_text_form form;
    sl_allowance allowance; /* for what markup takes, beyond SL_BYTES_TO_SPLIT */
    int64_t fault;          /* after a failure: about where it was */
} sl_raw_text;

/* Cuts it into the sentences and words of a builder that has none. The builder's mentions, labelled
 * and given, count characters before the call and words after it, and words are cut at their
 * edges. */
sl_status sl_add_text(sl_builder *builder, sl_raw_text *raw, sl_error *error);

/* Finds the places of the words that the builder already has, and that were cut from this text.
 * Only its given mentions count characters before the call. */
sl_status sl_restore_text(sl_builder *builder, sl_raw_text *raw, sl_error *error);

/* The code points in valid UTF-8. */
int32_t sl_count_characters(sl_slice text);

#endif
