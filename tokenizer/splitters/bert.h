/* BERT's splitter: cuts the text at spaces, and on both sides of each punctuation mark. */
#ifndef SL_TOKENIZER_SPLITTERS_BERT_H
#define SL_TOKENIZER_SPLITTERS_BERT_H

#include "tokenizer/pipeline.h"

/* The text must be UTF-8. */
sl_splitter sl_bert_splitter(void);

#endif
