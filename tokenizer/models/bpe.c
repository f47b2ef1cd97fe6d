#include "tokenizer/models/bpe.h"

#include <stdlib.h>

#include "base/array.h"

enum { SHORT_CHUNK = 64 }; /* up to here, the work is done on the stack */

/* A chunk's pieces while they are being joined. A piece's place is that of its first byte. */
typedef struct {
    const sl_merges *merges;
    int64_t length;
    int32_t *ids; /* [length] */
    int32_t
        *other_end; /* [length]; a piece's first byte has its last, and its last has its first */
    /* [2 * length]. Leaf `length + place` is the rank of joining that piece to the next, above the
     * place. Node i is the lesser of 2i and 2i + 1, so node 1 is the leftmost of the best merges.
     */
    uint64_t *tree;
} chunk;

static uint64_t leaf(int32_t rank, int64_t place) {
    return (uint64_t)rank << 32 | (uint64_t)place;
}

static int32_t rank_at(const chunk *c, int64_t place) {
    int64_t next = c->other_end[place] + 1;
    return next < c->length ? sl_merges_rank(c->merges, c->ids[place], c->ids[next]) : SL_NO_MERGE;
}

static void settle(chunk *c, int64_t node) {
    uint64_t left = c->tree[2 * node], right = c->tree[2 * node + 1];
    c->tree[node] = left < right ? left : right;
}

static void set_rank(chunk *c, int64_t place, int32_t rank) {
    c->tree[c->length + place] = leaf(rank, place);
    for (int64_t node = (c->length + place) / 2; node > 0; node /= 2)
        settle(c, node);
}

static void join(chunk *c, int32_t place, int32_t rank) {
    int32_t next = c->other_end[place] + 1, last = c->other_end[next];
    c->ids[place] = c->merges->by_rank[rank].joined;
    c->other_end[place] = last;
    c->other_end[last] = place;
    set_rank(c, next, SL_NO_MERGE);
    set_rank(c, place, rank_at(c, place));
    if (place > 0)
        set_rank(c, c->other_end[place - 1], rank_at(c, c->other_end[place - 1]));
}

/* Leaves the pieces at the front of `ids`, and returns their number. */
static int64_t join_all(chunk *c, const char *bytes) {
    for (int64_t place = c->length - 1; place >= 0; place--) {
        c->ids[place] = c->merges->byte_ids[(uint8_t)bytes[place]];
        c->other_end[place] = (int32_t)place;
        c->tree[c->length + place] = leaf(rank_at(c, place), place);
    }
    for (int64_t node = c->length - 1; node > 0; node--)
        settle(c, node);
    while (c->tree[1] >> 32 != SL_NO_MERGE)
        join(c, (int32_t)(c->tree[1] & INT32_MAX), (int32_t)(c->tree[1] >> 32));
    int64_t count = 0;
    for (int64_t place = 0; place < c->length; place = c->other_end[place] + 1)
        c->ids[count++] = c->ids[place];
    return count;
}

static sl_status encode(const void *merges, const char *bytes, int64_t length, sl_pieces *pieces,
                        sl_error *error) {
    if (length <= 0 || length >= INT32_MAX)
        return length > 0 ? sl_out_of_memory(error) : SL_OK;
    SL_TRY(SL_RESERVE(pieces->ids, pieces->capacity, pieces->count + length, error));
    chunk c = {.merges = merges, .length = length, .ids = pieces->ids + pieces->count};
    int32_t other_end[SHORT_CHUNK];
    uint64_t tree[2 * SHORT_CHUNK];
    bool on_stack = length <= SHORT_CHUNK;
    c.other_end = on_stack ? other_end : sl_allocate(length, sizeof *other_end);
    c.tree = on_stack ? tree : sl_allocate(2 * length, sizeof *tree);
    sl_status status = c.other_end && c.tree ? SL_OK : sl_out_of_memory(error);
    if (status == SL_OK)
        pieces->count += join_all(&c, bytes);
    if (!on_stack) {
        free(c.other_end);
        free(c.tree);
    }
    return status;
}

sl_piece_model sl_bpe_model(const sl_merges *merges) {
    return (sl_piece_model){encode, merges};
}
