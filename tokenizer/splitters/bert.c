#include "tokenizer/splitters/bert.h"

#include "tokenizer/characters/bert.h"
#include "tokenizer/characters/utf8.h"

static int64_t chunk_end(const sl_text *text, int64_t start) {
    for (int64_t at = start, size; at < text->length; at += size) {
        int32_t code;
        size = sl_utf8_decode(text->data + at, text->length - at, &code);
        if (code == ' ' || sl_bert_kind_of(code) == SL_BERT_PUNCTUATION)
            return at == start ? at + size : at;
    }
    return text->length;
}

static sl_status split(const void *state, sl_text *text, sl_piece_model model, sl_pieces *pieces,
                       sl_error *error) {
    (void)state;
    for (int64_t start = 0, end; start < text->length; start = end) {
        end = chunk_end(text, start);
        if (text->data[start] != ' ')
            SL_TRY(model.encode(model.state, text->data + start, end - start, pieces, error));
    }
    return SL_OK;
}

sl_splitter sl_bert_splitter(void) {
    return (sl_splitter){split, NULL};
}
