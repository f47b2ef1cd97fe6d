#include "tokenizer/splitters/metaspace.h"

#include <string.h>
#include <unicode/uchar.h>

#include "tokenizer/characters/bert.h"
#include "tokenizer/characters/utf8.h"

enum { MARKER_CODE = 0x2581, MARKER_BYTES = 3 };
static const char marker[] = "\u2581";

typedef enum { ORDINARY, DROPPED, SPACE, ISOLATED } role;

static role role_at(const sl_metaspace *options, const sl_text *text, int64_t at, int64_t *next) {
    int32_t code;
    *next = at + sl_utf8_decode(text->data + at, text->length - at, &code);
    if (options->drop_white_space && u_isUWhiteSpace(code))
        return DROPPED;
    if (code == ' ' || code == MARKER_CODE)
        return SPACE;
    return options->isolate_punctuation && sl_bert_kind_of(code) == SL_BERT_PUNCTUATION ? ISOLATED
                                                                                        : ORDINARY;
}

static sl_status split(const void *state, sl_text *text, sl_piece_model model, sl_pieces *pieces,
                       sl_error *error) {
    /* A chunk's marker overwrites what came before it, so the first needs room. */
    sl_text_add(text, marker);
    if (text->failed)
        return sl_out_of_memory(error);
    memmove(text->data + MARKER_BYTES, text->data, (size_t)(text->length - MARKER_BYTES));
    for (int64_t at = MARKER_BYTES, end, next; at < text->length; at = end) {
        role first = role_at(state, text, at, &end);
        if (first == DROPPED)
            continue;
        int64_t start = (first == SPACE ? end : at) - MARKER_BYTES;
        while (first != ISOLATED && end < text->length &&
               role_at(state, text, end, &next) == ORDINARY)
            end = next;
        memcpy(text->data + start, marker, MARKER_BYTES);
        SL_TRY(model.encode(model.state, text->data + start, end - start, pieces, error));
    }
    return SL_OK;
}

sl_splitter sl_metaspace_splitter(const sl_metaspace *options) {
    return (sl_splitter){split, options};
}
