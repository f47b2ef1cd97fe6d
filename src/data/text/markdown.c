/* The prose of Markdown, as md4c reads GitHub's dialect. */
#include <md4c.h>

#include "base/array.h"
#include "data/bounds.h"
#include "data/text/markup.h"

/* md4c keeps up to three marks for each such character, and a record for each line. */
enum { BYTES_A_MARK = 160, BYTES_A_LINE = 96, ADDRESS_BYTES_A_BYTE = 64 };

typedef struct {
    sl_prose *prose;
    sl_status status;
    sl_error *error;
    int64_t done;          /* the source before this is dealt with */
    int64_t address_bytes; /* of all links so far */
    int depth;
    int hidden;       /* spans and inline elements that are open, and hold no prose */
    int64_t link_run; /* the first of the open link */
    int64_t tag_end;  /* of the latest inline HTML, which md4c gives a line at a time */
    bool in_html;     /* in a block of HTML */
    sl_text html;     /* that block so far, with spaces for a quotation's > */
    int64_t html_start;
} reader;

/* md4c goes on after some callbacks that say to stop, so the first failure is kept. */
static int outcome(reader *r, sl_status status) {
    if (r->status == SL_OK)
        r->status = status;
    return r->status == SL_OK ? 0 : -1;
}

static sl_status go_deeper(reader *r) {
    if (++r->depth <= SL_MOST_MARKUP_DEPTH)
        return SL_OK;
    return sl_fail(r->error,
                   "the Markdown nests deeper than the limit of %s levels; flatten it, or use "
                   "--from text",
                   sl_label_count(SL_MOST_MARKUP_DEPTH).text);
}

static int enter_block(MD_BLOCKTYPE type, void *detail, void *context) {
    reader *r = context;
    sl_prose_add_gap(r->prose, SL_BLOCK_BREAK);
    r->in_html = type == MD_BLOCK_HTML;
    sl_text_clear(&r->html);
    /* Every row is filled up to the header's width, however short it is. */
    if (type == MD_BLOCK_TABLE &&
        ((const MD_BLOCK_TABLE_DETAIL *)detail)->col_count > SL_MOST_MARKDOWN_COLUMNS)
        return outcome(r,
                       sl_fail(r->error, "a table has more than the limit of %d columns; split it",
                               SL_MOST_MARKDOWN_COLUMNS));
    return outcome(r, go_deeper(r));
}

static sl_status add_html_line(reader *r, sl_slice line, int64_t start) {
    if (r->html.length == 0)
        r->html_start = start;
    int64_t gap = start - r->html_start - r->html.length;
    SL_TRY(sl_allowance_take(r->prose->allowance, 3 * (gap + line.length), r->error));
    sl_text_printf(&r->html, "%*s%.*s", (int)gap, "", (int)line.length, line.bytes);
    return SL_OK;
}

/* A blank line ends a block of HTML, but not a comment, a script or a <pre> that began in it. */
static int64_t true_end(sl_slice source, int64_t at, int64_t end) {
    while (at < end) {
        sl_html_tag tag;
        bool is_tag = sl_html_tag_at(sl_slice_from(source, at), &tag);
        at += is_tag ? tag.length : 1;
        if (!is_tag || tag.closes || tag.closes_itself || !sl_html_hides_blocks(tag.tag))
            continue;
        if ((at = sl_html_find_end_tag(source, at, tag.name)) < 0)
            return end;
        sl_html_tag_at(sl_slice_from(source, at), &tag);
        at += tag.length;
    }
    return at;
}

static sl_status end_html(reader *r) {
    sl_slice source = r->prose->source;
    int64_t end = r->done;
    r->done = true_end(source, r->html_start, end);
    SL_TRY(add_html_line(r, (sl_slice){source.bytes + end, r->done - end}, end));
    return sl_add_html_prose(r->prose, r->html_start, &r->html, r->error);
}

static int leave_block(MD_BLOCKTYPE type, void *detail, void *context) {
    (void)detail;
    reader *r = context;
    if (r->status == SL_OK && type == MD_BLOCK_HTML && (r->html.length > 0 || r->html.failed))
        outcome(r, end_html(r));
    sl_prose_add_gap(r->prose, SL_BLOCK_BREAK);
    r->depth--;
    r->hidden = 0;
    r->in_html = false;
    return outcome(r, SL_OK);
}

static int enter_span(MD_SPANTYPE type, void *detail, void *context) {
    reader *r = context;
    if (type == MD_SPAN_A || type == MD_SPAN_IMG) { /* md4c decodes a definition at every use */
        const MD_SPAN_A_DETAIL *link = detail;
        const MD_SPAN_IMG_DETAIL *image = detail;
        r->address_bytes += type == MD_SPAN_A ? link->href.size + link->title.size
                                              : image->src.size + image->title.size;
    }
    if (r->address_bytes > ADDRESS_BYTES_A_BYTE * r->prose->source.length)
        return outcome(r, sl_fail(r->error, "the links' addresses come to more than the limit of "
                                            "64 times the file; shorten the one that is repeated"));
    if (type == MD_SPAN_IMG || type == MD_SPAN_CODE) {
        r->hidden++;
        sl_prose_add_gap(r->prose, SL_NO_BREAK);
    }
    if (type == MD_SPAN_A || type == MD_SPAN_WIKILINK)
        r->link_run = r->prose->run_count;
    return outcome(r, go_deeper(r));
}

/* In [text] and [text][], the text also says which definition has the address. */
static void mark_label(reader *r) {
    sl_prose *prose = r->prose;
    if (r->link_run == prose->run_count)
        return;
    sl_slice after = sl_slice_from(prose->source, prose->runs[prose->run_count - 1].source[1]);
    after = sl_slice_at_most(after, 1000); /* no label is longer */
    sl_slice_until(&after, "]");
    bool is_label = sl_slice_skip(&after, "][]") ||
                    !(sl_slice_skip(&after, "](") || sl_slice_skip(&after, "]["));
    for (; r->link_run < prose->run_count; r->link_run++)
        prose->runs[r->link_run].is_label = is_label;
}

static int leave_span(MD_SPANTYPE type, void *detail, void *context) {
    (void)detail;
    reader *r = context;
    r->hidden -= (type == MD_SPAN_IMG || type == MD_SPAN_CODE) && r->hidden > 0;
    if (type == MD_SPAN_A || type == MD_SPAN_WIKILINK)
        mark_label(r);
    r->depth--;
    return outcome(r, SL_OK);
}

/* Else it is a placeholder, as in "run it with <title>". */
static bool is_closed_soon(const reader *r, sl_slice name) {
    sl_slice rest = sl_slice_at_most(sl_slice_from(r->prose->source, r->tag_end), 2000);
    return sl_html_find_end_tag(rest, 0, name) >= 0;
}

static void take_inline_tag(reader *r, int64_t start) {
    sl_html_tag tag;
    if (start < r->tag_end || !sl_html_tag_at(sl_slice_from(r->prose->source, start), &tag))
        return;
    r->tag_end = start + tag.length;
    bool hides = sl_html_hides(tag.tag);
    if (hides || sl_html_break_at(tag.tag))
        sl_prose_add_gap(r->prose, sl_html_break_at(tag.tag));
    if (hides && tag.closes)
        r->hidden -= r->hidden > 0;
    else if (hides && !tag.closes_itself && is_closed_soon(r, tag.name))
        r->hidden++;
}

static sl_status add_text(reader *r, MD_TEXTTYPE type, sl_slice text) {
    sl_prose *prose = r->prose;
    uintptr_t offset = (uintptr_t)text.bytes - (uintptr_t)prose->source.bytes;
    if (offset >= (uintptr_t)prose->source.length) { /* md4c's own line end or space */
        sl_prose_add_gap(prose, type == MD_TEXT_BR ? SL_LINE_BREAK : SL_NO_BREAK);
        return SL_OK;
    }
    int64_t start = (int64_t)offset;
    if (start + text.length <= r->done)
        return SL_OK;
    text = sl_slice_from(text, sl_max(r->done - start, 0));
    prose->fault = start = sl_max(start, r->done);
    r->done = start + text.length;
    if (r->in_html)
        return add_html_line(r, text, start);
    if (type == MD_TEXT_HTML)
        take_inline_tag(r, start);
    else if (!r->hidden && type == MD_TEXT_ENTITY)
        return sl_prose_add_reference(prose, start, start + text.length, r->error);
    else if (!r->hidden && type == MD_TEXT_NORMAL)
        return sl_prose_add(prose, text, start, r->error);
    return SL_OK;
}

static int take_text(MD_TEXTTYPE type, const MD_CHAR *text, MD_SIZE size, void *context) {
    reader *r = context;
    return outcome(r, r->status == SL_OK ? add_text(r, type, (sl_slice){text, size}) : SL_OK);
}

static bool is_setting(sl_slice line) {
    sl_slice key = sl_slice_until(&line, ":,;!?");
    return key.length > 0 && sl_slice_skip(&line, ":") &&
           (line.length == 0 || sl_is_blank(line.bytes[0]));
}

/* A rule and some prose are no front matter, so YAML's every line must be a setting or its part. */
int64_t sl_front_matter_length(sl_slice text) {
    sl_slice rest = text, fence = {0};
    while (rest.length > 0 && fence.length == 0)
        fence = sl_slice_trim(sl_slice_line(&rest));
    bool is_toml = sl_slice_is(fence, "+++"), has_setting = is_toml;
    while ((is_toml || sl_slice_is(fence, "---")) && rest.length > 0) {
        sl_slice line = sl_slice_line(&rest), trimmed = sl_slice_trim(line);
        if (sl_slices_equal(trimmed, fence) || sl_slice_is(line, "..."))
            return has_setting ? text.length - rest.length : 0;
        bool is_comment = line.length > 0 && line.bytes[0] == '#';
        bool goes_on = has_setting && (line.length == 0 || strchr(" \t-]}", line.bytes[0]));
        if (!is_toml && !is_comment && !goes_on && !is_setting(line))
            break;
        has_setting |= !is_comment;
    }
    return 0;
}

static int64_t bytes_to_parse(sl_slice text) {
    static const uint8_t of[256] = {
        ['\n'] = BYTES_A_LINE, ['\r'] = BYTES_A_LINE, ['*'] = BYTES_A_MARK, ['_'] = BYTES_A_MARK,
        ['`'] = BYTES_A_MARK,  ['['] = BYTES_A_MARK,  [']'] = BYTES_A_MARK, ['<'] = BYTES_A_MARK,
        ['>'] = BYTES_A_MARK,  ['&'] = BYTES_A_MARK,  [';'] = BYTES_A_MARK, ['|'] = BYTES_A_MARK,
        ['~'] = BYTES_A_MARK,  ['\\'] = BYTES_A_MARK, ['-'] = BYTES_A_MARK, ['+'] = BYTES_A_MARK};
    int64_t bytes = 0;
    for (int64_t i = 0; i < text.length; i++)
        bytes += of[(uint8_t)text.bytes[i]];
    return bytes;
}

sl_status sl_add_markdown_prose(sl_prose *prose, int64_t first, sl_error *error) {
    sl_slice text = sl_slice_from(prose->source, first);
    text = sl_slice_from(text, sl_front_matter_length(text));
    SL_TRY(sl_allowance_take(prose->allowance, bytes_to_parse(text), error));
    const MD_PARSER parser = {.flags = MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_TASKLISTS |
                                       MD_FLAG_WIKILINKS,
                              .enter_block = enter_block,
                              .leave_block = leave_block,
                              .enter_span = enter_span,
                              .leave_span = leave_span,
                              .text = take_text};
    reader r = {.prose = prose, .error = error};
    bool failed = md_parse(text.bytes, (MD_SIZE)text.length, &parser, &r) != 0;
    sl_text_free(&r.html);
    return failed && r.status == SL_OK ? sl_out_of_memory(error) : r.status;
}
