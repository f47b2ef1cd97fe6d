#include "data/read/given.h"

#include "base/array.h"

bool sl_gives_labelled_mentions(const char *field) {
    return field && strcasecmp(field, "clusters") == 0;
}

/* As the taggers of Hugging Face, spaCy and Stanza write them. */
static bool read_span(const json_t *item, int32_t span[2]) {
    static const char *const keys[][2] = {{"start_char", "end_char"}, {"start", "end"}};
    for (int i = 0; i < SL_COUNT(keys); i++)
        if (json_object_get(item, keys[i][0]))
            return sl_whole_number(json_object_get(item, keys[i][0]), &span[0]) &&
                   sl_whole_number(json_object_get(item, keys[i][1]), &span[1]);
    return sl_whole_number(json_array_get(item, 0), &span[0]) &&
           sl_whole_number(json_array_get(item, 1), &span[1]) &&
           !json_is_number(json_array_get(item, 2));
}

/* The list may also hold lists of mentions, as clusters do. */
static sl_status add_items(const json_t *list, bool is_inner, sl_builder *builder,
                           const sl_offsets *offsets, sl_error *error) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        int32_t span[2];
        if (!is_inner && json_is_array(item) && !json_is_number(json_array_get(item, 0))) {
            SL_TRY(add_items(item, true, builder, offsets, error));
            continue;
        }
        if (json_is_object(item) && !offsets->exclusive)
            return sl_fail(error, "objects count characters, but this record is read as a list of "
                                  "words; give [first word, last word], or use --from characters");
        if (!read_span(item, span))
            return sl_fail(error,
                           "item %zu should be [start, end], [start, end, \"label\"] or "
                           "{\"start\": start, \"end\": end}, in whole numbers",
                           i + 1);
        SL_TRY(sl_check_span(offsets, span, error));
        SL_TRY(sl_builder_give_mention(builder, span[0], span[1], error));
    }
    return SL_OK;
}

sl_status sl_add_given(sl_record *record, sl_builder *builder, const sl_offsets *offsets,
                       sl_error *error) {
    const char *key = record->mentions_key;
    if (!key || builder->document.has_given)
        return SL_OK;
    builder->document.has_given = true;
    const json_t *list = sl_record_get(record, key);
    if (list)
        SL_TRY(sl_expect_list(list, key, "mentions", error));
    sl_status status = add_items(list, false, builder, offsets, error);
    if (status != SL_OK)
        sl_error_prefix(error, "\"%.40s\"", key);
    return status;
}

sl_status sl_give_labelled_mentions(sl_builder *builder, sl_error *error) {
    const sl_clusters *clusters = &builder->document.clusters;
    builder->document.has_given = true;
    for (int64_t i = 0; i < clusters->mention_count; i++)
        SL_TRY(sl_builder_give_mention(builder, clusters->mentions[i].start,
                                       clusters->mentions[i].end, error));
    return SL_OK;
}
