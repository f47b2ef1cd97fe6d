/* A word becomes pieces in three steps: a normalizer rewrites it, a splitter cuts the result into
 * chunks, and a model cuts each chunk into pieces. Each step is a function with its own state,
 * which it only reads. */
#ifndef SL_TOKENIZER_PIPELINE_H
#define SL_TOKENIZER_PIPELINE_H

#include <stdint.h>

#include "base/text.h"

/* Whether the normalizer is to lowercase. */
typedef enum { SL_CASE_AUTO, SL_CASE_KEEP, SL_CASE_LOWER } sl_casing;

/* Start from {0}. Set `count` to 0 to use it again. */
typedef struct {
    int32_t *ids;
    int64_t count, capacity;
} sl_pieces;

/* Writes the word into an empty text. */
typedef struct {
    void (*normalize)(const void *state, const char *word, int64_t length, sl_text *normalized);
    const void *state;
} sl_normalizer;

/* Appends the pieces of a chunk, which is not empty. */
typedef struct {
    sl_status (*encode)(const void *state, const char *chunk, int64_t length, sl_pieces *pieces,
                        sl_error *error);
    const void *state;
} sl_piece_model;

/* Hands each chunk to the model, and may write over the text as it goes. */
typedef struct {
    sl_status (*split)(const void *state, sl_text *normalized, sl_piece_model model,
                       sl_pieces *pieces, sl_error *error);
    const void *state;
} sl_splitter;

typedef struct {
    sl_normalizer normalizer;
    sl_splitter splitter;
    sl_piece_model model;
} sl_pipeline;

#endif
