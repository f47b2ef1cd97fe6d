/* Where words end. */
#ifndef SL_TOKENIZER_TEXT_WORDS_H
#define SL_TOKENIZER_TEXT_WORDS_H

#include "base/error.h"
#include "tokenizer/text/scan.h"

/* Start from {0}. No word and no sentence is empty, so blank text has no sentences. */
typedef struct {
    sl_byte_range *words;     /* [word_count], in order */
    int64_t *sentence_starts; /* [sentence_count + 1] first words, and then word_count */
    int64_t word_count, sentence_count;
    int64_t word_capacity, sentence_capacity;
} sl_split;

/* Appends the text's words to `split`. */
sl_status sl_find_words(const sl_scan *text, sl_split *split, sl_error *error);

#endif
