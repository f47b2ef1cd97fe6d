/* SentencePiece's normalizer: the rules that came with the model. */
#ifndef SL_TOKENIZER_NORMALIZERS_SENTENCEPIECE_H
#define SL_TOKENIZER_NORMALIZERS_SENTENCEPIECE_H

#include "tokenizer/normalizers/character_map.h"
#include "tokenizer/pipeline.h"

typedef struct {
    sl_character_map map;
    bool lowercase; /* before the rules */
    bool nfc; /* in place of them: NFC, and a space for a tab, a line end or a run of white space */
    bool trim_spaces; /* after them: no white space at the end, and no two spaces in a row */
} sl_sentencepiece_normalization;

sl_normalizer sl_sentencepiece_normalizer(const sl_sentencepiece_normalization *options);

#endif
