/* CoNLL-2012, and its relatives with fewer columns. */
#include <inttypes.h>
#include <strings.h>

#include "data/read/brackets.h"
#include "tokenizer/text/scan.h"

enum { SPEAKER_COLUMN = 9, FULL_COLUMNS = 12 };

typedef struct {
    sl_slice first[SPEAKER_COLUMN + 1];
    int64_t count;
    sl_slice last; /* the last column that is not empty */
    int64_t last_index;
} columns;

typedef struct {
    sl_input *input;
    sl_brackets brackets;
    int word_column; /* -1 until the first word */
    bool has_header;
} parser;

bool sl_skip_conll_marker(sl_slice *line, const char *which) {
    sl_slice rest = sl_slice_trim(*line);
    if (!sl_slice_skip(&rest, "#"))
        return false;
    const char *words[] = {which, "document"};
    for (int i = 0; i < 2; i++) {
        int64_t length = (int64_t)strlen(words[i]);
        rest = sl_slice_trim(rest);
        if (rest.length < length || strncasecmp(rest.bytes, words[i], (size_t)length) != 0)
            return false;
        rest = sl_slice_from(rest, length);
    }
    if (rest.length > 0 && !sl_is_blank(rest.bytes[0]) && rest.bytes[0] != '(')
        return false;
    *line = sl_slice_trim(rest);
    return true;
}

static columns split_at(sl_slice line, bool only_tabs) {
    columns row = {.last = {line.bytes, 0}};
    for (;; line = sl_slice_from(line, 1)) {
        sl_slice column = sl_slice_trim(sl_slice_until(&line, only_tabs ? "\t" : "\t "));
        if (column.length > 0) {
            row.last = column;
            row.last_index = row.count;
        }
        if (column.length > 0 || only_tabs) {
            if (row.count <= SPEAKER_COLUMN)
                row.first[row.count] = column;
            row.count++;
        }
        if (line.length == 0)
            return row;
    }
}

/* Between tabs a column may be empty or hold spaces. Some tools, though, write a row with spaces
 * and add its last column after a tab. */
static columns split(sl_slice line) {
    columns by_tabs = split_at(line, true);
    if (by_tabs.last_index >= 2 && by_tabs.first[0].length > 0)
        return by_tabs;
    columns by_blanks = split_at(line, false);
    return by_blanks.count <= by_tabs.last_index + 1 && by_tabs.first[0].length ? by_tabs
                                                                                : by_blanks;
}

typedef struct {
    sl_slice label;
    bool opens, closes;
} bracket;

/* What comes before the number in "person-1" or "e1". "ARG0" is another column's. */
static void skip_name(sl_slice *rest) {
    int64_t length = 0;
    while (length < rest->length && (sl_code_is_ascii_letter(rest->bytes[length]) ||
                                     (length > 0 && strchr("-_", rest->bytes[length]))))
        length++;
    if (length > 0 && (rest->bytes[0] >= 'a' || strchr("-_", rest->bytes[length - 1])))
        *rest = sl_slice_from(*rest, length);
}

static bool next_bracket(sl_slice *rest, bracket *found) {
    sl_slice_skip(rest, "|");
    found->opens = sl_slice_skip(rest, "(");
    const char *start = rest->bytes;
    skip_name(rest);
    bool has_number = sl_slice_digits(rest).length > 0;
    found->label = (sl_slice){start, rest->bytes - start};
    found->closes = sl_slice_skip(rest, ")");
    return has_number && (found->opens || found->closes);
}

static bool is_nothing(sl_slice column) {
    return !column.length || sl_slice_is(column, "-") || sl_slice_is(column, "_") ||
           sl_slice_is(column, "*");
}

static bool is_brackets(sl_slice column) {
    for (bracket found; column.length > 0;)
        if (!next_bracket(&column, &found))
            return false;
    return true;
}

/* As the reference scorer does: one-word mentions, then openings, then closings. That fixes both
 * the order of the clusters and what "1)|(1" means. */
static sl_status read_brackets(parser *state, sl_slice column, int32_t word, sl_error *error) {
    for (int pass = 0; pass < 3; pass++) {
        bracket found;
        for (sl_slice rest = column; rest.length > 0 && next_bracket(&rest, &found);) {
            if (pass != (!found.opens ? 2 : !found.closes))
                continue;
            if (found.opens)
                SL_TRY(sl_brackets_open(&state->brackets, state->input, found.label, word, error));
            if (found.closes)
                SL_TRY(sl_brackets_close(&state->brackets, state->input, found.label, word, error));
        }
    }
    return SL_OK;
}

/* With five or more columns the word is the fourth; with fewer it comes before the brackets. */
static int find_word_column(const columns *row) {
    bool ends_in_label = is_nothing(row->last) || is_brackets(row->last);
    int64_t count = ends_in_label ? row->last_index + 1 : row->count;
    if (count >= 5 ||
        (count == 4 && sl_slice_is_number(row->first[1]) && sl_slice_is_number(row->first[2])))
        return 3;
    return count >= 2 ? (int)count - 2 : 0;
}

static sl_status read_word(parser *state, sl_slice line, sl_error *error) {
    sl_builder *builder = &state->input->builder;
    columns row = split(line);
    if (state->word_column < 0) {
        state->word_column = find_word_column(&row);
        builder->document.labelled = row.count > state->word_column + 1;
    }
    if (row.count <= state->word_column)
        return sl_fail(error,
                       "the word should be in column %d, but this line has %" PRId64
                       " (was it cut short?)",
                       state->word_column + 1, row.count);
    int32_t word = builder->document.word_count;
    SL_TRY(sl_builder_add_word(builder, row.first[state->word_column], error));
    if (row.count >= FULL_COLUMNS && !is_nothing(row.first[SPEAKER_COLUMN]))
        SL_TRY(sl_builder_set_speaker(builder, word, word + 1, row.first[SPEAKER_COLUMN], error));
    if (row.last_index <= state->word_column || is_nothing(row.last))
        return SL_OK;
    if (is_brackets(row.last)) {
        builder->document.labelled = true;
        return read_brackets(state, row.last, word, error);
    }
    if (row.last_index + 1 < row.count && !sl_slice_skip(&row.last, "("))
        return SL_OK; /* the last column is empty, and this one is something else */
    return sl_fail(error, "the last column is \"%.*s\", not - or brackets such as (1|(2)|3)",
                   SL_QUOTE(row.last));
}

/* "(nw/ferry); part 002" gives the key "nw/ferry_2". */
static sl_status read_heading(sl_document *document, sl_slice line, sl_error *error) {
    sl_slice heading = line;
    sl_skip_conll_marker(&heading, "begin");
    if (heading.length == 0)
        return sl_set_string(&document->heading, line, error);
    sl_text whole = {0};
    sl_text_printf(&whole, "#begin document %.*s", (int)heading.length, heading.bytes);
    document->heading = whole.data;
    sl_slice name = heading, part = sl_slice_of("0");
    const char *semicolon = memrchr(heading.bytes, ';', (size_t)heading.length);
    if (semicolon) {
        sl_slice tail = sl_slice_trim(sl_slice_from(heading, semicolon + 1 - heading.bytes));
        if (sl_slice_skip(&tail, "part") && sl_slice_is_number(sl_slice_trim(tail)))
            part = sl_slice_trim(tail);
        if (tail.length == 0 || sl_slice_is_number(sl_slice_trim(tail)))
            name = sl_slice_trim((sl_slice){heading.bytes, semicolon - heading.bytes});
    }
    if (name.length >= 2 && name.bytes[0] == '(' && name.bytes[name.length - 1] == ')')
        name = (sl_slice){name.bytes + 1, name.length - 2};
    while (part.length > 1 && part.bytes[0] == '0')
        part = sl_slice_from(part, 1);
    sl_text key = {0};
    sl_text_printf(&key, "%.*s_%.*s", (int)name.length, name.bytes, (int)part.length, part.bytes);
    document->key = key.data;
    return key.failed || whole.failed ? sl_out_of_memory(error) : SL_OK;
}

/* A comment starts with #, but so may a word in the first column, or a document's name. */
static bool is_comment(const parser *state, sl_slice line) {
    if (line.bytes[0] != '#')
        return false;
    columns row = split_at(line, true);
    return row.count < 2 || !(is_nothing(row.last) || is_brackets(row.last)) ||
           row.count <= state->word_column;
}

static sl_status read_lines(parser *state, bool *found, sl_error *error) {
    sl_input *input = state->input;
    for (int64_t size = 0;; sl_source_skip(input->source, size)) {
        sl_slice line;
        SL_TRY(sl_input_next_line(input, *found, &line, &size, error));
        bool begins =
            line.bytes && sl_skip_conll_marker(&(sl_slice){line.bytes, line.length}, "begin");
        if (!line.bytes || (begins && *found)) {
            if (state->has_header)
                sl_warn(input->log,
                        "%s:%" PRId64 ": no \"#end document\" closes this document "
                        "(was it cut short?)",
                        input->name, input->first_line);
            return SL_OK;
        }
        if (begins) {
            *found = state->has_header = input->builder.document.labelled = true;
            SL_TRY(read_heading(&input->builder.document, line, error));
        } else if (sl_skip_conll_marker(&line, "end")) {
            if (!*found)
                continue;
            sl_source_skip(input->source, size);
            return SL_OK;
        } else if (sl_slice_trim(line).length == 0) {
            SL_TRY(sl_builder_break(&input->builder, error));
        } else if (!is_comment(state, line)) {
            *found = true;
            SL_TRY(read_word(state, line, error));
        }
    }
}

sl_status sl_parse_conll(sl_input *input, bool *found, sl_error *error) {
    parser state = {.input = input, .word_column = -1};
    input->resumption = SL_RESUME_AT_NEXT_HEADER;
    sl_status status = read_lines(&state, found, error);
    if (status == SL_OK)
        status = sl_brackets_check(&state.brackets, input, error);
    sl_brackets_free(&state.brackets);
    return status;
}
