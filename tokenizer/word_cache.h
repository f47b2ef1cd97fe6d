/* The pieces of recent words. Most of a text's words are short, and have come before. */
#ifndef SL_TOKENIZER_WORD_CACHE_H
#define SL_TOKENIZER_WORD_CACHE_H

#include <stdint.h>

enum { SL_CACHED_WORDS = 1 << 14, SL_MOST_CACHED_BYTES = 14, SL_MOST_CACHED_PIECES = 4 };

typedef struct {
    char bytes[SL_MOST_CACHED_BYTES];
    uint8_t length, count; /* an empty slot has the length 0 */
    int32_t ids[SL_MOST_CACHED_PIECES];
} sl_cached_word;

/* Start from {0}. Each word has one slot, which it takes from any other. */
typedef struct {
    sl_cached_word slots[SL_CACHED_WORDS];
} sl_word_cache;

/* NULL if the word is not there. */
const sl_cached_word *sl_word_cache_find(const sl_word_cache *cache, const char *word,
                                         int64_t length);

/* Passes over a word that has too many bytes or pieces. */
void sl_word_cache_put(sl_word_cache *cache, const char *word, int64_t length, const int32_t *ids,
                       int64_t count);

#endif
