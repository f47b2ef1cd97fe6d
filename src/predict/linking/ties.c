#include "predict/linking/ties.h"

#include <stdlib.h>

#include "base/array.h"

sl_status sl_ties_add(sl_ties *ties, int32_t from, int32_t to, float weight, sl_error *error) {
    SL_TRY(SL_RESERVE(ties->items, ties->capacity, ties->count + 1, error));
    ties->items[ties->count++] = (sl_tie){from, to, weight};
    return SL_OK;
}

static int by_pair(const void *first, const void *second) {
    const sl_tie *a = first, *b = second;
    return a->from != b->from ? a->from - b->from : a->to - b->to;
}

static int by_weight(const void *first, const void *second) {
    const sl_tie *a = first, *b = second;
    return a->weight != b->weight ? (a->weight < b->weight ? 1 : -1) : by_pair(a, b);
}

void sl_ties_sum(sl_ties *ties) {
    if (ties->count == 0)
        return;
    qsort(ties->items, (size_t)ties->count, sizeof(sl_tie), by_pair);
    sl_tie *last = ties->items;
    for (const sl_tie *tie = last + 1; tie < ties->items + ties->count; tie++) {
        if (by_pair(tie, last) == 0)
            last->weight += tie->weight;
        else
            *++last = *tie;
    }
    ties->count = last - ties->items + 1;
}

sl_tie sl_ties_find(const sl_ties *ties, int32_t from, int32_t to) {
    sl_tie none = {.from = from, .to = to};
    const sl_tie *found =
        ties->count ? bsearch(&none, ties->items, (size_t)ties->count, sizeof none, by_pair) : NULL;
    return found ? *found : none;
}

void sl_ties_rank(sl_ties *ties) {
    if (ties->count > 0)
        qsort(ties->items, (size_t)ties->count, sizeof(sl_tie), by_weight);
}
