#include "api/answers.h"

#include <stdlib.h>

#include "base/array.h"
#include "data/entities/rewrite.h"
#include "data/entities/spelling.h"
#include "data/write/resolved.h"

typedef struct {
    sl_answers *answers;
    const sl_document *document;
    sl_range *characters;
    int64_t room;
    bool is_full;
} collector;

/* The text doubles as it grows. */
static void keep_string(collector *c, sl_slice string) {
    sl_text *strings = &c->answers->strings;
    c->is_full |= c->room && 2 * (strings->length + string.length + 1) > c->room;
    if (c->is_full)
        return;
    sl_text_append(strings, string.bytes, string.length);
    sl_text_append(strings, "", 1);
}

static void keep_edit(void *context, sl_edit edit) {
    collector *c = context;
    sl_answers *answers = c->answers;
    const sl_document *document = c->document;
    int32_t start = sl_word_start(document, edit.first), end = sl_word_end(document, edit.last);
    spanlink_edit own = {
        .cluster = (size_t)edit.cluster, .byte_start = (size_t)start, .byte_end = (size_t)end};
    own.char_start = (size_t)c->characters[edit.first][0];
    own.char_end = (size_t)c->characters[edit.last][1];
    if (!edit.is_description)
        answers->pronouns[answers->pronoun_count++] = answers->edit_count;
    answers->edits[answers->edit_count++] =
        (sl_kept_edit){own, edit.last_named < 0 ? -1 : sl_word_start(document, edit.last_named)};
    keep_string(c, edit.replacement);
}

static void keep_names(collector *c, const sl_entities *entities) {
    sl_text name = {0};
    for (int32_t cluster = 0; cluster < entities->document->clusters.count; cluster++)
        for (int64_t alias = SL_OWN_NAME; alias < entities->items[cluster].alias_count; alias++)
            keep_string(c, sl_spelled(&name, entities, cluster, alias));
    c->answers->strings.failed |= name.failed;
    sl_text_free(&name);
}

static const char *take_string(const char **next) {
    const char *string = *next;
    *next += strlen(string) + 1;
    return string;
}

static void point_to_strings(sl_answers *answers, const sl_entities *entities) {
    const char *next = sl_text_string(&answers->strings), **alias = answers->aliases;
    for (int64_t i = 0; i < answers->edit_count; i++)
        answers->edits[i].edit.replacement = take_string(&next);
    for (int32_t cluster = 0; cluster < entities->document->clusters.count; cluster++, alias++) {
        const sl_entity *own = &entities->items[cluster];
        answers->entities[cluster] = (spanlink_entity){
            take_string(&next), own->type[0] ? own->type : NULL, alias, (size_t)own->mention_count};
        for (int64_t i = 0; i < own->alias_count; i++)
            *alias++ = take_string(&next);
    }
}

sl_status sl_answers_create(sl_answers *answers, const sl_document *document, int64_t room,
                            sl_error *error) {
    int64_t mentions = document->clusters.mention_count;
    *answers = (sl_answers){
        .entities = sl_allocate(document->clusters.count, sizeof *answers->entities),
        .aliases = sl_allocate(mentions + document->clusters.count, sizeof *answers->aliases),
        .edits = sl_allocate(mentions, sizeof *answers->edits),
        .pronouns = sl_allocate(mentions, sizeof *answers->pronouns)};
    if (!answers->entities || !answers->aliases || !answers->edits || !answers->pronouns)
        return sl_out_of_memory(error);
    collector c = {answers, document, sl_word_characters(document), room, false};
    sl_entities entities;
    sl_status status;
    SL_CHECK(sl_entities_create(&entities, document, error));
    SL_CHECK(c.characters ? SL_OK : sl_out_of_memory(error));
    SL_CHECK(sl_rewrite(&entities, true, keep_edit, &c, error));
    keep_names(&c, &entities);
    if (c.is_full)
        status = sl_fail_as(SL_ERROR_BUDGET, error,
                            "%s: its names and replacements take more than the %s that the budget "
                            "leaves; raise --budget, or split the document",
                            document->key, sl_label_bytes(room).text);
    else if (answers->strings.failed)
        status = sl_out_of_memory(error);
    else
        point_to_strings(answers, &entities);
done:
    free(c.characters);
    sl_entities_free(&entities);
    return status;
}

void sl_answers_free(sl_answers *answers) {
    free(answers->entities);
    free(answers->aliases);
    free(answers->edits);
    free(answers->pronouns);
    sl_text_free(&answers->strings);
    *answers = (sl_answers){0};
}

static bool is_inside_character(sl_slice text, size_t at) {
    return at < (size_t)text.length && (text.bytes[at] & 0xc0) == 0x80;
}

sl_status sl_answers_excerpt(sl_text *text, const sl_answers *answers, const sl_document *document,
                             size_t start, size_t end, sl_error *error) {
    sl_slice whole = sl_running_text(document);
    if (start > end || end > (size_t)whole.length || is_inside_character(whole, start) ||
        is_inside_character(whole, end))
        return sl_fail_as(
            SL_ERROR_USAGE, error,
            "%s: [%zu, %zu] is no stretch of whole characters in the text's %lld bytes",
            document->key, start, end, (long long)whole.length);
    int64_t next = 0;
    for (int64_t high = answers->edit_count; next < high;) {
        int64_t middle = next + (high - next) / 2;
        if (answers->edits[middle].edit.byte_start < start)
            next = middle + 1;
        else
            high = middle;
    }
    sl_page page = {0};
    size_t copied = start;
    for (; next < answers->edit_count && answers->edits[next].edit.byte_end <= end; next++) {
        const spanlink_edit *edit = &answers->edits[next].edit;
        if (answers->edits[next].last_named >= (int64_t)start)
            continue;
        sl_append_stretch(&page, document, (int32_t)copied, (int32_t)edit->byte_start,
                          sl_append_plain);
        sl_text_add(&page.text, edit->replacement);
        copied = edit->byte_end;
    }
    sl_append_stretch(&page, document, (int32_t)copied, (int32_t)end, sl_append_plain);
    sl_text_add(&page.text, "");
    *text = page.text;
    return text->failed ? sl_out_of_memory(error) : SL_OK;
}
