#include "tokenizer/models/vocabulary.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/array.h"
#include "base/files.h"
#include "tokenizer/characters/utf8.h"

enum { MOST_BYTES = 1 << 28 };

/* FNV-1a. Fingerprints are stored, so this must not change. */
static uint64_t hash_bytes(const char *bytes, int64_t length) {
    uint64_t hash = 0xcbf29ce484222325u;
    for (int64_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)bytes[i]) * 0x100000001b3u;
    return hash;
}

const char *sl_vocabulary_piece(const sl_vocabulary *vocabulary, int32_t id) {
    return vocabulary->lines.data + vocabulary->offsets[id];
}

static int32_t length_of(const sl_vocabulary *vocabulary, int32_t id) {
    return vocabulary->offsets[id + 1] - vocabulary->offsets[id] - 1;
}

/* The slot that holds the piece, or the empty one where it would go. */
static uint32_t find_slot(const sl_vocabulary *vocabulary, const char *piece, int64_t length) {
    uint64_t hash = hash_bytes(piece, length);
    for (uint32_t slot = (uint32_t)(hash ^ (hash >> 32));; slot++) {
        slot &= vocabulary->slot_mask;
        int32_t id = vocabulary->slots[slot];
        if (id < 0 || (length_of(vocabulary, id) == length &&
                       memcmp(sl_vocabulary_piece(vocabulary, id), piece, (size_t)length) == 0))
            return slot;
    }
}

int32_t sl_vocabulary_find(const sl_vocabulary *vocabulary, const char *piece, int64_t length) {
    return vocabulary->slots[find_slot(vocabulary, piece, length)];
}

void sl_vocabulary_add(sl_vocabulary *vocabulary, const char *piece, int64_t length) {
    sl_text_append(&vocabulary->lines, piece, length);
    sl_text_add(&vocabulary->lines, "\n");
    vocabulary->size++;
}

sl_status sl_vocabulary_index(sl_vocabulary *vocabulary, sl_error *error) {
    if (vocabulary->lines.failed)
        return sl_out_of_memory(error);
    if (vocabulary->lines.length > MOST_BYTES)
        return sl_fail(error, "the vocabulary is over %s", sl_label_bytes(MOST_BYTES).text);
    int64_t slot_count = 16;
    while (slot_count < 3 * (int64_t)vocabulary->size)
        slot_count *= 2;
    vocabulary->slot_mask = (uint32_t)(slot_count - 1);
    vocabulary->slots = sl_allocate(slot_count, sizeof(int32_t));
    vocabulary->offsets = sl_allocate(vocabulary->size + 1, sizeof(int32_t));
    if (!vocabulary->slots || !vocabulary->offsets)
        return sl_out_of_memory(error);
    memset(vocabulary->slots, -1, (size_t)slot_count * sizeof(int32_t));
    for (int32_t id = 0; id < vocabulary->size; id++) {
        const char *piece = sl_vocabulary_piece(vocabulary, id);
        int32_t length = 0;
        while (piece[length] != '\n')
            length++;
        vocabulary->offsets[id + 1] = vocabulary->offsets[id] + length + 1;
        vocabulary->slots[find_slot(vocabulary, piece, length)] = id;
        vocabulary->longest = (int32_t)sl_max(vocabulary->longest, length);
    }
    return SL_OK;
}

static sl_status add_lines(sl_vocabulary *vocabulary, const char *path, const sl_text *file,
                           sl_error *error) {
    if (file->length > MOST_BYTES)
        return sl_fail(error, "%s: over %s, which is too large for a vocabulary", path,
                       sl_label_bytes(MOST_BYTES).text);
    const char *bytes = sl_text_string(file);
    int64_t start = sl_starts_with(bytes, "\xef\xbb\xbf") ? 3 : 0;
    while (start < file->length) {
        const char *feed = memchr(bytes + start, '\n', (size_t)(file->length - start));
        int64_t end = feed ? feed - bytes : file->length;
        int64_t length = end - start - (end > start && bytes[end - 1] == '\r');
        if (!sl_utf8_is_valid(bytes + start, length))
            return sl_fail(error, "%s:%d: not UTF-8; save the file as UTF-8", path,
                           vocabulary->size + 1);
        sl_vocabulary_add(vocabulary, bytes + start, length);
        start = end + 1;
    }
    return SL_OK;
}

sl_status sl_vocabulary_read(sl_vocabulary *vocabulary, const char *path, sl_error *error) {
    sl_text file = {0};
    sl_status status = sl_read_file(path, &file, error);
    if (status == SL_OK)
        status = add_lines(vocabulary, path, &file, error);
    sl_text_free(&file);
    return status == SL_OK ? sl_vocabulary_index(vocabulary, error) : status;
}

/* A JSON object's members, in the file's order. */
typedef struct {
    sl_text pieces; /* each ends in NUL */
    int32_t *ids;
    int64_t count, capacity;
} listing;

static sl_status read_listing(listing *list, sl_json_cursor *cursor, sl_error *error) {
    for (; sl_json_cursor_next(cursor, "{}", list->count); list->count++) {
        SL_TRY(SL_RESERVE(list->ids, list->capacity, list->count + 1, error));
        sl_json_cursor_key(cursor, &list->pieces);
        sl_text_append(&list->pieces, "", 1);
        list->ids[list->count] = sl_json_cursor_id(cursor);
    }
    if (list->pieces.failed)
        return sl_out_of_memory(error);
    return sl_json_cursor_status(cursor, "{\"PIECE\": ID, ...}", error);
}

static sl_status order_by_id(const listing *list, const char **pieces, sl_error *error) {
    const char *piece = sl_text_string(&list->pieces);
    for (int64_t i = 0; i < list->count; i++, piece += strlen(piece) + 1) {
        int32_t id = list->ids[i];
        if (id < 0 || id >= list->count || pieces[id])
            return sl_fail(error, "piece \"%s\" needs an id of its own from 0 to %lld", piece,
                           (long long)list->count - 1);
        if (strpbrk(piece, "\r\n"))
            return sl_fail(error, "piece %d has a line end, which the tokenizer cannot produce",
                           id);
        pieces[id] = piece;
    }
    return SL_OK;
}

static sl_status add_listing(sl_vocabulary *vocabulary, const listing *list, sl_error *error) {
    const char **pieces = sl_allocate(list->count, sizeof *pieces);
    if (!pieces)
        return sl_out_of_memory(error);
    sl_status status = order_by_id(list, pieces, error);
    for (int64_t id = 0; status == SL_OK && id < list->count; id++)
        sl_vocabulary_add(vocabulary, pieces[id], (int64_t)strlen(pieces[id]));
    free(pieces);
    return status;
}

static sl_status refuse_repeats(const sl_vocabulary *vocabulary, sl_error *error) {
    for (int32_t id = 0; id < vocabulary->size; id++) {
        const char *piece = sl_vocabulary_piece(vocabulary, id);
        int32_t length = length_of(vocabulary, id);
        if (sl_vocabulary_find(vocabulary, piece, length) != id)
            return sl_fail(error, "piece \"%.*s\" is listed twice", length, piece);
    }
    return SL_OK;
}

sl_status sl_vocabulary_from_json(sl_vocabulary *vocabulary, sl_json_cursor *cursor,
                                  sl_error *error) {
    listing list = {0};
    sl_status status = read_listing(&list, cursor, error);
    if (status == SL_OK)
        status = add_listing(vocabulary, &list, error);
    sl_text_free(&list.pieces);
    free(list.ids);
    SL_TRY(status);
    SL_TRY(sl_vocabulary_index(vocabulary, error));
    return refuse_repeats(vocabulary, error);
}

void sl_vocabulary_free(sl_vocabulary *vocabulary) {
    sl_text_free(&vocabulary->lines);
    free(vocabulary->offsets);
    free(vocabulary->slots);
    *vocabulary = (sl_vocabulary){0};
}

bool sl_vocabulary_is_cased(const sl_vocabulary *vocabulary) {
    for (int32_t id = 0; id < vocabulary->size; id++) {
        const uint8_t *piece = (const uint8_t *)sl_vocabulary_piece(vocabulary, id);
        if (piece[0] == '[' || piece[0] == '<')
            continue;
        for (int64_t at = 0, length = length_of(vocabulary, id); at < length;) {
            int32_t code;
            at += utf8proc_iterate(piece + at, length - at, &code);
            if (utf8proc_tolower(code) != code)
                return true;
        }
    }
    return false;
}

uint64_t sl_vocabulary_fingerprint(const sl_vocabulary *vocabulary) {
    return hash_bytes(vocabulary->lines.data, vocabulary->lines.length);
}
