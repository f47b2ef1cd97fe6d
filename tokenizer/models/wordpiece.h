/* BERT's tokenizer: clean the text, cut it at spaces and punctuation, match the longest pieces. */
#ifndef SL_TOKENIZER_MODELS_WORDPIECE_H
#define SL_TOKENIZER_MODELS_WORDPIECE_H

#include "tokenizer/models/vocabulary.h"
#include "tokenizer/tokenizer.h"

/* A longer run of characters is one unknown piece. */
enum { SL_WORDPIECE_LONGEST_RUN = 100 };

typedef struct {
    const sl_vocabulary *vocabulary;
    int32_t unknown_id;
    bool lowercase, strip_accents, split_ideographs;
} sl_wordpiece;

sl_status sl_wordpiece_encode(const sl_wordpiece *model, const char *word, int64_t length,
                              sl_pieces *pieces, sl_error *error);

#endif
