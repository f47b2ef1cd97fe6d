/* SentencePiece's normalization rules (precompiled_charsmap), which are usually NFKC with control
 * characters removed. */
#ifndef SL_TOKENIZER_NORMALIZERS_CHARACTER_MAP_H
#define SL_TOKENIZER_NORMALIZERS_CHARACTER_MAP_H

#include "base/text.h"

/* No map makes a text more than this many times as long. NFKC's most is 11, for U+FDFA. */
enum { SL_CHARACTER_MAP_GROWTH = 12 };

/* Start from {0}, which changes no character, and free it even after a failure. */
typedef struct {
    /* The size of a trie in 32 bits; the trie, a double array whose keys are UTF-8 and whose values
     * are offsets; and the replacements at those offsets, each ending in NUL. */
    sl_text bytes;
    int64_t unit_count, replacements_start;
} sl_character_map;

/* Copies the bytes, of which there may be none. */
sl_status sl_character_map_load(sl_character_map *map, const char *bytes, int64_t length,
                                sl_error *error);

void sl_character_map_free(sl_character_map *map);

/* Appends the text with its characters replaced. A byte that is not UTF-8 counts as U+FFFD. */
void sl_character_map_apply(const sl_character_map *map, const char *text, int64_t length,
                            sl_text *mapped);

#endif
