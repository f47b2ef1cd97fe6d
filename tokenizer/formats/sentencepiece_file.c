#include "tokenizer/formats/sentencepiece_file.h"

#include <inttypes.h>
#include <string.h>

/* A field's key is its number and how its value is written. */
enum { VARINT = 0, FIXED_64 = 1, BYTES = 2, FIXED_32 = 5 };
enum {
    MODEL_PIECE = 1 << 3 | BYTES,
    MODEL_TRAINER = 2 << 3 | BYTES,
    MODEL_NORMALIZER = 3 << 3 | BYTES,
    PIECE_TEXT = 1 << 3 | BYTES,
    PIECE_SCORE = 2 << 3 | FIXED_32,
    PIECE_TYPE = 3 << 3 | VARINT,
    TRAINER_MODEL_TYPE = 3 << 3 | VARINT,
    NORMALIZER_MAP = 2 << 3 | BYTES,
};
enum { UNKNOWN_PIECE = 2, CONTROL_PIECE = 3 };
enum { UNIGRAM_MODEL = 1, BPE_MODEL, WORD_MODEL, CHARACTER_MODEL };

typedef struct {
    uint64_t key, number;
    sl_message_bytes bytes;
} field;

static bool read_varint(sl_message_bytes *range, uint64_t *value) {
    *value = 0;
    for (int shift = 0; shift < 64 && range->at < range->end; shift += 7) {
        uint8_t byte = (uint8_t)*range->at++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* At the message's end or at a fault, returns false and stays where it was. */
static bool next_field(sl_message_bytes *message, field *f) {
    sl_message_bytes rest = *message;
    *f = (field){0};
    if (!read_varint(&rest, &f->key) || f->key >> 3 == 0)
        return false;
    uint64_t form = f->key & 7, length = form == FIXED_32 ? 4 : form == FIXED_64 ? 8 : 0;
    bool is_read = form == VARINT  ? read_varint(&rest, &f->number)
                   : form == BYTES ? read_varint(&rest, &length)
                                   : length > 0;
    if (!is_read || length > (uint64_t)(rest.end - rest.at))
        return false;
    f->bytes = (sl_message_bytes){rest.at, rest.at + length};
    for (uint64_t i = 0; form == FIXED_32 && i < length; i++)
        f->number |= (uint64_t)(uint8_t)rest.at[i] << 8 * i;
    message->at = f->bytes.end;
    return true;
}

/* Leaves the message's last field with that key in `found`. Returns whether the message is whole.
 */
static bool find_field(sl_message_bytes message, uint64_t key, field *found) {
    for (field f; next_field(&message, &f);)
        if (f.key == key)
            *found = f;
    return message.at == message.end;
}

static sl_status refuse_damage(const char *cause, int64_t offset, sl_error *error) {
    return sl_fail(error,
                   "not a whole SentencePiece model: %s at byte %" PRId64
                   "; copy the file again from the encoder's own folder",
                   cause, offset);
}

static sl_status refuse_other_models(uint64_t type, sl_error *error) {
    if (type == UNIGRAM_MODEL)
        return SL_OK;
    return sl_fail(error,
                   "this SentencePiece model is of the %s type, but only unigram is supported; "
                   "choose an encoder such as XLM-R or DeBERTa-v3",
                   type == BPE_MODEL         ? "BPE"
                   : type == WORD_MODEL      ? "word"
                   : type == CHARACTER_MODEL ? "character"
                                             : "unknown");
}

sl_status sl_sentencepiece_open(sl_sentencepiece_file *file, const sl_text *bytes,
                                sl_error *error) {
    const char *start = sl_text_string(bytes);
    if (sl_starts_with(start, "version https://git-lfs"))
        return sl_fail(error, "this is a Git LFS pointer, not the SentencePiece model; run "
                              "`git lfs pull` in its folder");
    sl_message_bytes whole = {start, start + bytes->length}, rest = whole;
    field type = {.number = UNIGRAM_MODEL}, map = {.bytes = {start, start}}, text;
    bool has_normalizer = false;
    for (field f; next_field(&rest, &f);) {
        bool is_whole = f.key == MODEL_PIECE        ? find_field(f.bytes, PIECE_TEXT, &text)
                        : f.key == MODEL_TRAINER    ? find_field(f.bytes, TRAINER_MODEL_TYPE, &type)
                        : f.key == MODEL_NORMALIZER ? find_field(f.bytes, NORMALIZER_MAP, &map)
                                                    : true;
        if (!is_whole)
            return refuse_damage("a record is damaged", f.bytes.at - start, error);
        has_normalizer |= f.key == MODEL_NORMALIZER;
    }
    if (rest.at != rest.end)
        return refuse_damage("it is cut short or damaged", rest.at - start, error);
    if (!has_normalizer) /* which follows the pieces in every model */
        return refuse_damage("it is cut short", bytes->length, error);
    *file = (sl_sentencepiece_file){.unread = whole, .character_map = map.bytes};
    return refuse_other_models(type.number, error);
}

bool sl_sentencepiece_next(sl_sentencepiece_file *file, sl_sentencepiece_entry *entry) {
    field piece;
    do {
        if (!next_field(&file->unread, &piece))
            return false;
    } while (piece.key != MODEL_PIECE);
    *entry = (sl_sentencepiece_entry){.text = {piece.bytes.at, piece.bytes.at}};
    for (field f; next_field(&piece.bytes, &f);) {
        uint32_t bits = (uint32_t)f.number;
        if (f.key == PIECE_TEXT)
            entry->text = f.bytes;
        else if (f.key == PIECE_SCORE)
            memcpy(&entry->score, &bits, sizeof bits);
        else if (f.key == PIECE_TYPE)
            entry->is_special = f.number == UNKNOWN_PIECE || f.number == CONTROL_PIECE;
    }
    return true;
}
