#include "tokenizer/models/unigram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "tokenizer/characters/utf8.h"

enum {
    UNKNOWN_PENALTY = 10, /* an unknown character scores this much below the rarest piece */
    WINDOW = SL_UNIGRAM_LONGEST_PIECE + 1,
};

sl_status sl_unigram_add(sl_unigram *unigram, const char *piece, int64_t length, double score,
                         bool is_special, sl_error *error) {
    int32_t id = unigram->vocabulary->size;
    const char *fault = length == 0                           ? "is empty"
                        : length > SL_UNIGRAM_LONGEST_PIECE   ? "is over 255 bytes long"
                        : !sl_utf8_is_valid(piece, length)    ? "is not UTF-8"
                        : memchr(piece, '\n', (size_t)length) ? "has a line end"
                        : memchr(piece, 0, (size_t)length)    ? "has a NUL"
                        : !isfinite(score)                    ? "has no finite score"
                                                              : NULL;
    if (fault)
        return sl_fail(error, "piece %d %s; copy the file again, or choose another encoder", id,
                       fault);
    SL_TRY(SL_RESERVE(unigram->scores, unigram->score_capacity, id + 1, error));
    SL_TRY(SL_RESERVE(unigram->is_special, unigram->special_capacity, id + 1, error));
    unigram->scores[id] = score;
    unigram->is_special[id] = is_special;
    if (id == 0 || score < unigram->least_score)
        unigram->least_score = score;
    sl_vocabulary_add(unigram->vocabulary, piece, length);
    return SL_OK;
}

static uint32_t extend_hash(uint32_t hash, char byte) {
    return (hash + (uint8_t)byte + 1) * 0x9e3779b1u;
}

/* The hash's high bits choose the word, and its low bits the bit in it. */
static uint32_t *prefix_word(const sl_unigram *unigram, uint32_t hash) {
    return unigram->prefixes + ((uint64_t)hash * (uint32_t)unigram->vocabulary->size >> 32);
}

sl_status sl_unigram_index(sl_unigram *unigram, sl_error *error) {
    SL_TRY(sl_vocabulary_index(unigram->vocabulary, error));
    unigram->prefixes = sl_allocate(unigram->vocabulary->size + 1, sizeof *unigram->prefixes);
    if (!unigram->prefixes)
        return sl_out_of_memory(error);
    for (int32_t id = 0; id < unigram->vocabulary->size; id++) {
        uint32_t hash = 0;
        for (const char *at = sl_vocabulary_piece(unigram->vocabulary, id); *at != '\n'; at++) {
            hash = extend_hash(hash, *at);
            if (!sl_utf8_continues(at[1]))
                *prefix_word(unigram, hash) |= 1u << hash % 32;
        }
    }
    return SL_OK;
}

void sl_unigram_free(sl_unigram *unigram) {
    free(unigram->prefixes);
    free(unigram->scores);
    free(unigram->is_special);
    *unigram = (sl_unigram){0};
}

static int32_t find(const sl_unigram *unigram, const char *piece, int64_t length) {
    int32_t id = sl_vocabulary_find(unigram->vocabulary, piece, length);
    return id >= 0 && unigram->is_special[id] ? -1 : id;
}

/* Viterbi's algorithm. `last_length[end]` starts as 0, and becomes the length of the last piece on
 * the best path to `end`. Sums are in double and the longer last piece wins a tie, as in Hugging
 * Face's library. */
static void find_best_paths(const sl_unigram *unigram, const char *chunk, int64_t length,
                            uint8_t *last_length) {
    double best[WINDOW] = {0}; /* the paths' sums, by `end % WINDOW` */
    double unknown_score = unigram->least_score - UNKNOWN_PENALTY;
    for (int64_t start = 0, second; start < length; start = second) {
        second = sl_utf8_next(chunk, length, start);
        int64_t limit = sl_min(length, sl_max(second, start + unigram->vocabulary->longest));
        uint32_t hash = 0;
        for (int64_t end = start + 1; end <= limit; end++) {
            hash = extend_hash(hash, chunk[end - 1]);
            if (end < length && sl_utf8_continues(chunk[end]))
                continue;
            if (end > second && !(*prefix_word(unigram, hash) >> hash % 32 & 1))
                break;
            int32_t id = find(unigram, chunk + start, end - start);
            if (id < 0 && end > second)
                continue;
            double sum = best[start % WINDOW] + (id < 0 ? unknown_score : unigram->scores[id]);
            if (last_length[end] == 0 || sum > best[end % WINDOW]) {
                best[end % WINDOW] = sum;
                last_length[end] = (uint8_t)(end - start);
            }
        }
    }
}

static void reverse(int32_t *ids, int64_t first, int64_t end) {
    for (int64_t last = end - 1; first < last; first++, last--) {
        int32_t id = ids[first];
        ids[first] = ids[last];
        ids[last] = id;
    }
}

static sl_status append_best_path(const sl_unigram *unigram, const char *chunk, int64_t length,
                                  const uint8_t *last_length, sl_pieces *pieces, sl_error *error) {
    int64_t first = pieces->count;
    bool before_unknown = false;
    for (int64_t end = length; end > 0; end -= last_length[end]) {
        int32_t id = find(unigram, chunk + end - last_length[end], last_length[end]);
        if (id >= 0 || !before_unknown) {
            SL_TRY(SL_RESERVE(pieces->ids, pieces->capacity, pieces->count + 1, error));
            pieces->ids[pieces->count++] = id < 0 ? unigram->unknown_id : id;
        }
        before_unknown = id < 0;
    }
    reverse(pieces->ids, first, pieces->count);
    return SL_OK;
}

static sl_status encode(const void *state, const char *chunk, int64_t length, sl_pieces *pieces,
                        sl_error *error) {
    uint8_t on_stack[64] = {0};
    uint8_t *last_length = length < SL_COUNT(on_stack) ? on_stack : sl_allocate(length + 1, 1);
    if (!last_length)
        return sl_out_of_memory(error);
    find_best_paths(state, chunk, length, last_length);
    sl_status status = append_best_path(state, chunk, length, last_length, pieces, error);
    if (last_length != on_stack)
        free(last_length);
    return status;
}

sl_piece_model sl_unigram_model(const sl_unigram *unigram) {
    return (sl_piece_model){encode, unigram};
}
