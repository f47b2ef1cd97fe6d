#include "predict/linking/sets.h"

#include "base/array.h"

sl_gender sl_span_gender(const sl_linked_spans *spans, int32_t span) {
    sl_mention mention = spans->mentions[span];
    const sl_attributes *attributes = sl_attributes_of(spans, span);
    if (attributes && !sl_is_person(attributes->type))
        return SL_NO_GENDER; /* a ship's "she" */
    if (mention.start == mention.end)
        return sl_gender_of(spans->document, mention.start);
    /* The head of "his own" or "her and Tom" says nothing. */
    bool has_noun = attributes && attributes->number == SL_SINGULAR &&
                    attributes->form == SL_FORM_DESCRIPTION && attributes->head > mention.start;
    return has_noun ? sl_gender_of(spans->document, attributes->head) : SL_NO_GENDER;
}

sl_set *sl_sets_create(const sl_linked_spans *spans) {
    static const char genderless[] =
        " we us our ours ourselves they them their theirs themselves it its itself ";
    sl_set *sets = sl_allocate(spans->count, sizeof *sets);
    for (int32_t span = 0; sets && span < spans->count; span++) {
        const sl_evidence *evidence = &spans->evidence[span];
        bool is_named = evidence->name >= 0;
        sets[span] = (sl_set){.parent = span,
                              .size = 1,
                              .speaker = evidence->claimant,
                              .gender = is_named ? SL_NO_GENDER : sl_span_gender(spans, span),
                              .is_named = is_named,
                              .has_no_gender = sl_span_is(spans, span, genderless)};
    }
    return sets;
}

int32_t sl_set_root(sl_set *sets, int32_t span) {
    while (sets[span].parent != span)
        span = sets[span].parent = sets[sets[span].parent].parent;
    return span;
}

static bool could_be_one(const sl_set *a, const sl_set *b) {
    return (!a->gender || !b->gender || a->gender == b->gender) &&
           !(a->gender && b->has_no_gender) && !(b->gender && a->has_no_gender) &&
           (a->speaker < 0 || b->speaker < 0 || a->speaker == b->speaker);
}

bool sl_sets_join(sl_set *sets, int32_t a, int32_t b) {
    a = sl_set_root(sets, a);
    b = sl_set_root(sets, b);
    sl_set *first = &sets[sl_min(a, b)], *second = &sets[sl_max(a, b)];
    if (a == b || !could_be_one(first, second))
        return a == b;
    second->parent = first->parent;
    first->size += second->size;
    first->speaker = (int32_t)sl_max(first->speaker, second->speaker);
    first->gender = first->gender ? first->gender : second->gender;
    first->is_named |= second->is_named;
    first->has_no_gender |= second->has_no_gender;
    return true;
}

bool sl_sets_link(sl_set *sets, int32_t a, int32_t b) {
    a = sl_set_root(sets, a);
    b = sl_set_root(sets, b);
    return (a == b || !sets[a].is_named || !sets[b].is_named) && sl_sets_join(sets, a, b);
}
