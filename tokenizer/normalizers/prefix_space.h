/* RoBERTa's normalizer: puts a space in front of a word that has none. */
#ifndef SL_TOKENIZER_NORMALIZERS_PREFIX_SPACE_H
#define SL_TOKENIZER_NORMALIZERS_PREFIX_SPACE_H

#include "tokenizer/pipeline.h"

sl_normalizer sl_prefix_space_normalizer(const bool *lowercase);

#endif
