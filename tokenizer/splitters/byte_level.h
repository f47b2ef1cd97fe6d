/* RoBERTa's splitter: cuts the text where the class of character changes. A space goes with what
 * follows it. */
#ifndef SL_TOKENIZER_SPLITTERS_BYTE_LEVEL_H
#define SL_TOKENIZER_SPLITTERS_BYTE_LEVEL_H

#include "tokenizer/pipeline.h"

sl_splitter sl_byte_level_splitter(void);

#endif
