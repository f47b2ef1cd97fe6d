/* Byte-level BPE: joins a chunk's bytes by the merges. */
#ifndef SL_TOKENIZER_MODELS_BPE_H
#define SL_TOKENIZER_MODELS_BPE_H

#include "tokenizer/models/merges.h"
#include "tokenizer/pipeline.h"

/* Every byte must have an id. A chunk of n bytes takes n log n time and 20n bytes of memory. */
sl_piece_model sl_bpe_model(const sl_merges *merges);

#endif
