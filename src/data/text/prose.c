#include "data/text/prose.h"

#include <stdlib.h>

#include "base/array.h"
#include "data/text/html_tree.h"
#include "tokenizer/text/scan.h"

/* In arrays that double. No reference is longer than "&CounterClockwiseContourIntegral;". */
enum { BYTES_A_RUN = 3 * sizeof(sl_prose_run), BYTES_A_BYTE = 3, LONGEST_REFERENCE = 33 };

static sl_status add_run(sl_prose *prose, int64_t start, int64_t end, sl_slice text,
                         bool is_reference, sl_error *error) {
    if (start == end)
        return SL_OK;
    int64_t at = prose->text.length;
    SL_TRY(sl_allowance_take(prose->allowance, BYTES_A_RUN + BYTES_A_BYTE * text.length, error));
    SL_TRY(SL_RESERVE(prose->runs, prose->run_capacity, prose->run_count + 1, error));
    prose->runs[prose->run_count++] =
        (sl_prose_run){.prose = {(int32_t)at, (int32_t)(at + text.length)},
                       .source = {(int32_t)start, (int32_t)end},
                       .is_reference = is_reference};
    sl_text_append(&prose->text, text.bytes, text.length);
    for (; at < prose->text.length; at++) /* the source's own line ends mean nothing */
        if (sl_is_blank(prose->text.data[at]))
            prose->text.data[at] = ' ';
    return prose->text.failed ? sl_out_of_memory(error) : SL_OK;
}

static sl_slice source_part(const sl_prose *prose, int64_t start, int64_t end) {
    return (sl_slice){prose->source.bytes + start, end - start};
}

sl_status sl_prose_add(sl_prose *prose, sl_slice text, int64_t start, sl_error *error) {
    return add_run(prose, start, start + text.length, text, false, error);
}

static const GumboNode *last_child(const GumboNode *element) {
    return element->v.element.children.data[element->v.element.children.length - 1];
}

/* gumbo decodes only whole pages, so this is one. Its letter keeps white space in the body. */
static sl_status learn_reference(sl_prose *prose, sl_slice reference, sl_error *error) {
    sl_text page = {0}, meaning = {0};
    sl_html_tree tree = {.allowance = prose->allowance};
    sl_status status;
    sl_text_printf(&page, "x%.*s", (int)reference.length, reference.bytes);
    SL_CHECK(page.failed ? sl_out_of_memory(error) : SL_OK);
    SL_CHECK(sl_allowance_take(prose->allowance, BYTES_A_BYTE * 4 * LONGEST_REFERENCE, error));
    SL_CHECK(sl_html_tree_parse(&tree, sl_slice_of(page.data), prose->allowance, error));
    sl_text_printf(&meaning, "%s %s", page.data + 1,
                   last_child(last_child(tree.root))->v.text.text + 1);
    SL_CHECK(meaning.failed ? sl_out_of_memory(error) : SL_OK);
    status =
        sl_string_table_number(&prose->meanings, sl_slice_of(meaning.data), &(int32_t){0}, error);
done:
    sl_html_tree_free(&tree);
    sl_text_free(&page);
    sl_text_free(&meaning);
    return status;
}

/* gumbo lets a number overflow. */
static bool is_too_long(sl_slice reference) {
    bool is_number = reference.length > 1 && reference.bytes[1] == '#';
    return reference.length > (is_number ? (int64_t)strlen("&#x10ffff;") : LONGEST_REFERENCE);
}

sl_status sl_prose_add_reference(sl_prose *prose, int64_t start, int64_t end, sl_error *error) {
    sl_slice reference = source_part(prose, start, end);
    if (is_too_long(reference))
        return sl_prose_add(prose, reference, start, error);
    int32_t number;
    SL_TRY(sl_string_table_number(&prose->references, reference, &number, error));
    if (number == prose->meanings.count)
        SL_TRY(learn_reference(prose, reference, error));
    sl_slice meaning =
        sl_slice_from(sl_string_table_at(&prose->meanings, number), reference.length + 1);
    if (sl_slices_equal(meaning, reference))
        return sl_prose_add(prose, reference, start, error);
    int64_t plain = end; /* the rest of "&copy2020" */
    for (;
         meaning.length > 1 && meaning.bytes[meaning.length - 1] == prose->source.bytes[plain - 1];
         plain--)
        meaning.length--;
    SL_TRY(add_run(prose, start, plain, meaning, true, error));
    return sl_prose_add(prose, source_part(prose, plain, end), plain, error);
}

void sl_prose_add_gap(sl_prose *prose, sl_break kind) {
    sl_text_add(&prose->text, kind == SL_NO_BREAK ? " " : kind == SL_LINE_BREAK ? "\n" : "\n\n");
}

static bool continues_address(char c) {
    return sl_code_is_ascii_letter(c) || sl_is_digit(c) || strchr(".-_+", c);
}

/* Where the address in a run of characters without spaces starts, or its length. */
static int64_t address_start(sl_slice token) {
    const char *scheme = memmem(token.bytes, (size_t)token.length, "://", 3);
    const char *web = memmem(token.bytes, (size_t)token.length, "www.", 4);
    const char *mail = memchr(token.bytes, '@', (size_t)token.length);
    if (mail && (mail == token.bytes || !continues_address(mail[-1]) ||
                 !memchr(mail, '.', (size_t)(token.bytes + token.length - mail))))
        mail = NULL;
    const char *start = scheme ? scheme : mail ? mail : web;
    while (start && start > token.bytes && continues_address(start[-1]))
        start--;
    return start && (scheme || mail || start == web) ? start - token.bytes : token.length;
}

/* Of the run of characters that may be an address: up to a space, a dash, or a parenthesis that
 * closes one from before. */
static int64_t token_length(const char *text) {
    int64_t length = 0;
    for (int open = 0; !strchr(" \n", text[length]); length++) {
        open += (text[length] == '(' && length > 0) - (text[length] == ')');
        if (open < 0 || strncmp(text + length, "\u2014", 3) == 0 ||
            strncmp(text + length, "\u201d", 3) == 0)
            break;
    }
    return length;
}

static void blank_addresses(sl_text *text) {
    for (int64_t at = 0, end; at < text->length; at = end + 1) {
        sl_slice token = {text->data + at, token_length(text->data + at)};
        end = at + token.length;
        while (token.length > 0 && strchr(".,;:!?)\"'", token.bytes[token.length - 1]))
            token.length--;
        int64_t start = address_start(token);
        memset(text->data + at + start, ' ', (size_t)(token.length - start));
    }
}

/* Within a block, and a few lines. */
static void blank_between(sl_text *text, const char *opening, const char *closing) {
    enum { LONGEST = 1000 };
    for (char *at = text->data; at && (at = strstr(at, opening)); at++) {
        char *inside = at + strlen(opening);
        size_t room = strnlen(inside, LONGEST);
        char *end = memmem(inside, room, closing, strlen(closing));
        if (end && !memmem(inside, (size_t)(end - inside), "\n\n", 2))
            memset(at, ' ', (size_t)(end - at) + strlen(closing));
    }
}

sl_status sl_prose_finish(sl_prose *prose, sl_error *error) {
    static const char *const pairs[][2] = {
        {"$$", "$$"}, {"{{", "}}"}, {"{%", "%}"}, {"[^", "]"}, {"[!", "]"}};
    if (prose->text.failed)
        return sl_out_of_memory(error);
    for (int i = 0; i < SL_COUNT(pairs); i++)
        blank_between(&prose->text, pairs[i][0], pairs[i][1]);
    blank_addresses(&prose->text);
    return SL_OK;
}

/* The last run that starts at or before the byte. */
static const sl_prose_run *run_at(const sl_prose *prose, int64_t at) {
    int64_t low = 0;
    for (int64_t high = prose->run_count - 1; low < high;) {
        int64_t middle = (low + high + 1) / 2;
        if (prose->runs[middle].prose[0] <= at)
            low = middle;
        else
            high = middle - 1;
    }
    return &prose->runs[low];
}

int32_t sl_prose_source_start(const sl_prose *prose, int64_t at) {
    const sl_prose_run *run = run_at(prose, at);
    int32_t inside = (int32_t)at - run->prose[0];
    return run->is_reference && inside ? run->source[1] : run->source[0] + inside;
}

int32_t sl_prose_source_end(const sl_prose *prose, int64_t at) {
    const sl_prose_run *run = run_at(prose, at - 1);
    return run->is_reference ? run->source[1] : run->source[0] + (int32_t)at - run->prose[0];
}

bool sl_prose_is_replaceable(const sl_prose *prose, int64_t start, int64_t end) {
    const sl_prose_run *run = run_at(prose, start), *last = run_at(prose, end - 1);
    while (run < last && !run->is_label && run->source[1] == run[1].source[0])
        run++;
    return run == last && !run->is_label;
}

void sl_prose_free(sl_prose *prose) {
    sl_text_free(&prose->text);
    free(prose->runs);
    sl_string_table_free(&prose->references);
    sl_string_table_free(&prose->meanings);
}
