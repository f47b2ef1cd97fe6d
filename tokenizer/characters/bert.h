/* Characters as Hugging Face's tokenizers library sees them for BERT. It has the categories of
 * Unicode 8 and the decompositions of Unicode 9, so these do too, whichever version is installed.
 */
#ifndef SL_TOKENIZER_CHARACTERS_BERT_H
#define SL_TOKENIZER_CHARACTERS_BERT_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    SL_BERT_ORDINARY,
    SL_BERT_IGNORED, /* control, format and private-use characters, and U+FFFD */
    SL_BERT_SPACE,
    SL_BERT_PUNCTUATION,
    SL_BERT_IDEOGRAPH,
    SL_BERT_ACCENT, /* a non-spacing mark */
} sl_bert_kind;

enum { SL_LONGEST_DECOMPOSITION = 4 };

sl_bert_kind sl_bert_kind_of(int32_t code);

/* Writes the canonical decomposition, and returns its length. */
int sl_bert_decompose(int32_t code, int32_t parts[SL_LONGEST_DECOMPOSITION]);

int sl_bert_combining_class(int32_t code);

#endif
