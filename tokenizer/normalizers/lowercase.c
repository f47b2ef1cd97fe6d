#include "tokenizer/normalizers/lowercase.h"

#include "tokenizer/characters/recent.h"
#include "tokenizer/characters/utf8.h"

void sl_append_lowercase(sl_text *text, const char *word, int64_t length) {
    for (int64_t at = 0, size; at < length; at += size) {
        int32_t code, parts[2];
        size = sl_utf8_decode(word + at, length - at, &code);
        int count = code < 0 ? 0 : sl_character_lowercase(code, parts);
        if (count == 0)
            sl_text_append(text, word + at, size);
        for (int i = 0; i < count; i++)
            sl_utf8_append(text, parts[i]);
    }
}
