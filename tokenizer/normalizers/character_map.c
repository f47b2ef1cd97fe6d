#include "tokenizer/normalizers/character_map.h"

#include <string.h>

#include "base/array.h"
#include "tokenizer/characters/recent.h"
#include "tokenizer/characters/utf8.h"

enum {
    UNIT_BYTES = 4,
    LONGEST_CLUSTER_KEY = 5, /* a longer grapheme cluster is replaced a character at a time */
};

static const char replacement_character[] = "\xef\xbf\xbd";

static uint32_t little_endian(const char *bytes) {
    const uint8_t *b = (const uint8_t *)bytes;
    return b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

/* Outside the trie is a unit that matches no byte and whose value is no offset. */
static uint32_t unit_at(const sl_character_map *map, uint32_t node) {
    return node < map->unit_count
               ? little_endian(map->bytes.data + UNIT_BYTES * ((int64_t)node + 1))
               : UINT32_MAX;
}

/* A unit holds its label in bits 0 to 7, whether a key ends there in bit 8, and from bit 10 the
 * offset to its children, times 256 if bit 9 is set. With bit 31 set it holds a value instead. */
static uint32_t children_of(uint32_t node, uint32_t unit) {
    return node ^ (unit >> 10 << (unit & 0x200 ? 8 : 0));
}

/* The replacement for the shortest key that the text starts with, or NULL. */
static const char *look_up(const sl_character_map *map, const char *text, int64_t length) {
    uint32_t node = children_of(0, unit_at(map, 0));
    for (int64_t i = 0; i < length && text[i]; i++) {
        node ^= (uint8_t)text[i];
        uint32_t unit = unit_at(map, node);
        if ((unit & 0x800000ff) != (uint8_t)text[i])
            return NULL;
        node = children_of(node, unit);
        if (unit & 0x100) {
            int64_t at = map->replacements_start + (unit_at(map, node) & INT32_MAX);
            bool is_sound = at < map->bytes.length && !sl_utf8_continues(map->bytes.data[at]);
            return is_sound ? map->bytes.data + at : NULL;
        }
    }
    return NULL;
}

static int64_t longest_replacement(const sl_character_map *map) {
    int64_t longest = 0;
    for (int64_t at = map->replacements_start, length; at < map->bytes.length; at += length + 1) {
        length = (int64_t)strlen(map->bytes.data + at);
        longest = sl_max(longest, length);
    }
    return longest;
}

static bool lengthens(const sl_character_map *map, const char *key, int64_t length,
                      int64_t length_in_word) {
    const char *replacement = look_up(map, key, length);
    return replacement && (int64_t)strlen(replacement) > SL_CHARACTER_MAP_GROWTH * length_in_word;
}

/* Tries what stands for one or two bytes of a word. */
static bool lengthens_short_keys(const sl_character_map *map) {
    bool found = lengthens(map, replacement_character, 3, 1);
    for (int first = 1; first < 256; first++) {
        found |= lengthens(map, (char[]){(char)first}, 1, 1);
        for (int second = 1; second < 256; second++)
            found |= lengthens(map, (char[]){(char)first, (char)second}, 2, 2);
    }
    return found;
}

sl_status sl_character_map_load(sl_character_map *map, const char *bytes, int64_t length,
                                sl_error *error) {
    int64_t trie_bytes = length < UNIT_BYTES ? 0 : little_endian(bytes);
    sl_text_append(&map->bytes, bytes, length);
    if (map->bytes.failed)
        return sl_out_of_memory(error);
    map->unit_count = trie_bytes / UNIT_BYTES;
    map->replacements_start = length == 0 ? 0 : UNIT_BYTES + trie_bytes;
    if (trie_bytes % UNIT_BYTES != 0 || map->replacements_start > length ||
        !sl_utf8_is_valid(bytes + map->replacements_start, length - map->replacements_start))
        return sl_fail(error, "its normalization rules (precompiled_charsmap) are damaged; copy "
                              "the file again from the encoder's own folder");
    if (longest_replacement(map) > 3 * SL_CHARACTER_MAP_GROWTH || lengthens_short_keys(map))
        return sl_fail(error,
                       "its normalization rules (precompiled_charsmap) can make a word over %d "
                       "times as long; copy the file again, or choose another encoder",
                       SL_CHARACTER_MAP_GROWTH);
    return SL_OK;
}

void sl_character_map_free(sl_character_map *map) {
    sl_text_free(&map->bytes);
    *map = (sl_character_map){0};
}

static void map_characters(const sl_character_map *map, const char *text, int64_t length,
                           sl_text *mapped) {
    for (int64_t at = 0, size; at < length; at += size) {
        int32_t code;
        size = sl_utf8_decode(text + at, length - at, &code);
        const char *character = code < 0 ? replacement_character : text + at;
        int64_t character_size = code < 0 ? 3 : size;
        const char *replacement = look_up(map, character, character_size);
        if (replacement)
            sl_text_add(mapped, replacement);
        else
            sl_text_append(mapped, character, character_size);
    }
}

/* A mark that utf8proc may not know stands as U+0301, which it does. */
static int64_t decode_for_cluster(const char *text, int64_t length, int32_t *code) {
    int64_t size = sl_utf8_decode(text, length, code);
    if (size > 1 && sl_character_is_later_mark(*code))
        *code = 0x301;
    return size;
}

static int64_t cluster_end(const char *text, int64_t length, int64_t start) {
    int32_t previous, code, state = 0;
    int64_t end = start + decode_for_cluster(text + start, length - start, &previous);
    for (; previous >= 0 && end < length; previous = code) {
        int64_t size = decode_for_cluster(text + end, length - end, &code);
        if (code < 0 || utf8proc_grapheme_break_stateful(previous, code, &state))
            break;
        end += size;
    }
    return end;
}

/* SentencePiece itself takes the longest key at each point. Hugging Face's library, which this
 * follows, replaces a whole short cluster by the shortest key that it starts with. */
void sl_character_map_apply(const sl_character_map *map, const char *text, int64_t length,
                            sl_text *mapped) {
    for (int64_t start = 0, end; start < length; start = end) {
        end = cluster_end(text, length, start);
        const char *replacement =
            end - start <= LONGEST_CLUSTER_KEY ? look_up(map, text + start, end - start) : NULL;
        if (replacement)
            sl_text_add(mapped, replacement);
        else
            map_characters(map, text + start, end - start, mapped);
    }
}
