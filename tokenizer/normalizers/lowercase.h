/* Lowercasing, a character at a time and in no locale. */
#ifndef SL_TOKENIZER_NORMALIZERS_LOWERCASE_H
#define SL_TOKENIZER_NORMALIZERS_LOWERCASE_H

#include "base/text.h"

/* Bytes that are not UTF-8 stay as they are. */
void sl_append_lowercase(sl_text *text, const char *word, int64_t length);

#endif
