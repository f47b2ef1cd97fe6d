/* Unicode's canonical composition, by Unicode 9 as in Hugging Face's library. */
#ifndef SL_TOKENIZER_NORMALIZERS_NFC_H
#define SL_TOKENIZER_NORMALIZERS_NFC_H

#include "base/text.h"

/* Appends at most three times the word's length, in linear time. A byte that is not UTF-8 counts as
 * U+FFFD. */
void sl_append_nfc(sl_text *text, const char *word, int64_t length);

#endif
