#include "data/write/conllu_lines.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "data/write/brackets.h"

typedef struct {
    sl_bracket_writer brackets;
    sl_text *text;
    bool predicted;
    sl_slice fields;    /* the input's global.Entity */
    int32_t word, node; /* of the line at hand */
    int64_t openings;   /* so far */
} copier;

/* Where an opening bracket has its head, or is to have it: after the id and the type. */
typedef struct {
    int place;
    bool is_new, lacks_type;
} head_field;

static head_field head_field_of(sl_slice fields) {
    int head = sl_entity_field(fields, "head"), type = sl_entity_field(fields, "etype");
    if (head >= 0)
        return (head_field){head, false, false};
    return (head_field){(int)sl_max(sl_entity_id_field(fields), type) + 1, true, type < 0};
}

/* Appends the fields that come before the head, and returns the others. */
static sl_slice append_first_fields(sl_text *text, sl_slice fields, head_field head,
                                    const char *type) {
    for (int i = 0; i < head.place; i++) {
        sl_slice field = sl_slice_item(&fields, "-");
        sl_text_printf(text, "%.*s-", (int)field.length, field.bytes);
    }
    if (head.lacks_type)
        sl_text_printf(text, "%s-", type);
    return fields;
}

static void append_rest(sl_text *text, sl_slice fields) {
    sl_text_printf(text, "%s%.*s", fields.length ? "-" : "", (int)fields.length, fields.bytes);
}

/* With `always` false, only if other fields hold in the output so far. */
static void declare_fields(copier *c, bool always) {
    sl_page *page = c->brackets.page;
    sl_slice own = c->predicted ? sl_slice_of(SL_ENTITY_FIELDS) : c->fields;
    head_field head = head_field_of(own);
    sl_text fields = {0};
    if (head.is_new) {
        own = append_first_fields(&fields, own, head, "etype");
        sl_text_add(&fields, "head");
        append_rest(&fields, own);
    } else {
        sl_text_append(&fields, own.bytes, own.length);
    }
    if (always || strcmp(sl_text_string(&fields), page->entity_fields) != 0)
        sl_text_printf(c->text, "# global.Entity = %s\n", sl_text_string(&fields));
    snprintf(page->entity_fields, sizeof page->entity_fields, "%s", sl_text_string(&fields));
    c->text->failed |= fields.failed;
    sl_text_free(&fields);
}

/* A head's number counts from the bracket's own line, and counts empty nodes too. */
static int32_t head_number(const copier *c, sl_mention mention, int32_t declared) {
    const sl_tree_word *words = c->brackets.trees;
    if (mention.end < mention.start)
        return declared;
    int32_t proposed = (int32_t)sl_min(mention.start + sl_max(declared, 1) - 1, mention.end);
    while (proposed > mention.start && words[proposed].node - c->node + 1 > declared)
        proposed--;
    bool is_empty_node = words[proposed].node - c->node + 1 != declared &&
                         declared <= words[mention.end].node - c->node + 1;
    int32_t head = sl_tree_head(words, mention, declared ? proposed : -1);
    return head < 0 || (declared && is_empty_node) ? declared : words[head].node - c->node + 1;
}

static bool is_head_number(sl_slice field) {
    return field.length == 0 || (sl_slice_is_number(field) && field.length < 9);
}

/* Whether a head can be written without moving the field that is read as the id. */
static bool takes_head(const copier *c, sl_slice fields, head_field head) {
    int id_field = sl_entity_id_field(c->fields);
    if (id_field > 0 && !sl_slice_has(fields, "-"))
        return false;
    for (int i = 0; i < head.place; i++)
        sl_slice_item(&fields, "-");
    sl_slice own = sl_slice_item(&fields, "-");
    return head.place > id_field || is_head_number(own);
}

static void append_opening(copier *c, sl_slice fields) {
    const sl_clusters *openings = &c->brackets.document->treebank->openings;
    sl_mention mention = openings->mentions[c->openings++];
    head_field head = head_field_of(c->fields);
    if (!takes_head(c, fields, head)) {
        sl_text_append(c->text, fields.bytes, fields.length);
        return;
    }
    bool is_part = memchr(fields.bytes, '[', (size_t)fields.length) != NULL; /* of several */
    fields = append_first_fields(c->text, fields, head, "other");
    sl_slice rest = fields, own = head.is_new ? sl_slice_of("") : sl_slice_item(&rest, "-");
    int32_t declared = 0;
    if (is_head_number(own)) {
        declared = own.length ? (int32_t)strtol(own.bytes, NULL, 10) : 0;
        fields = rest;
    }
    int32_t number = is_part && declared ? declared : head_number(c, mention, declared);
    sl_text_printf(c->text, "%d", number ? number : 1);
    append_rest(c->text, fields);
}

static void append_with_heads(copier *c, sl_slice value) {
    sl_text_add(c->text, "Entity=");
    while (value.length > 0) {
        bool opens = sl_slice_skip(&value, "(");
        sl_slice fields = sl_slice_until(&value, "()");
        sl_text_add(c->text, opens ? "(" : "");
        if (opens)
            append_opening(c, fields);
        else
            sl_text_append(c->text, fields.bytes, fields.length);
        sl_text_add(c->text, sl_slice_skip(&value, ")") ? ")" : "");
    }
}

static void warn_of_links(const copier *c, sl_slice item) {
    sl_page *page = c->brackets.page;
    if (page->warned_of_bridges ||
        (!sl_slice_skip(&item, "Bridge=") && !sl_slice_skip(&item, "SplitAnte=")))
        return;
    page->warned_of_bridges = true;
    sl_warn(page->log,
            "%s: Bridge= and SplitAnte= stay as they are, but name the input's entities; remove "
            "them before CorefUD's tools read the output",
            c->brackets.document->place);
}

static void begin_item(copier *c, int *items) {
    sl_text_add(c->text, (*items)++ ? "|" : "");
}

/* The items are in alphabetical order, so a new one goes before the first that is later. */
static bool comes_after_entity(sl_slice item) {
    sl_slice name = sl_slice_until(&item, "=");
    return strncasecmp(name.bytes, "Entity", (size_t)sl_min(name.length, 7)) > 0;
}

static void append_misc(copier *c, const sl_conllu_line *line) {
    bool is_due =
        c->predicted && line->kind == SL_CONLLU_WORD && sl_has_brackets(&c->brackets, c->word);
    sl_slice rest = line->columns[SL_CONLLU_MISC];
    if (sl_slice_is(rest, "_"))
        rest.length = 0;
    int items = 0;
    while (rest.length > 0 || is_due) {
        sl_slice item = sl_slice_item(&rest, "|"), value = item;
        bool is_entity = sl_slice_skip(&value, "Entity=");
        if (is_due && (is_entity || item.length == 0 || comes_after_entity(item))) {
            begin_item(c, &items);
            sl_append_brackets(&c->brackets, c->word);
            is_due = false;
        }
        if (c->predicted && (is_entity || item.length == 0))
            continue;
        begin_item(c, &items);
        if (is_entity && line->kind != SL_CONLLU_MULTIWORD_TOKEN)
            append_with_heads(c, value);
        else
            sl_text_append(c->text, item.bytes, item.length);
        if (c->predicted)
            warn_of_links(c, item);
    }
    sl_text_add(c->text, items ? "\n" : "_\n");
}

static void copy_line(copier *c, sl_slice source, const sl_conllu_line *line) {
    if (sl_slice_is(line->name, "global.Entity")) {
        c->fields = line->value;
        declare_fields(c, true);
    } else if (line->kind == SL_CONLLU_BLANK || line->kind == SL_CONLLU_COMMENT) {
        sl_text_append(c->text, source.bytes, source.length + 1);
    } else {
        sl_text_append(c->text, source.bytes, line->columns[SL_CONLLU_MISC].bytes - source.bytes);
        append_misc(c, line);
        c->word += line->kind == SL_CONLLU_WORD;
        c->node += line->kind != SL_CONLLU_MULTIWORD_TOKEN;
    }
}

/* What the comments before the first word have. */
typedef struct {
    bool begins_document, declares_fields;
} opening_comments;

static opening_comments look_at_comments(sl_slice lines) {
    opening_comments seen = {0};
    while (lines.length > 0) {
        sl_conllu_line line = sl_conllu_parse(sl_slice_item(&lines, "\n"));
        if (line.kind > SL_CONLLU_COMMENT)
            break;
        seen.begins_document |= sl_conllu_begins_document(&line);
        seen.declares_fields |= sl_slice_is(line.name, "global.Entity");
    }
    return seen;
}

static void copy_lines(copier *c, const sl_document *document) {
    const sl_treebank *treebank = document->treebank;
    sl_slice rest = {treebank->lines.data, treebank->lines.length};
    opening_comments seen = look_at_comments(rest);
    bool must_declare = !seen.declares_fields && (c->predicted || treebank->openings.mention_count);
    if (!seen.begins_document && c->brackets.page->documents > 0)
        sl_text_printf(c->text, "# newdoc id = %.*s\n", (int)strcspn(document->key, "\r\n"),
                       document->key);
    bool is_in_sentence = false;
    for (bool has_begun = !seen.begins_document; rest.length > 0; sl_page_drain(c->brackets.page)) {
        if (must_declare && has_begun)
            declare_fields(c, false);
        must_declare &= !has_begun;
        sl_slice source = sl_slice_item(&rest, "\n");
        sl_conllu_line line = sl_conllu_parse(source);
        copy_line(c, source, &line);
        has_begun |= sl_conllu_begins_document(&line);
        is_in_sentence = line.kind > SL_CONLLU_COMMENT;
    }
    sl_text_add(c->text, is_in_sentence ? "\n" : "");
}

static void warn_of_ids(sl_page *page, const sl_document *document) {
    if (page->warned_of_ids || !document->treebank->starts_file || page->clusters == 0 ||
        sl_entity_field(sl_slice_of(page->entity_fields), "eid") < 0)
        return;
    page->warned_of_ids = true;
    sl_warn(page->log,
            "%s: entities keep their ids, so two files' may now be alike, which CorefUD forbids; "
            "convert each file by itself",
            document->place);
}

sl_status sl_write_conllu_lines(sl_page *page, const sl_document *document, const sl_links *links,
                                sl_error *error) {
    const char *fields = document->treebank->entity_fields;
    copier c = {.text = &page->text,
                .predicted = links != NULL,
                .fields = sl_slice_of(fields ? fields : SL_ENTITY_FIELDS)};
    sl_document shown = *document;
    if (!links) {
        warn_of_ids(page, document);
        shown.clusters = (sl_clusters){0};
    }
    sl_status status = sl_bracket_writer_open(&c.brackets, page, &shown, true, error);
    if (status == SL_OK)
        copy_lines(&c, document);
    sl_bracket_writer_close(&c.brackets);
    return status;
}
