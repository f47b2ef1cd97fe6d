#include "tokenizer/models/wordpiece.h"

#include <string.h>

#include "base/array.h"
#include "tokenizer/characters/utf8.h"

/* Appends the longest piece that matches at each point, or returns false if none does somewhere. */
static bool match_pieces(const sl_vocabulary *vocabulary, const char *chunk, int64_t chunk_length,
                         sl_pieces *pieces) {
    char bytes[4 * SL_WORDPIECE_LONGEST_RUN + 2];
    int64_t length = chunk_length + 2; /* room for "##" in front of any piece */
    memcpy(bytes + 2, chunk, (size_t)chunk_length);
    for (int64_t start = 2, end; start < length; start = end) {
        int64_t from = start == 2 ? start : start - 2;
        bytes[start - 2] = bytes[start - 1] = '#';
        int32_t id = -1;
        for (end = sl_min(length, from + vocabulary->longest); end > start; end--) {
            bool inside_character = end < length && sl_utf8_continues(bytes[end]);
            id = inside_character ? -1 : sl_vocabulary_find(vocabulary, bytes + from, end - from);
            if (id >= 0)
                break;
        }
        if (id < 0)
            return false;
        pieces->ids[pieces->count++] = id;
    }
    return true;
}

static sl_status encode(const void *state, const char *chunk, int64_t length, sl_pieces *pieces,
                        sl_error *error) {
    const sl_wordpiece *model = state;
    int64_t characters = 0, before = pieces->count;
    for (int64_t at = 0; at < length && characters <= SL_WORDPIECE_LONGEST_RUN; characters++)
        at = sl_utf8_next(chunk, length, at);
    SL_TRY(SL_RESERVE(pieces->ids, pieces->capacity, before + characters, error));
    if (characters > SL_WORDPIECE_LONGEST_RUN ||
        !match_pieces(model->vocabulary, chunk, length, pieces)) {
        pieces->ids[before] = model->unknown_id;
        pieces->count = before + 1;
    }
    return SL_OK;
}

sl_piece_model sl_wordpiece_model(const sl_wordpiece *wordpiece) {
    return (sl_piece_model){encode, wordpiece};
}
