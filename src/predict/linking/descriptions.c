#include "predict/linking/descriptions.h"

#include <stdlib.h>

#include "base/array.h"

enum { MOST_WORDS = 4, NEAR_WORDS = 300 };

/* Of the uses that are near the one before, so many must be linked to it. */
static const double least_share = 0.7;

typedef struct {
    uint64_t words;
    int32_t span;
} use;

static int by_words(const void *first, const void *second) {
    const use *a = first, *b = second;
    return a->words != b->words ? (a->words < b->words ? -1 : 1) : a->span - b->span;
}

/* "The door" is another in each room, so only people count. */
static bool is_description(const sl_linked_spans *spans, sl_set *sets, int32_t span) {
    sl_mention mention = spans->mentions[span];
    const sl_attributes *attributes = sl_attributes_of(spans, span);
    return spans->evidence[span].name < 0 && mention.end > mention.start &&
           mention.end - mention.start < MOST_WORDS &&
           sl_word_is(spans->document, mention.start, " the ") &&
           (spans->evidence[span].is_found || sets[sl_set_root(sets, span)].size > 1) &&
           attributes && sl_is_person(attributes->type);
}

static bool is_near(const sl_linked_spans *spans, const use *later) {
    return spans->mentions[later->span].start - spans->mentions[later[-1].span].start < NEAR_WORDS;
}

/* Whether the uses, which have the same words, keep to one entity. */
static bool is_constant(const sl_linked_spans *spans, sl_set *sets, const use *uses,
                        int64_t count) {
    int64_t near = 0, linked = 0, of_others = 0, with_name = 0;
    int32_t named = -1;
    for (int64_t i = 0; i < count; i++) {
        int32_t root = sl_set_root(sets, uses[i].span);
        if (sets[root].is_named) {
            of_others += named >= 0 && named != root;
            with_name++;
            named = root;
        }
        if (i && is_near(spans, uses + i)) {
            near++;
            linked += root == sl_set_root(sets, uses[i - 1].span);
        }
    }
    return of_others == 0 && (with_name == 0 || 2 * with_name >= count) && linked > 0 &&
           (double)linked >= least_share * (double)near;
}

sl_status sl_join_descriptions(const sl_linked_spans *spans, sl_set *sets, sl_error *error) {
    use *uses = sl_allocate(spans->count, sizeof *uses);
    if (!uses)
        return sl_out_of_memory(error);
    int64_t count = 0;
    for (int32_t span = 0; span < spans->count; span++) {
        sl_mention mention = spans->mentions[span];
        if (is_description(spans, sets, span))
            uses[count++] = (use){sl_hash_words(spans->document, mention.start, mention.end), span};
    }
    qsort(uses, (size_t)count, sizeof *uses, by_words);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && uses[end].words == uses[first].words)
            end++;
        bool joins = is_constant(spans, sets, uses + first, end - first);
        for (int64_t i = first + 1; joins && i < end; i++)
            if (!is_near(spans, uses + i))
                sl_sets_link(sets, uses[i].span, uses[i - 1].span);
    }
    free(uses);
    return SL_OK;
}
