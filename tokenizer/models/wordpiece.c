#include "tokenizer/models/wordpiece.h"

#include <utf8proc.h>

#include "base/array.h"
#include "tokenizer/characters/bert.h"

/* Characters go through one at a time, so a word of any length needs only this much memory. */
typedef struct {
    const sl_wordpiece *model;
    sl_pieces *pieces;
    sl_error *error;
    int32_t run[SL_WORDPIECE_LONGEST_RUN]; /* normalised, since the last space or punctuation */
    int length;
    int first_mark; /* canonical ordering moves nothing in front of this */
    bool too_long;
} encoder;

/* Appends the longest piece that matches at each point, or returns false if none does somewhere. */
static bool match_pieces(const encoder *state) {
    const sl_vocabulary *vocabulary = state->model->vocabulary;
    char bytes[4 * SL_WORDPIECE_LONGEST_RUN + 2];
    int64_t length = 2; /* room for "##" in front of any piece */
    for (int i = 0; i < state->length; i++)
        length += utf8proc_encode_char(state->run[i], (uint8_t *)bytes + length);
    for (int64_t start = 2, end; start < length; start = end) {
        int64_t from = start == 2 ? start : start - 2;
        bytes[start - 2] = bytes[start - 1] = '#';
        int32_t id = -1;
        for (end = sl_min(length, from + vocabulary->longest); end > start; end--) {
            bool inside_character = end < length && ((uint8_t)bytes[end] & 0xc0) == 0x80;
            id = inside_character ? -1 : sl_vocabulary_find(vocabulary, bytes + from, end - from);
            if (id >= 0)
                break;
        }
        if (id < 0)
            return false;
        state->pieces->ids[state->pieces->count++] = id;
    }
    return true;
}

static sl_status end_run(encoder *state) {
    if (state->length == 0)
        return SL_OK;
    sl_pieces *pieces = state->pieces;
    int64_t before = pieces->count;
    SL_TRY(SL_RESERVE(pieces->ids, pieces->capacity, before + state->length, state->error));
    if (state->too_long || !match_pieces(state)) {
        pieces->ids[before] = state->model->unknown_id;
        pieces->count = before + 1;
    }
    state->length = state->first_mark = 0;
    state->too_long = false;
    return SL_OK;
}

/* Adds a character, in front of any marks of a higher combining class, as NFD would. */
static void insert(encoder *state, int32_t code, int combining_class) {
    if (state->length == SL_WORDPIECE_LONGEST_RUN) {
        state->too_long = true;
        return;
    }
    int at = state->length++;
    while (combining_class > 0 && at > state->first_mark &&
           sl_bert_combining_class(state->run[at - 1]) > combining_class) {
        state->run[at] = state->run[at - 1];
        at--;
    }
    state->run[at] = code;
}

static void insert_lowercase(encoder *state, int32_t code, int combining_class) {
    if (code == 0x130) { /* İ is the one letter whose lowercase is two characters */
        insert(state, 'i', 0);
        insert(state, 0x307, 0);
    } else {
        insert(state, utf8proc_tolower(code), combining_class);
    }
}

static sl_status add_character(encoder *state, int32_t code, sl_bert_kind kind) {
    const sl_wordpiece *model = state->model;
    int combining_class = model->strip_accents ? sl_bert_combining_class(code) : 0;
    if (combining_class == 0)
        state->first_mark = state->length;
    if (kind == SL_BERT_ACCENT && model->strip_accents)
        return SL_OK;
    if (kind == SL_BERT_SPACE)
        return end_run(state);
    bool alone =
        kind == SL_BERT_PUNCTUATION || (kind == SL_BERT_IDEOGRAPH && model->split_ideographs);
    if (alone)
        SL_TRY(end_run(state));
    if (model->lowercase)
        insert_lowercase(state, code, combining_class);
    else
        insert(state, code, combining_class);
    return alone ? end_run(state) : SL_OK;
}

static sl_status add_decomposed(encoder *state, int32_t code) {
    int32_t parts[SL_LONGEST_DECOMPOSITION];
    int count = sl_bert_decompose(code, parts);
    for (int i = 0; i < count; i++)
        SL_TRY(add_character(state, parts[i], sl_bert_kind_of(parts[i])));
    return SL_OK;
}

sl_status sl_wordpiece_encode(const sl_wordpiece *model, const char *word, int64_t length,
                              sl_pieces *pieces, sl_error *error) {
    encoder state = {.model = model, .pieces = pieces, .error = error};
    for (int64_t at = 0; at < length;) {
        int32_t code = (uint8_t)word[at];
        at += code < 0x80
                  ? 1
                  : sl_max(1, utf8proc_iterate((const uint8_t *)word + at, length - at, &code));
        sl_bert_kind kind = code < 0 ? SL_BERT_IGNORED : sl_bert_kind_of(code);
        if (kind == SL_BERT_IGNORED)
            continue;
        SL_TRY(model->strip_accents && code >= 0x80 ? add_decomposed(&state, code)
                                                    : add_character(&state, code, kind));
    }
    return end_run(&state);
}
