#include "tokenizer/word_cache.h"

#include <stdbool.h>
#include <string.h>

static bool has_slot(int64_t length) {
    return length > 0 && length <= SL_MOST_CACHED_BYTES;
}

static uint64_t slot_of(const char *word, int64_t length) {
    uint64_t hash = 0;
    for (int64_t i = 0; i < length; i++)
        hash = (hash + (uint8_t)word[i] + 1) * 0x9e3779b97f4a7c15u;
    return (hash >> 32) * SL_CACHED_WORDS >> 32;
}

const sl_cached_word *sl_word_cache_find(const sl_word_cache *cache, const char *word,
                                         int64_t length) {
    if (!has_slot(length))
        return NULL;
    const sl_cached_word *slot = &cache->slots[slot_of(word, length)];
    return slot->length == length && memcmp(slot->bytes, word, (size_t)length) == 0 ? slot : NULL;
}

void sl_word_cache_put(sl_word_cache *cache, const char *word, int64_t length, const int32_t *ids,
                       int64_t count) {
    if (!has_slot(length) || count > SL_MOST_CACHED_PIECES)
        return;
    sl_cached_word *slot = &cache->slots[slot_of(word, length)];
    *slot = (sl_cached_word){.length = (uint8_t)length, .count = (uint8_t)count};
    memcpy(slot->bytes, word, (size_t)length);
    for (int64_t i = 0; i < count; i++)
        slot->ids[i] = ids[i];
}
