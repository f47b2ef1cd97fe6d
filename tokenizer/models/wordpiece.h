/* WordPiece: the longest piece that matches at each point. */
#ifndef SL_TOKENIZER_MODELS_WORDPIECE_H
#define SL_TOKENIZER_MODELS_WORDPIECE_H

#include "tokenizer/models/vocabulary.h"
#include "tokenizer/pipeline.h"

/* A chunk of more characters is one unknown piece. */
enum { SL_WORDPIECE_LONGEST_RUN = 100 };

typedef struct {
    const sl_vocabulary *vocabulary;
    int32_t unknown_id;
} sl_wordpiece;

/* Chunks must be UTF-8. */
sl_piece_model sl_wordpiece_model(const sl_wordpiece *wordpiece);

#endif
