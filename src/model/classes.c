#include "model/classes.h"

#include "data/slice.h"
#include "kernels/layouts.h"

_Static_assert((int)SL_LABEL_CLASSES == (int)SL_SPAN_COLUMNS, "a label starts with its span");

/* The name at this place in model.entity_types; its bytes are NULL past the last. */
static sl_slice type_name(const sl_config *config, int64_t index) {
    sl_slice rest = sl_slice_of(config->model.entity_types.text);
    sl_slice name = sl_slice_until(&rest, ",");
    for (; index > 0; index--) {
        if (!sl_slice_skip(&rest, ","))
            return (sl_slice){0};
        name = sl_slice_until(&rest, ",");
    }
    return sl_slice_trim(name);
}

static int32_t type_index(const sl_config *config, sl_slice wanted) {
    sl_slice name;
    for (int32_t index = 0; (name = type_name(config, index)).bytes; index++)
        if (sl_slices_equal(name, wanted))
            return index;
    return SL_NOT_KNOWN;
}

static int64_t type_count(const sl_config *config) {
    int64_t count = 1;
    for (const char *c = config->model.entity_types.text; *c; c++)
        count += *c == ',';
    return count;
}

sl_status sl_classes_check(const sl_config *config, sl_error *error) {
    for (int64_t i = 0; sl_has_attributes(config) && i < type_count(config); i++) {
        sl_slice name = type_name(config, i);
        if (!name.length || name.length > SL_MOST_TYPE_BYTES || type_index(config, name) != i)
            return sl_fail(error,
                           "model.entity_types has \"%.*s\"; it takes distinct names of 1 to %d "
                           "bytes, parted by commas",
                           SL_QUOTE(name), SL_MOST_TYPE_BYTES);
    }
    return SL_OK;
}

bool sl_same_types(const sl_config *a, const sl_config *b) {
    bool same = type_count(a) == type_count(b);
    for (int64_t i = 0; same && i < type_count(a); i++)
        same = sl_slices_equal(type_name(a, i), type_name(b, i));
    return same;
}

sl_classes sl_classes_of(const sl_config *config, sl_class_group group) {
    const int64_t types = type_count(config);
    const sl_classes all[] = {{0, types}, {types, SL_NUMBERS}, {types + SL_NUMBERS, SL_FORMS}};
    return all[group];
}

int64_t sl_class_count(const sl_config *config) {
    return sl_has_attributes(config) ? type_count(config) + SL_NUMBERS + SL_FORMS : 0;
}

sl_status sl_classes_encode(int32_t *label, const sl_attributes *attributes,
                            const sl_config *config, sl_error *error) {
    int32_t *classes = label + SL_LABEL_CLASSES;
    classes[SL_TYPE_CLASSES] = type_index(config, sl_slice_of(attributes->type));
    classes[SL_NUMBER_CLASSES] = (int32_t)attributes->number;
    classes[SL_FORM_CLASSES] = (int32_t)attributes->form;
    label[SL_LABEL_HEAD] =
        attributes->head == SL_NOT_KNOWN ? SL_NOT_KNOWN : attributes->head - attributes->start;
    if (attributes->type[0] && classes[SL_TYPE_CLASSES] == SL_NOT_KNOWN)
        return sl_fail(
            error, "mention [%d, %d] has the type \"%s\"; add it to model.entity_types=%s",
            attributes->start, attributes->end, attributes->type, config->model.entity_types.text);
    return SL_OK;
}

static int32_t best_of(const float *scores, sl_classes among) {
    int32_t best = 0;
    for (int32_t i = 1; i < among.count; i++)
        best = scores[among.first + i] > scores[among.first + best] ? i : best;
    return best;
}

sl_attributes sl_classes_decode(int32_t start, int32_t end, const float *class_scores,
                                const float *head_scores, const sl_config *config) {
    sl_attributes found = {
        .start = start,
        .end = end,
        .head = start + best_of(head_scores, (sl_classes){0, end - start + 1}),
        .number = (int8_t)best_of(class_scores, sl_classes_of(config, SL_NUMBER_CLASSES)),
        .form = (int8_t)best_of(class_scores, sl_classes_of(config, SL_FORM_CLASSES))};
    sl_slice type =
        type_name(config, best_of(class_scores, sl_classes_of(config, SL_TYPE_CLASSES)));
    snprintf(found.type, sizeof found.type, "%.*s", (int)type.length, type.bytes);
    return found;
}
