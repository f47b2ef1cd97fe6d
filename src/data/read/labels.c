#include "data/read/labels.h"

#include "base/array.h"
#include "data/read/values.h"

static json_t *member(const json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static sl_status read_choice(const json_t *item, const char *key, const char *const *names,
                             int count, int8_t *choice, sl_error *error) {
    const json_t *value = member(item, key);
    *choice = SL_NOT_KNOWN;
    for (int i = 0; i < count && json_is_string(value); i++)
        if (sl_slice_is(sl_string_value(value), names[i]))
            *choice = (int8_t)i;
    if (!value || *choice != SL_NOT_KNOWN)
        return SL_OK;
    sl_error_set(error, "\"%s\" is %.40s; it takes:", key,
                 json_is_string(value) ? json_string_value(value) : sl_kind_of(value));
    for (int i = 0; i < count; i++)
        sl_error_append(error, "%s %s", i ? "," : "", names[i]);
    return SL_ERROR;
}

static sl_status read_type(const json_t *type, sl_attributes *read, sl_error *error) {
    if (!type)
        return SL_OK;
    sl_slice name = sl_string_value(type);
    if (!name.length || name.length > SL_MOST_TYPE_BYTES || memchr(name.bytes, 0, name.length))
        return sl_fail(error, "\"type\" should be a name of 1 to %d bytes", SL_MOST_TYPE_BYTES);
    memcpy(read->type, name.bytes, (size_t)name.length);
    return SL_OK;
}

static sl_status check_keys(json_t *item, sl_error *error) {
    static const char *const keys[] = {"span", "head", "type", "number", "form"};
    for (void *at = json_object_iter(item); at; at = json_object_iter_next(item, at)) {
        bool known = false;
        for (int i = 0; i < SL_COUNT(keys); i++)
            known |= strcmp(json_object_iter_key(at), keys[i]) == 0;
        if (!known)
            return sl_fail(error,
                           "unknown key \"%.40s\"; they are span, head, type, number and form",
                           json_object_iter_key(at));
    }
    return SL_OK;
}

static sl_status add_item(json_t *item, sl_document *document, sl_error *error) {
    int32_t span[2];
    if (!member(item, "span"))
        return sl_fail(error, "it has no \"span\"; write {\"span\": [start, end], ...}");
    SL_TRY(check_keys(item, error));
    SL_TRY(sl_read_numbers(member(item, "span"), 2, "[start, end]", span, error));
    SL_TRY(sl_check_span(&(sl_offsets){"words", "document", document->word_count, false, NULL},
                         span, error));
    sl_attributes read = {.start = span[0], .end = span[1], .head = SL_NOT_KNOWN};
    const json_t *head = member(item, "head");
    if (head && (!sl_whole_number(head, &read.head) || read.head < span[0] || read.head > span[1]))
        return sl_fail(error, "\"head\" should be a word from %d to %d, counted as the span is",
                       span[0], span[1]);
    SL_TRY(read_type(member(item, "type"), &read, error));
    SL_TRY(read_choice(item, "number", sl_number_names, SL_NUMBERS, &read.number, error));
    SL_TRY(read_choice(item, "form", sl_form_names, SL_FORMS, &read.form, error));
    return sl_attribute_list_add(&document->attributes, read, error);
}

static sl_status add_items(const json_t *items, sl_document *document, sl_error *error) {
    for (size_t i = 0; i < json_array_size(items); i++) {
        sl_status status = add_item(json_array_get(items, i), document, error);
        if (status != SL_OK) {
            sl_error_prefix(error, "item %zu", i + 1);
            return status;
        }
    }
    return sl_attribute_list_sort(&document->attributes, error);
}

sl_status sl_read_more_labels(sl_record *record, sl_document *document, sl_error *error) {
    const json_t *partly = sl_record_take(record, "partly_labelled");
    partly = partly ? partly : sl_record_take(record, "partly_labeled");
    const json_t *items = sl_record_take(record, "mention_attributes");
    if (partly && !json_is_boolean(partly))
        return sl_fail(error, "\"partly_labelled\" should be true or false, but is %s",
                       sl_kind_of(partly));
    document->partly_labelled = json_is_true(partly);
    if (!items)
        return SL_OK;
    if (record->next_sentence)
        return sl_fail(error, "\"mention_attributes\" cannot be shared by a row's several parts; "
                              "give each part a row of its own");
    SL_TRY(sl_expect_list(items, "mention_attributes", "objects", error));
    sl_status status = add_items(items, document, error);
    if (status != SL_OK)
        sl_error_prefix(error, "\"mention_attributes\"");
    return status;
}
