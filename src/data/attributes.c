#include "data/attributes.h"

#include <stdbool.h>
#include <stdlib.h>

#include "base/array.h"

const char *const sl_number_names[SL_NUMBERS] = {"singular", "plural"};
const char *const sl_form_names[SL_FORMS] = {"name", "description", "pronoun", "possessive",
                                             "quantified"};

static int by_span(const void *first, const void *second) {
    const sl_attributes *a = first, *b = second;
    return a->start != b->start ? a->start - b->start : a->end - b->end;
}

sl_status sl_attribute_list_add(sl_attribute_list *list, sl_attributes item, sl_error *error) {
    SL_TRY(SL_RESERVE(list->items, list->capacity, list->count + 1, error));
    list->items[list->count++] = item;
    return SL_OK;
}

sl_status sl_attribute_list_sort(sl_attribute_list *list, sl_error *error) {
    if (list->count > 1)
        qsort(list->items, (size_t)list->count, sizeof *list->items, by_span);
    for (int64_t i = 1; i < list->count; i++)
        if (by_span(&list->items[i - 1], &list->items[i]) == 0)
            return sl_fail(error, "the span [%d, %d] is listed twice; keep one",
                           list->items[i].start, list->items[i].end);
    return SL_OK;
}

int64_t sl_attribute_list_from(const sl_attribute_list *list, int32_t start, int32_t end) {
    const sl_attributes wanted = {.start = start, .end = end};
    int64_t low = 0;
    for (int64_t high = list->count; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (by_span(&list->items[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const sl_attributes *sl_attribute_list_find(const sl_attribute_list *list, int32_t start,
                                            int32_t end) {
    int64_t at = sl_attribute_list_from(list, start, end);
    bool found = at < list->count && list->items[at].start == start && list->items[at].end == end;
    return found ? &list->items[at] : NULL;
}

void sl_attribute_list_free(sl_attribute_list *list) {
    free(list->items);
    *list = (sl_attribute_list){0};
}
