#include "tokenizer/normalizers/sentencepiece.h"

#include <string.h>
#include <unicode/uchar.h>

#include "tokenizer/characters/utf8.h"
#include "tokenizer/normalizers/lowercase.h"

static void trim_spaces(sl_text *text) {
    int64_t written = 0, kept = 0;
    int32_t previous = 0, code;
    for (int64_t at = 0, size; at < text->length; at += size, previous = code) {
        size = sl_utf8_decode(text->data + at, text->length - at, &code);
        if (code == ' ' && previous == ' ')
            continue;
        memmove(text->data + written, text->data + at, (size_t)size);
        written += size;
        if (!u_isUWhiteSpace(code))
            kept = written;
    }
    if (kept < text->length)
        text->data[text->length = kept] = '\0';
}

static void normalize(const void *state, const char *word, int64_t length, sl_text *normalized) {
    const sl_sentencepiece_normalization *options = state;
    if (options->lowercase) {
        sl_text lowercase = {0};
        sl_append_lowercase(&lowercase, word, length);
        sl_character_map_apply(&options->map, lowercase.data, lowercase.length, normalized);
        normalized->failed |= lowercase.failed;
        sl_text_free(&lowercase);
    } else {
        sl_character_map_apply(&options->map, word, length, normalized);
    }
    if (options->trim_spaces)
        trim_spaces(normalized);
}

sl_normalizer sl_sentencepiece_normalizer(const sl_sentencepiece_normalization *options) {
    return (sl_normalizer){normalize, options};
}
