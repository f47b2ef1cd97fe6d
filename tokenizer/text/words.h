/* Where words end. */
#ifndef SL_TOKENIZER_TEXT_WORDS_H
#define SL_TOKENIZER_TEXT_WORDS_H

#include "tokenizer/text/scan.h"

/* Appends the text's words to `split`. */
sl_status sl_find_words(const sl_scan *text, sl_split *split, sl_error *error);

#endif
