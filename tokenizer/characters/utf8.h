/* Reading and writing UTF-8. */
#ifndef SL_TOKENIZER_CHARACTERS_UTF8_H
#define SL_TOKENIZER_CHARACTERS_UTF8_H

#include <utf8proc.h>

#include "base/array.h"
#include "base/text.h"

/* Returns the character's size. A byte that is not UTF-8 has the code -1. */
static inline int64_t sl_utf8_decode(const char *bytes, int64_t length, int32_t *code) {
    *code = (uint8_t)bytes[0];
    return *code < 0x80 ? 1 : sl_max(1, utf8proc_iterate((const uint8_t *)bytes, length, code));
}

static inline bool sl_utf8_continues(char byte) {
    return ((uint8_t)byte & 0xc0) == 0x80;
}

/* Where the character after the one at `at` starts; `length + 1` if `at` is the end. */
static inline int64_t sl_utf8_next(const char *bytes, int64_t length, int64_t at) {
    for (at++; at < length && sl_utf8_continues(bytes[at]);)
        at++;
    return at;
}

/* Where the ASCII that starts at `at` ends. */
static inline int64_t sl_ascii_end(const char *bytes, int64_t length, int64_t at) {
    for (uint64_t eight; at + 8 <= length; at += 8) {
        memcpy(&eight, bytes + at, 8);
        if (eight & 0x8080808080808080u)
            break;
    }
    while (at < length && (uint8_t)bytes[at] < 0x80)
        at++;
    return at;
}

static inline bool sl_utf8_is_valid(const char *bytes, int64_t length) {
    int32_t code = 0;
    for (int64_t at = 0; code >= 0 && (at = sl_ascii_end(bytes, length, at)) < length;)
        at += sl_utf8_decode(bytes + at, length - at, &code);
    return code >= 0;
}

static inline void sl_utf8_append(sl_text *text, int32_t code) {
    uint8_t bytes[4];
    sl_text_append(text, (const char *)bytes, utf8proc_encode_char(code, bytes));
}

#endif
