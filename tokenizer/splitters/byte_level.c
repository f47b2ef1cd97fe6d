#include "tokenizer/splitters/byte_level.h"

#include <string.h>

#include "base/array.h"
#include "tokenizer/characters/recent.h"
#include "tokenizer/characters/utf8.h"

static sl_character_class class_at(const sl_text *text, int64_t at, int64_t *next) {
    int32_t code;
    *next = at + sl_utf8_decode(text->data + at, text->length - at, &code);
    return code < 0 ? SL_OTHER_CHARACTER : sl_character_class_of(code);
}

/* GPT-2's pattern:
 *     's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+ */
static int64_t chunk_end(const sl_text *text, int64_t start) {
    static const char *const clitics[] = {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"};
    for (int i = 0; text->data[start] == '\'' && i < SL_COUNT(clitics); i++)
        if (sl_starts_with(text->data + start, clitics[i]))
            return start + (int64_t)strlen(clitics[i]);
    int64_t last = start + (text->data[start] == ' ' && start + 1 < text->length), end, next;
    sl_character_class class = class_at(text, last, &end);
    for (; end < text->length && class_at(text, end, &next) == class; end = next)
        last = end;
    return class == SL_WHITE_SPACE && end < text->length && last > start ? last : end;
}

static sl_status split(const void *state, sl_text *text, sl_piece_model model, sl_pieces *pieces,
                       sl_error *error) {
    (void)state;
    for (int64_t start = 0, end; start < text->length; start = end) {
        end = chunk_end(text, start);
        SL_TRY(model.encode(model.state, text->data + start, end - start, pieces, error));
    }
    return SL_OK;
}

sl_splitter sl_byte_level_splitter(void) {
    return (sl_splitter){split, NULL};
}
