/* The rules of byte-level BPE: each byte's piece, and which neighbours join, in order of rank. */
#ifndef SL_TOKENIZER_MODELS_MERGES_H
#define SL_TOKENIZER_MODELS_MERGES_H

#include "tokenizer/models/vocabulary.h"

enum { SL_NO_MERGE = INT32_MAX };

typedef struct {
    int32_t left, right, joined;
} sl_merge;

/* Start from {0}, and free it even after a failure. */
typedef struct {
    int32_t byte_ids[256]; /* -1 only for a byte that UTF-8 never uses */
    sl_merge *by_rank;
    int64_t count, capacity;
    int32_t *slots; /* [slot_mask + 1], a hash table of ranks */
    uint32_t slot_mask;
} sl_merges;

/* From a file with "LEFT RIGHT" on each line. */
sl_status sl_merges_read(sl_merges *merges, const sl_vocabulary *vocabulary, const char *path,
                         sl_error *error);

/* From an array of "LEFT RIGHT" or of ["LEFT", "RIGHT"]. */
sl_status sl_merges_from_json(sl_merges *merges, const sl_vocabulary *vocabulary,
                              sl_json_cursor *cursor, sl_error *error);

void sl_merges_free(sl_merges *merges);

/* The pair's rank, or SL_NO_MERGE. A pair that is repeated has its last rank. */
int32_t sl_merges_rank(const sl_merges *merges, int32_t left, int32_t right);

/* Folds the merges into the vocabulary's fingerprint. With none, that stays as it is. */
uint64_t sl_merges_fingerprint(const sl_merges *merges, uint64_t of_vocabulary);

#endif
