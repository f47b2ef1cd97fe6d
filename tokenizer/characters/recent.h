/* Characters as Hugging Face's tokenizers library sees them for BPE. It has the categories of
 * Unicode 16 and the cases of Unicode 17, so these do too, given ICU with Unicode 14 or later. */
#ifndef SL_TOKENIZER_CHARACTERS_RECENT_H
#define SL_TOKENIZER_CHARACTERS_RECENT_H

#include <stdint.h>

typedef enum { SL_BPE_LETTER, SL_BPE_NUMBER, SL_BPE_SPACE, SL_BPE_OTHER } sl_bpe_kind;

sl_bpe_kind sl_bpe_kind_of(int32_t code);

/* Writes the lowercase form, and returns its length. */
int sl_bpe_lowercase(int32_t code, int32_t parts[2]);

#endif
