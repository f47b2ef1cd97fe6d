/* CSV with a row for each entity. */
#include <inttypes.h>
#include <stdlib.h>

#include "data/entities/spelling.h"
#include "data/write/formats.h"

/* A spreadsheet would run a cell that starts like a formula, so an apostrophe goes before it. */
static void append_quoted(sl_page *page, sl_slice value, bool starts_cell) {
    sl_slice trimmed = sl_slice_trim(value);
    if (starts_cell && trimmed.length > 0 && strchr("=+-@", trimmed.bytes[0]))
        sl_text_add(&page->text, "'");
    while (value.length > 0) {
        sl_slice plain = sl_slice_until(&value, "\"");
        sl_text_append(&page->text, plain.bytes, plain.length);
        sl_text_add(&page->text, sl_slice_skip(&value, "\"") ? "\"\"" : "");
    }
    sl_page_drain(page);
}

static void append_cell(sl_page *page, sl_slice value) {
    sl_slice rest = value;
    const char *mark = sl_slice_until(&rest, ",;\"\t\r\n").length < value.length ? "\"" : "";
    sl_text_add(&page->text, mark);
    append_quoted(page, value, true);
    sl_text_printf(&page->text, "%s,", mark);
}

static void append_row(sl_page *page, const sl_entities *entities, int32_t cluster, sl_text *name) {
    const sl_entity *entity = &entities->items[cluster];
    append_cell(page, sl_slice_of(entities->document->key));
    sl_text_printf(&page->text, "%d,", cluster);
    append_cell(page, sl_spelled(name, entities, cluster, SL_OWN_NAME));
    append_cell(page, sl_slice_of(entity->type));
    sl_text_printf(&page->text, "%" PRId64 ",", entity->mention_count);
    for (int64_t alias = 0; alias < entity->alias_count; alias++) {
        sl_text_add(&page->text, alias ? "; " : "\"");
        append_quoted(page, sl_spelled(name, entities, cluster, alias), alias == 0);
    }
    sl_text_add(&page->text, entity->alias_count ? "\"\n" : "\n");
}

void sl_begin_entities(sl_page *page) {
    sl_text_add(&page->text, "doc_key,cluster,name,type,mentions,aliases\n");
}

sl_status sl_write_entities(sl_page *page, const sl_document *document, const sl_links *links,
                            sl_error *error) {
    (void)links;
    sl_entities entities;
    sl_text name = {0};
    sl_status status = sl_entities_create(&entities, document, error);
    for (int32_t i = 0; status == SL_OK && i < document->clusters.count; i++)
        append_row(page, &entities, entities.by_count[i], &name);
    page->text.failed |= name.failed;
    sl_text_free(&name);
    sl_entities_free(&entities);
    return status;
}
