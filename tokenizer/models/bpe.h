/* RoBERTa's tokenizer: put a space in front, cut the text where the kind of character changes, and
 * join each chunk's bytes by the merges. */
#ifndef SL_TOKENIZER_MODELS_BPE_H
#define SL_TOKENIZER_MODELS_BPE_H

#include "tokenizer/models/merges.h"
#include "tokenizer/tokenizer.h"

typedef struct {
    sl_merges merges;
    bool lowercase;
} sl_bpe;

/* Every byte must have an id. A chunk of n bytes takes n log n time and 20n bytes of memory. */
sl_status sl_bpe_encode(const sl_bpe *model, const char *word, int64_t length, sl_pieces *pieces,
                        sl_error *error);

#endif
