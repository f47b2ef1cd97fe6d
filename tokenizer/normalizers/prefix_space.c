#include "tokenizer/normalizers/prefix_space.h"

#include "tokenizer/normalizers/lowercase.h"

static void normalize(const void *state, const char *word, int64_t length, sl_text *normalized) {
    const bool *lowercase = state;
    if (length > 0 && word[0] != ' ')
        sl_text_add(normalized, " ");
    if (*lowercase)
        sl_append_lowercase(normalized, word, length);
    else
        sl_text_append(normalized, word, length);
}

sl_normalizer sl_prefix_space_normalizer(const bool *lowercase) {
    return (sl_normalizer){normalize, lowercase};
}
