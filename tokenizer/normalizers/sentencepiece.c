#include "tokenizer/normalizers/sentencepiece.h"

#include <string.h>
#include <unicode/uchar.h>

#include "tokenizer/characters/utf8.h"
#include "tokenizer/normalizers/lowercase.h"
#include "tokenizer/normalizers/nfc.h"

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

static int64_t white_space_end(const sl_text *text, int64_t at) {
    for (int64_t size; at < text->length; at += size) {
        int32_t code;
        size = sl_utf8_decode(text->data + at, text->length - at, &code);
        if (!u_isUWhiteSpace(code))
            break;
    }
    return at;
}

/* Puts a space for each match of \s{2,}|[\n\r\t]. */
static void join_white_space(sl_text *text) {
    int64_t written = 0;
    for (int64_t at = 0, end; at < text->length; at = end) {
        int64_t second = sl_utf8_next(text->data, text->length, at);
        char first = text->data[at];
        end = sl_max(second, white_space_end(text, at));
        if (end > second || first == '\n' || first == '\r' || first == '\t') {
            text->data[written++] = ' ';
        } else {
            memmove(text->data + written, text->data + at, (size_t)(end - at));
            written += end - at;
        }
    }
    if (written < text->length)
        text->data[text->length = written] = '\0';
}

static void apply_rules(const sl_sentencepiece_normalization *options, const char *word,
                        int64_t length, sl_text *normalized) {
    if (options->nfc) {
        sl_append_nfc(normalized, word, length);
        join_white_space(normalized); /* the file has it before NFC, to the same effect */
    } else {
        sl_character_map_apply(&options->map, word, length, normalized);
    }
}

static void normalize(const void *state, const char *word, int64_t length, sl_text *normalized) {
    const sl_sentencepiece_normalization *options = state;
    if (options->lowercase) {
        sl_text lowercase = {0};
        sl_append_lowercase(&lowercase, word, length);
        apply_rules(options, lowercase.data, lowercase.length, normalized);
        normalized->failed |= lowercase.failed;
        sl_text_free(&lowercase);
    } else {
        apply_rules(options, word, length, normalized);
    }
    if (options->trim_spaces)
        trim_spaces(normalized);
}

sl_normalizer sl_sentencepiece_normalizer(const sl_sentencepiece_normalization *options) {
    return (sl_normalizer){normalize, options};
}
