/* Pieces and their ids. */
#ifndef SL_TOKENIZER_MODELS_VOCABULARY_H
#define SL_TOKENIZER_MODELS_VOCABULARY_H

#include <stdbool.h>
#include <stdint.h>

#include "base/text.h"
#include "tokenizer/formats/json_cursor.h"

/* Start from {0}, and free it even after a failure. */
typedef struct {
    sl_text lines;    /* each piece and a line feed, in order of id: the form of vocab.txt */
    int32_t *offsets; /* [size + 1] into lines */
    int32_t *slots;   /* [slot_mask + 1], a hash table of ids; -1 where empty */
    uint32_t slot_mask;
    int32_t size, longest; /* pieces; the bytes of the longest */
} sl_vocabulary;

/* From a file with one piece a line. A piece that is repeated has its last id. */
sl_status sl_vocabulary_read(sl_vocabulary *vocabulary, const char *path, sl_error *error);

/* From an object that maps pieces to the ids 0, 1, 2 and so on, in any order. */
sl_status sl_vocabulary_from_json(sl_vocabulary *vocabulary, sl_json_cursor *cursor,
                                  sl_error *error);

/* From any other source: add each piece, which has no line feed, and then index them. */
void sl_vocabulary_add(sl_vocabulary *vocabulary, const char *piece, int64_t length);
sl_status sl_vocabulary_index(sl_vocabulary *vocabulary, sl_error *error);

void sl_vocabulary_free(sl_vocabulary *vocabulary);

/* A line feed ends the piece. */
const char *sl_vocabulary_piece(const sl_vocabulary *vocabulary, int32_t id);

/* The piece's id, or -1. */
int32_t sl_vocabulary_find(const sl_vocabulary *vocabulary, const char *piece, int64_t length);

/* Whether lowercasing would change any piece, leaving out markers such as [CLS] and <S>. */
bool sl_vocabulary_is_cased(const sl_vocabulary *vocabulary);

uint64_t sl_vocabulary_fingerprint(const sl_vocabulary *vocabulary);

#endif
