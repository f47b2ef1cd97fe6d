/* BERT's normalizer: drops control characters and bytes that are not UTF-8, and turns white space
 * into spaces. */
#ifndef SL_TOKENIZER_NORMALIZERS_BERT_H
#define SL_TOKENIZER_NORMALIZERS_BERT_H

#include "tokenizer/pipeline.h"

typedef struct {
    bool lowercase, strip_accents;
    bool split_ideographs; /* by a space on either side */
} sl_bert_normalization;

sl_normalizer sl_bert_normalizer(const sl_bert_normalization *options);

#endif
