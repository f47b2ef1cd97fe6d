/* SentencePiece's unigram model: the pieces whose scores have the highest sum. */
#ifndef SL_TOKENIZER_MODELS_UNIGRAM_H
#define SL_TOKENIZER_MODELS_UNIGRAM_H

#include "tokenizer/models/vocabulary.h"
#include "tokenizer/pipeline.h"

enum { SL_UNIGRAM_LONGEST_PIECE = 255 }; /* in bytes */

/* Start from {.vocabulary = an empty one}, and free it even after a failure. */
typedef struct {
    sl_vocabulary *vocabulary;
    double *scores;   /* [pieces] */
    bool *is_special; /* [pieces]; no text matches such a piece */
    int64_t score_capacity, special_capacity;
    /* A bit for the hash of each piece's every prefix, so that a search can stop early. */
    uint32_t *prefixes; /* [pieces + 1] */
    double least_score;
    int32_t unknown_id;
} sl_unigram;

/* Gives the piece the next id. Index them after the last one. */
sl_status sl_unigram_add(sl_unigram *unigram, const char *piece, int64_t length, double score,
                         bool is_special, sl_error *error);
sl_status sl_unigram_index(sl_unigram *unigram, sl_error *error);

void sl_unigram_free(sl_unigram *unigram);

/* Chunks must be UTF-8. A run of characters that no piece covers is one unknown piece. A chunk of n
 * bytes takes linear time and n bytes of memory. */
sl_piece_model sl_unigram_model(const sl_unigram *unigram);

#endif
