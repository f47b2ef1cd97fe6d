/* Raw text to words and sentences, by the conventions of OntoNotes and OntoGUM. */
#ifndef SL_TOKENIZER_TEXT_SPLIT_H
#define SL_TOKENIZER_TEXT_SPLIT_H

#include <stdint.h>

#include "base/error.h"
#include "tokenizer/text/words.h"

/* Replaces what `split` held. The text is valid UTF-8 and need not end in NUL. Every character but
 * white space (Unicode's White_Space) lands in one word. Takes linear time, ignores the locale, and
 * fails only for lack of memory. */
sl_status sl_split_text(const char *utf8, int64_t length, sl_split *split, sl_error *error);

void sl_split_free(sl_split *split);

#endif
