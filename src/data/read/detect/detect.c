#include "data/read/detect/detect.h"

#include "base/array.h"
#include "data/read/detect/foreign.h"
#include "data/read/detect/markup_signs.h"
#include "data/read/folder.h"
#include "data/read/table/header.h"
#include "data/text/transcript.h"

enum { MOST_BYTES_SEEN = 1 << 20 };

/* The next byte from `*offset` on that is not blank, or NUL. */
static sl_status next_mark(sl_source *source, int64_t *offset, char *mark, sl_error *error) {
    do {
        sl_slice ahead;
        SL_TRY(sl_source_peek(source, *offset + 1, &ahead, error));
        *mark = '\0';
        if (*offset < ahead.length && *offset < MOST_BYTES_SEEN)
            *mark = ahead.bytes[(*offset)++];
    } while (sl_is_blank(*mark));
    return SL_OK;
}

/* Prose may start with a bracket too, as in "[Illustration]". */
static sl_status is_json(sl_source *source, bool *json, sl_error *error) {
    int64_t offset = 0;
    char mark;
    SL_TRY(next_mark(source, &offset, &mark, error));
    if (mark == '[') {
        SL_TRY(next_mark(source, &offset, &mark, error));
        if (mark == ']') {
            SL_TRY(next_mark(source, &offset, &mark, error));
            *json = !mark;
            return SL_OK;
        }
    }
    if (mark == '{') {
        SL_TRY(next_mark(source, &offset, &mark, error));
        *json = mark == '"' || mark == '\'' || mark == '}';
    }
    return SL_OK;
}

static bool is_first_conllu_word(sl_slice line) {
    sl_conllu_line parsed = sl_conllu_parse(line);
    sl_slice id = parsed.columns[SL_CONLLU_ID];
    return memchr(line.bytes, '\t', (size_t)line.length) &&
           parsed.column_count == SL_CONLLU_COLUMNS &&
           (sl_slice_is(id, "1") || sl_slice_is(id, "0.1") || sl_slice_skip(&id, "1-"));
}

/* Both CoNLL formats may start with comments. */
static sl_status find_conll(sl_source *source, const char **form, sl_error *error) {
    for (int64_t offset = 0; offset < MOST_BYTES_SEEN && !*form;) {
        sl_slice line;
        SL_TRY(sl_source_peek_line(source, &offset, &line, error));
        if (!line.bytes)
            break;
        sl_slice trimmed = sl_slice_trim(line);
        if (sl_skip_conll_marker(&line, "begin"))
            *form = "conll";
        else if (is_first_conllu_word(line) || sl_slice_skip(&line, "# newdoc id") ||
                 sl_slice_skip(&line, "# sent_id"))
            *form = "conllu";
        else if (trimmed.length > 0 && trimmed.bytes[0] != '#')
            break;
    }
    return SL_OK;
}

static const char *form_by_name(const char *name) {
    static const char *const forms[][2] = {
        {"jsonl", SL_JSON_ENDINGS}, {"conll", ".conll _conll"},        {"conllu", ".conllu"},
        {"csv", SL_TABLE_ENDINGS},  {"markdown", SL_MARKDOWN_ENDINGS}, {"html", SL_HTML_ENDINGS}};
    for (int i = 0; i < SL_COUNT(forms); i++)
        if (sl_has_suffix(name, forms[i][1]))
            return forms[i][0];
    return NULL;
}

/* A page may start as XML does. */
static sl_status refuse_foreign(sl_input *input, sl_error *error) {
    sl_slice line, ahead;
    int64_t offset = 0;
    do
        SL_TRY(sl_source_peek_line(input->source, &offset, &line, error));
    while (line.bytes && sl_slice_trim(line).length == 0 && offset < MOST_BYTES_SEEN);
    if (!line.bytes || sl_refuse_by_first_line(sl_slice_trim(line), error) == SL_OK)
        return SL_OK;
    bool is_read =
        sl_slice_trim(line).bytes[0] == '<' &&
        sl_source_peek(input->source, MOST_BYTES_SEEN, &ahead, &(sl_error){0}) == SL_OK &&
        sl_looks_like_html(ahead);
    return is_read ? SL_OK : SL_ERROR;
}

/* These tests read no more than a header, so that a table from a pipe streams. A text file beside
 * tables need not have their field. Whatever fails here fails again as the text is read. */
static bool has_header(sl_input *input) {
    const char *field = input->options->text_field;
    sl_header header = {0};
    sl_error ignored;
    bool is_one = field && !sl_has_suffix(input->name, ".txt");
    if (field && !is_one && sl_find_header(&header, input->source, field, &ignored) == SL_OK)
        is_one = header.has_field && header.row.count > 1 && !header.has_title;
    else if (!field && sl_has_text_column(input->source, &is_one, &ignored) != SL_OK)
        is_one = false;
    sl_row_free(&header.row);
    return is_one;
}

/* `*form` is that of the file's name, or NULL. */
static sl_status find_text_form(sl_input *input, const char **form, sl_error *error) {
    sl_slice start;
    bool is_transcript = false, is_table = false;
    SL_TRY(sl_source_peek(input->source, MOST_BYTES_SEEN, &start, error));
    start = sl_slice_at_most(start, MOST_BYTES_SEEN);
    SL_TRY(sl_refuse_by_start(start, *form != NULL, error));
    if (*form)
        return SL_OK;
    SL_TRY(sl_is_transcript(start, &is_transcript, error));
    *form = sl_looks_like_html(start)       ? "html"
            : is_transcript                 ? "transcript"
            : sl_looks_like_markdown(start) ? "markdown"
                                            : NULL;
    if (*form)
        sl_note(input->log, "%s is read as %s%s; --from text reads it as plain text.", input->name,
                strcmp(*form, "transcript") == 0 ? "a " : "", *form);
    else if (sl_looks_like_table(input->source, &is_table, &(sl_error){0}) == SL_OK && is_table)
        *form = "csv";
    else
        *form = "text";
    return SL_OK;
}

sl_status sl_detect_form(sl_input *input, const char **form, sl_error *error) {
    bool json = false;
    sl_status status = is_json(input->source, &json, error);
    *form = json ? "jsonl" : NULL;
    if (json)
        return SL_OK;
    SL_TRY(sl_refuse_by_ending(input->name, error));
    SL_TRY(status);
    SL_TRY(refuse_foreign(input, error));
    SL_TRY(find_conll(input->source, form, error));
    if (!*form)
        *form = form_by_name(input->name);
    if (!*form && has_header(input))
        *form = "csv";
    bool is_text = !*form || sl_text_form_named(*form) != SL_TEXT_FORMS;
    return is_text ? find_text_form(input, form, error) : SL_OK;
}
