#include "tokenizer/models/merges.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/array.h"
#include "base/files.h"
#include "base/random.h"

enum { MOST_MERGES = 1 << 24 };

static uint64_t pair_key(int32_t left, int32_t right) {
    return (uint64_t)(uint32_t)left << 32 | (uint32_t)right;
}

/* The slot that holds the pair, or the empty one where it would go. */
static uint32_t find_slot(const sl_merges *merges, int32_t left, int32_t right) {
    sl_random mixer = {pair_key(left, right)};
    for (uint32_t slot = (uint32_t)sl_random_next(&mixer);; slot++) {
        slot &= merges->slot_mask;
        int32_t rank = merges->slots[slot];
        if (rank == SL_NO_MERGE ||
            (merges->by_rank[rank].left == left && merges->by_rank[rank].right == right))
            return slot;
    }
}

int32_t sl_merges_rank(const sl_merges *merges, int32_t left, int32_t right) {
    return merges->slots[find_slot(merges, left, right)];
}

static sl_status index_merges(sl_merges *merges, sl_error *error) {
    int64_t slot_count = 16;
    while (slot_count < 2 * merges->count)
        slot_count *= 2;
    merges->slot_mask = (uint32_t)(slot_count - 1);
    merges->slots = sl_allocate(slot_count, sizeof *merges->slots);
    if (!merges->slots)
        return sl_out_of_memory(error);
    for (int64_t slot = 0; slot < slot_count; slot++)
        merges->slots[slot] = SL_NO_MERGE;
    for (int32_t rank = 0; rank < merges->count; rank++) {
        sl_merge merge = merges->by_rank[rank];
        merges->slots[find_slot(merges, merge.left, merge.right)] = rank;
    }
    return SL_OK;
}

/* The files spell a byte as its Latin-1 character if that is visible, and the others, in order, as
 * the characters from U+0100. */
static sl_status find_bytes(sl_merges *merges, const sl_vocabulary *vocabulary, sl_error *error) {
    for (int32_t byte = 0, stand_in = 0x100; byte < 256; byte++) {
        bool visible = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
        uint8_t piece[4];
        int64_t length = utf8proc_encode_char(visible ? byte : stand_in++, piece);
        merges->byte_ids[byte] = sl_vocabulary_find(vocabulary, (char *)piece, length);
        if (merges->byte_ids[byte] < 0 && byte != 0xc0 && byte != 0xc1 && byte < 0xf5)
            return sl_fail(error,
                           "the vocabulary has no piece for byte 0x%02X, so this BPE is not "
                           "byte-level; choose an encoder with RoBERTa's BPE or BERT's WordPiece",
                           byte);
    }
    return SL_OK;
}

static sl_status find_piece(const sl_vocabulary *vocabulary, const char *piece, int64_t length,
                            int32_t *id, sl_error *error) {
    *id = sl_vocabulary_find(vocabulary, piece, length);
    if (*id >= 0)
        return SL_OK;
    return sl_fail(error, "the vocabulary lacks \"%.*s\"; take both from the same encoder",
                   (int)sl_min(length, 100), piece);
}

/* Takes "LEFT RIGHT", and overwrites it. */
static sl_status add_merge(sl_merges *merges, const sl_vocabulary *vocabulary, char *pair,
                           int64_t length, sl_error *error) {
    if (length == 0 || (length >= 8 && memcmp(pair, "#version", 8) == 0))
        return SL_OK;
    char *space = memchr(pair, ' ', (size_t)length);
    if (!space || space != memrchr(pair, ' ', (size_t)length))
        return sl_fail(error, "expected two pieces, with one space between them");
    if (merges->count == MOST_MERGES)
        return sl_fail(error, "over %s merges", sl_label_count(MOST_MERGES).text);
    int64_t left = space - pair, right = length - left - 1;
    sl_merge merge;
    SL_TRY(find_piece(vocabulary, pair, left, &merge.left, error));
    SL_TRY(find_piece(vocabulary, space + 1, right, &merge.right, error));
    memmove(space, space + 1, (size_t)right);
    SL_TRY(find_piece(vocabulary, pair, left + right, &merge.joined, error));
    SL_TRY(SL_RESERVE(merges->by_rank, merges->capacity, merges->count + 1, error));
    merges->by_rank[merges->count++] = merge;
    return SL_OK;
}

static sl_status add_lines(sl_merges *merges, const sl_vocabulary *vocabulary, const char *path,
                           sl_text *file, sl_error *error) {
    int64_t start = sl_starts_with(sl_text_string(file), "\xef\xbb\xbf") ? 3 : 0;
    for (long long line = 1; start < file->length; line++) {
        const char *feed = memchr(file->data + start, '\n', (size_t)(file->length - start));
        int64_t end = feed ? feed - file->data : file->length;
        int64_t length = end - start - (end > start && file->data[end - 1] == '\r');
        if (add_merge(merges, vocabulary, file->data + start, length, error) != SL_OK) {
            sl_error_prefix(error, "%s:%lld", path, line);
            return SL_ERROR;
        }
        start = end + 1;
    }
    return SL_OK;
}

sl_status sl_merges_read(sl_merges *merges, const sl_vocabulary *vocabulary, const char *path,
                         sl_error *error) {
    if (find_bytes(merges, vocabulary, error) != SL_OK) {
        sl_error_prefix(error, "%s", sl_path_parent(path).text);
        return SL_ERROR;
    }
    sl_text file = {0};
    sl_status status = sl_read_file(path, &file, error);
    if (status == SL_OK)
        status = add_lines(merges, vocabulary, path, &file, error);
    sl_text_free(&file);
    return status == SL_OK ? index_merges(merges, error) : status;
}

static sl_status read_pair(sl_json_cursor *cursor, sl_text *pair, sl_error *error) {
    sl_text_clear(pair);
    if (sl_json_cursor_peek(cursor) != '[')
        sl_json_cursor_string(cursor, pair);
    else
        for (int64_t i = 0; sl_json_cursor_next(cursor, "[]", i); i++) {
            sl_text_add(pair, i > 0 ? " " : "");
            sl_json_cursor_string(cursor, pair);
        }
    return pair->failed ? sl_out_of_memory(error) : SL_OK;
}

sl_status sl_merges_from_json(sl_merges *merges, const sl_vocabulary *vocabulary,
                              sl_json_cursor *cursor, sl_error *error) {
    sl_text pair = {0};
    sl_status status = find_bytes(merges, vocabulary, error);
    for (int64_t i = 0; status == SL_OK && sl_json_cursor_next(cursor, "[]", i); i++) {
        status = read_pair(cursor, &pair, error);
        if (status == SL_OK && !cursor->failed)
            status = add_merge(merges, vocabulary, pair.data, pair.length, error);
        if (status != SL_OK)
            sl_error_prefix(error, "merge %s", sl_label_count(i + 1).text);
    }
    sl_text_free(&pair);
    SL_TRY(status);
    SL_TRY(sl_json_cursor_status(cursor, "[\"LEFT RIGHT\", ...]", error));
    return index_merges(merges, error);
}

void sl_merges_free(sl_merges *merges) {
    free(merges->by_rank);
    free(merges->slots);
    *merges = (sl_merges){0};
}

/* Fingerprints are stored, so this must not change. */
uint64_t sl_merges_fingerprint(const sl_merges *merges, uint64_t of_vocabulary) {
    uint64_t hash = of_vocabulary;
    for (int64_t rank = 0; rank < merges->count; rank++)
        hash =
            sl_seed_with(hash, pair_key(merges->by_rank[rank].left, merges->by_rank[rank].right));
    return hash;
}
