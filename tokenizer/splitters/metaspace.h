/* SentencePiece's splitter: a chunk starts at each space, and has U+2581 (▁) in front in its place.
 */
#ifndef SL_TOKENIZER_SPLITTERS_METASPACE_H
#define SL_TOKENIZER_SPLITTERS_METASPACE_H

#include "tokenizer/pipeline.h"

typedef struct {
    bool drop_white_space; /* any of it parts chunks, and starts none */
    bool isolate_punctuation;
} sl_metaspace;

/* The text must be UTF-8. */
sl_splitter sl_metaspace_splitter(const sl_metaspace *options);

#endif
