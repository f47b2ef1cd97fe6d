/* The prose of HTML. gumbo's tree says which parts of the source are prose, and in which block. */
#include <stdlib.h>

#include "base/array.h"
#include "data/bounds.h"
#include "data/text/html_tree.h"
#include "data/text/markup.h"
#include "tokenizer/text/scan.h"

/* The counts are of all that came before it in the tree. */
typedef struct {
    int32_t start, end;
    int64_t breaks, hidden_elements;
} text_node;

typedef struct {
    sl_prose *prose;
    sl_slice html;
    int64_t first; /* the place of `html` in the source */
    text_node *nodes, next;
    int64_t count, capacity;
} page;

static sl_status list_text(page *p, GumboStringPiece source, sl_error *error) {
    SL_TRY(sl_allowance_take(p->prose->allowance, 3 * (int64_t)sizeof *p->nodes, error));
    SL_TRY(SL_RESERVE(p->nodes, p->capacity, p->count + 1, error));
    p->next.start = (int32_t)(source.data - p->html.bytes);
    p->next.end = (int32_t)sl_min(p->next.start + (int64_t)source.length, p->html.length);
    p->nodes[p->count++] = p->next;
    return SL_OK;
}

static sl_status visit(page *p, const GumboNode *node, int depth, sl_error *error) {
    if (node->type == GUMBO_NODE_TEXT || node->type == GUMBO_NODE_WHITESPACE)
        return node->v.text.original_text.data ? list_text(p, node->v.text.original_text, error)
                                               : SL_OK;
    if (node->type != GUMBO_NODE_ELEMENT && node->type != GUMBO_NODE_TEMPLATE)
        return SL_OK;
    /* A table's cell is four elements deep, even if only two are written. */
    if (depth > 3 * SL_MOST_MARKUP_DEPTH)
        return sl_fail(error, "the HTML nests too deeply; look for tags that are never closed");
    const GumboElement *element = &node->v.element;
    sl_break around = sl_html_break_at(element->tag);
    /* Inline code that is never closed would take the rest of the page with it. */
    bool is_left_open = node->parse_flags & GUMBO_INSERTION_IMPLICIT_END_TAG &&
                        (element->tag == GUMBO_TAG_CODE || element->tag == GUMBO_TAG_TT ||
                         element->tag == GUMBO_TAG_KBD || element->tag == GUMBO_TAG_SAMP ||
                         element->tag == GUMBO_TAG_VAR);
    bool hides = sl_html_hides(element->tag) && !is_left_open;
    p->next.breaks += around;
    p->next.hidden_elements += hides;
    for (unsigned i = 0; !hides && i < element->children.length; i++)
        SL_TRY(visit(p, element->children.data[i], depth + 1, error));
    p->next.breaks += around == SL_BLOCK_BREAK ? around : 0;
    return SL_OK;
}

static int64_t reference_end(sl_slice text, int64_t at) {
    at += 1 + (at + 1 < text.length && text.bytes[at + 1] == '#');
    while (at < text.length &&
           (sl_code_is_ascii_letter(text.bytes[at]) || sl_is_digit(text.bytes[at])))
        at++;
    return at + (at < text.length && text.bytes[at] == ';');
}

/* A node's source also has the tags that the parser ignored. */
static sl_status add_text(page *p, int64_t at, int64_t end, sl_error *error) {
    sl_slice text = {p->html.bytes, end};
    for (int64_t next; at < end; at = next) {
        sl_html_tag tag;
        if (text.bytes[at] == '&') {
            next = reference_end(text, at);
            SL_TRY(sl_prose_add_reference(p->prose, p->first + at, p->first + next, error));
        } else if (sl_html_tag_at(sl_slice_from(text, at), &tag)) {
            next = at + tag.length;
            if (sl_html_break_at(tag.tag))
                sl_prose_add_gap(p->prose, sl_html_break_at(tag.tag));
        } else {
            sl_slice rest = sl_slice_from(text, at + 1);
            next = at + 1 + sl_slice_until(&rest, "&<").length;
            SL_TRY(sl_prose_add(p->prose, (sl_slice){text.bytes + at, next - at}, p->first + at,
                                error));
        }
    }
    return SL_OK;
}

static int by_start(const void *first, const void *second) {
    return ((const text_node *)first)->start - ((const text_node *)second)->start;
}

/* The parser moves stray text out of a table, so the tree's order is not always the source's. */
static sl_status add_nodes(page *p, sl_error *error) {
    if (p->nodes)
        qsort(p->nodes, (size_t)p->count, sizeof *p->nodes, by_start);
    text_node before = {0};
    for (int64_t i = 0; i < p->count; i++) {
        text_node node = p->nodes[i];
        node.start = (int32_t)sl_max(node.start, before.end);
        node.end = (int32_t)sl_max(node.end, before.end);
        if (node.breaks != before.breaks || node.hidden_elements != before.hidden_elements)
            sl_prose_add_gap(p->prose,
                             (sl_break)sl_min(llabs(node.breaks - before.breaks), SL_BLOCK_BREAK));
        SL_TRY(add_text(p, node.start, node.end, error));
        before = node;
    }
    return SL_OK;
}

sl_status sl_add_html_prose(sl_prose *prose, int64_t first, sl_text *copy, sl_error *error) {
    if (copy->failed || copy->length == 0)
        return copy->failed ? sl_out_of_memory(error) : SL_OK;
    page p = {.prose = prose, .html = {copy->data, copy->length}, .first = first};
    sl_html_tree tree = {.allowance = prose->allowance};
    int64_t fault;
    sl_status status = sl_html_prepare(copy->data, copy->length, &fault, error);
    prose->fault = first + (status == SL_OK ? 0 : fault);
    SL_CHECK(status);
    SL_CHECK(sl_html_tree_parse(&tree, p.html, prose->allowance, error));
    SL_CHECK(visit(&p, tree.root, 0, error));
    sl_html_tree_free(&tree);
    status = add_nodes(&p, error);
done:
    sl_html_tree_free(&tree);
    free(p.nodes);
    return status;
}
