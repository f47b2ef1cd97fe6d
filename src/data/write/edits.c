/* JSON Lines with the text before and after rewriting, its entities, and each change. */
#include <inttypes.h>
#include <stdlib.h>

#include "data/entities/rewrite.h"
#include "data/entities/spelling.h"
#include "data/write/formats.h"
#include "data/write/json_text.h"
#include "data/write/resolved.h"

static void append_entity(sl_page *page, const sl_entities *entities, int32_t cluster,
                          sl_text *name) {
    const sl_entity *entity = &entities->items[cluster];
    sl_text_printf(&page->text, "%s{\"cluster\": %d, \"name\": ", cluster ? ", " : "", cluster);
    sl_append_json_string(page, sl_spelled(name, entities, cluster, SL_OWN_NAME));
    sl_text_add(&page->text, entity->type[0] ? ", \"type\": " : ", \"type\": null");
    if (entity->type[0])
        sl_append_json_string(page, sl_slice_of(entity->type));
    sl_text_printf(&page->text, ", \"mentions\": %" PRId64 ", \"aliases\": [",
                   entity->mention_count);
    for (int64_t alias = 0; alias < entity->alias_count; alias++) {
        sl_text_add(&page->text, alias ? ", " : "");
        sl_append_json_string(page, sl_spelled(name, entities, cluster, alias));
    }
    sl_text_add(&page->text, "]}");
}

typedef struct {
    sl_page *page;
    sl_range *characters;
    bool is_for_excerpts;
    int64_t count;
} edit_list;

static void append_edit(void *context, sl_edit edit) {
    edit_list *list = context;
    sl_text *text = &list->page->text;
    sl_text_printf(text,
                   "%s{\"start\": %d, \"end\": %d, \"replacement\": ", list->count++ ? ", " : "",
                   list->characters[edit.first][0], list->characters[edit.last][1]);
    sl_append_json_string(list->page, edit.replacement);
    sl_text_printf(text, ", \"cluster\": %d", edit.cluster);
    if (list->is_for_excerpts)
        sl_text_printf(text, ", \"last_named\": %d",
                       edit.last_named < 0 ? -1 : list->characters[edit.last_named][0]);
    sl_text_add(text, "}");
}

static sl_status append_edits(sl_page *page, const sl_entities *entities, bool is_for_excerpts,
                              sl_error *error) {
    edit_list list = {page, sl_word_characters(entities->document), is_for_excerpts, 0};
    if (!list.characters)
        return sl_out_of_memory(error);
    sl_text_add(&page->text, is_for_excerpts ? ", \"excerpt_edits\": [" : ", \"edits\": [");
    sl_status status = sl_rewrite(entities, is_for_excerpts || page->replaces_descriptions,
                                  append_edit, &list, error);
    sl_text_add(&page->text, "]");
    free(list.characters);
    return status;
}

static sl_status write_record(sl_page *page, const sl_document *document, bool is_for_binding,
                              sl_error *error) {
    sl_entities entities;
    sl_text name = {0}, *text = &page->text;
    sl_status status;
    SL_CHECK(sl_entities_create(&entities, document, error));
    sl_text_add(text, "{\"doc_key\": ");
    sl_append_json_string(page, sl_slice_of(document->key));
    sl_text_add(text, ", \"text\": \"");
    sl_append_stretch(page, document, 0, (int32_t)sl_running_text(document).length,
                      sl_append_json_characters);
    sl_text_add(text, "\", \"resolved\": \"");
    SL_CHECK(sl_append_resolved(page, &entities, sl_append_json_characters, error));
    sl_text_add(text, "\", \"entities\": [");
    for (int32_t cluster = 0; cluster < document->clusters.count; cluster++)
        append_entity(page, &entities, cluster, &name);
    sl_text_add(text, "]");
    SL_CHECK(append_edits(page, &entities, false, error));
    SL_CHECK(is_for_binding ? append_edits(page, &entities, true, error) : SL_OK);
    sl_text_add(text, "}\n");
    text->failed |= name.failed;
done:
    sl_text_free(&name);
    sl_entities_free(&entities);
    return status;
}

sl_status sl_write_edits(sl_page *page, const sl_document *document, const sl_links *links,
                         sl_error *error) {
    (void)links;
    return write_record(page, document, false, error);
}

sl_status sl_write_edits_for_binding(sl_page *page, const sl_document *document,
                                     const sl_links *links, sl_error *error) {
    (void)links;
    return write_record(page, document, true, error);
}
