#include "tokenizer/formats/unigram_json.h"

#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "tokenizer/formats/json_writer.h"

enum { BASE64_BLOCK = 3 << 8 }; /* bytes that are encoded at a time */

bool sl_unigram_json_starts_with(const sl_tokenizer_json *file, const char *piece) {
    sl_json_cursor cursor = file->vocabulary;
    size_t length = strlen(piece);
    return strcmp(file->model_type, "Unigram") == 0 && sl_json_cursor_next(&cursor, "[]", 0) &&
           sl_json_cursor_next(&cursor, "[]", 0) && sl_json_cursor_peek(&cursor) == '"' &&
           sl_starts_with(cursor.at + 1, piece) && cursor.at[1 + length] == '"';
}

static sl_status read_character_map(sl_character_map *map, const char *digits, sl_error *error) {
    size_t count = strlen(digits);
    unsigned char *bytes = count < INT32_MAX ? sl_allocate((int64_t)count, 1) : NULL;
    if (!bytes)
        return sl_out_of_memory(error);
    int64_t length = EVP_DecodeBlock(bytes, (const unsigned char *)digits, (int)count);
    length -= sl_ends_with(digits, "=") + sl_ends_with(digits, "==");
    sl_status status = length < 0 ? sl_fail(error, "precompiled_charsmap is not Base64; copy the "
                                                   "file again from the encoder's own folder")
                                  : sl_character_map_load(map, (char *)bytes, length, error);
    free(bytes);
    return status;
}

static sl_status read_piece(sl_json_cursor *cursor, sl_unigram *unigram, sl_text *piece,
                            sl_error *error) {
    sl_text_clear(piece);
    cursor->failed = !sl_json_cursor_next(cursor, "[]", 0);
    sl_json_cursor_string(cursor, piece);
    cursor->failed = !sl_json_cursor_next(cursor, "[]", 1);
    double score = sl_json_cursor_number(cursor);
    if (sl_json_cursor_next(cursor, "[]", 2))
        cursor->failed = true;
    if (piece->failed)
        return sl_out_of_memory(error);
    return cursor->failed
               ? SL_OK
               : sl_unigram_add(unigram, piece->data, piece->length, score, false, error);
}

static sl_status read_pieces(sl_json_cursor *cursor, sl_unigram *unigram, sl_error *error) {
    sl_text piece = {0};
    sl_status status = SL_OK;
    for (int64_t i = 0; status == SL_OK && sl_json_cursor_next(cursor, "[]", i); i++)
        status = read_piece(cursor, unigram, &piece, error);
    sl_text_free(&piece);
    SL_TRY(status);
    return sl_json_cursor_status(cursor, "[[\"PIECE\", SCORE], ...]", error);
}

static void mark_special_tokens(const json_t *added, sl_unigram *unigram) {
    for (size_t i = 0; i < json_array_size(added); i++) {
        const char *piece = sl_json_string_or(json_array_get(added, i), "content", "");
        int32_t id = sl_vocabulary_find(unigram->vocabulary, piece, (int64_t)strlen(piece));
        if (id >= 0)
            unigram->is_special[id] = true;
    }
}

sl_status sl_unigram_json_read(sl_tokenizer_json *file, const char *model_file, sl_unigram *unigram,
                               sl_character_map *map, sl_unigram_steps *steps, sl_error *error) {
    const char *rules;
    SL_TRY(sl_unigram_steps_read(file->outline, model_file, steps, &rules, error));
    if (*rules)
        SL_TRY(read_character_map(map, rules, error));
    SL_TRY(read_pieces(&file->vocabulary, unigram, error));
    SL_TRY(sl_unigram_index(unigram, error));
    mark_special_tokens(json_object_get(file->outline, "added_tokens"), unigram);
    return SL_OK;
}

static void add_base64(sl_text *text, const sl_text *bytes) {
    unsigned char digits[BASE64_BLOCK / 3 * 4 + 1];
    for (int64_t at = 0; at < bytes->length; at += BASE64_BLOCK) {
        int count = (int)sl_min(BASE64_BLOCK, bytes->length - at);
        count = EVP_EncodeBlock(digits, (const unsigned char *)bytes->data + at, count);
        sl_text_append(text, (char *)digits, count);
    }
}

static void add_normalizer(sl_text *text, const sl_sentencepiece_normalization *normalization) {
    const char *comma = normalization->lowercase ? "," : "";
    sl_text_printf(text, "\"normalizer\":{\"type\":\"Sequence\",\"normalizers\":[%s",
                   normalization->lowercase ? "{\"type\":\"Lowercase\"}" : "");
    if (normalization->map.bytes.length > 0) {
        sl_text_printf(text, "%s{\"type\":\"Precompiled\",\"precompiled_charsmap\":\"", comma);
        add_base64(text, &normalization->map.bytes);
        sl_text_add(text, "\"}");
        comma = ",";
    }
    if (normalization->nfc)
        sl_text_printf(
            text,
            "%s{\"type\":\"Replace\",\"content\":\" \","
            "\"pattern\":{\"Regex\":\"\\\\s{2,}|[\\\\n\\\\r\\\\t]\"}},{\"type\":\"NFC\"},"
            "{\"type\":\"Strip\",\"strip_left\":false,\"strip_right\":true}",
            comma);
    else if (normalization->trim_spaces)
        sl_text_printf(text,
                       "%s{\"type\":\"Strip\",\"strip_left\":false,\"strip_right\":true},"
                       "{\"type\":\"Replace\",\"pattern\":{\"Regex\":\" {2,}\"},\"content\":\" \"}",
                       comma);
    sl_text_add(text, "]},\n");
}

static void add_splitter(sl_text *text, const sl_metaspace *splitting) {
    const char *metaspace =
        "{\"type\":\"Metaspace\",\"replacement\":\"\u2581\",\"prepend_scheme\":\"always\"}";
    sl_text_printf(
        text,
        "\"pre_tokenizer\":{\"type\":\"Sequence\",\"pretokenizers\":[%s%s%s]},\n\"decoder\":%s,\n",
        splitting->drop_white_space ? "{\"type\":\"WhitespaceSplit\"}," : "",
        splitting->isolate_punctuation ? "{\"type\":\"Punctuation\",\"behavior\":\"Isolated\"},"
                                       : "",
        metaspace, metaspace);
}

static void add_special_tokens(sl_text *text, const sl_unigram *unigram, int32_t first_id,
                               int32_t last_id) {
    int32_t *ids = sl_allocate(unigram->vocabulary->size + 2, sizeof *ids);
    if (!ids) {
        text->failed = true;
        return;
    }
    int64_t count = 0;
    ids[count++] = first_id;
    ids[count++] = last_id;
    for (int32_t id = 0; id < unigram->vocabulary->size; id++)
        if (unigram->is_special[id] && id != first_id && id != last_id)
            ids[count++] = id;
    sl_json_add_special_tokens(text, unigram->vocabulary, ids, count);
    free(ids);
}

sl_status sl_unigram_json_write(const char *folder, const sl_unigram *unigram,
                                const sl_sentencepiece_normalization *normalization,
                                const sl_metaspace *splitting, int32_t first_id, int32_t last_id,
                                sl_error *error) {
    sl_text text = {0};
    sl_text_add(&text, "{\"version\":\"1.0\",\n");
    add_normalizer(&text, normalization);
    add_splitter(&text, splitting);
    add_special_tokens(&text, unigram, first_id, last_id);
    sl_text_printf(&text, "\"model\":{\"type\":\"Unigram\",\"unk_id\":%d,\n\"vocab\":[",
                   unigram->unknown_id);
    for (int32_t id = 0; id < unigram->vocabulary->size; id++) {
        sl_json_add_piece(&text, id > 0 ? ",[\"" : "[\"", unigram->vocabulary, id, "\",");
        sl_text_printf(&text, "%.17g]", unigram->scores[id]);
    }
    sl_text_add(&text, "]}}\n");
    return sl_json_write_tokenizer(&text, folder, error);
}
