#include "data/read/table/row.h"

#include <csv.h>
#include <stdlib.h>

#include "base/array.h"
#include "data/bounds.h"

enum { BUFFER_STEP = 1 << 16, BYTES_A_BYTE = 8 };

typedef struct {
    sl_row *row;
    bool ended;
} filling;

static void take_cell(void *bytes, size_t length, void *context) {
    sl_row *row = ((filling *)context)->row;
    if (row->count > SL_MOST_COLUMNS)
        return;
    if (SL_RESERVE(row->starts, row->capacity, row->count + 2, &(sl_error){0}) != SL_OK) {
        row->bytes.failed = true;
        return;
    }
    row->starts[row->count++] = row->bytes.length;
    sl_text_append(&row->bytes, length ? bytes : "", (int64_t)length);
    sl_text_append(&row->bytes, "", 1);
    row->starts[row->count] = row->bytes.length;
    row->filled += sl_slice_trim((sl_slice){bytes, (int64_t)length}).length > 0;
}

static void end_row(int character, void *context) {
    (void)character;
    ((filling *)context)->ended = true;
}

static int is_never_space(unsigned char c) {
    (void)c;
    return 0;
}

/* A line at a time, so that a row from a pipe waits for no other. */
static sl_status feed(struct csv_parser *parser, filling *f, sl_source *source, bool one_line,
                      sl_error *error) {
    sl_row *row = f->row;
    for (bool goes_on = true; goes_on; goes_on = !f->ended && !one_line && !csv_error(parser)) {
        int64_t from = row->end;
        sl_slice line;
        SL_TRY(sl_source_peek_line(source, &row->end, &line, error));
        if (!line.bytes)
            break;
        if (row->end - row->start > SL_MOST_BYTES)
            return sl_fail(error,
                           "the row is longer than the limit of %s; split the document, or look "
                           "for a quotation mark that is never closed",
                           sl_label_bytes(SL_MOST_BYTES).text);
        SL_TRY(sl_source_reserve(source, BYTES_A_BYTE * row->end, error));
        csv_parse(parser, line.bytes, (size_t)(row->end - from), take_cell, end_row, f);
    }
    return SL_OK;
}

typedef enum { STRICT, LENIENT_LINE, UNQUOTED_LINE } quoting;

static sl_status parse(sl_row *row, sl_source *source, sl_row_style style, quoting quotes,
                       sl_error *error) {
    struct csv_parser parser;
    csv_init(&parser, quotes == STRICT ? CSV_STRICT | CSV_STRICT_FINI : 0);
    csv_set_delim(&parser, (unsigned char)style.separator);
    csv_set_blk_size(&parser, BUFFER_STEP);
    if (!style.trims)
        csv_set_space_func(&parser, is_never_space);
    if (quotes == UNQUOTED_LINE)
        csv_set_quote(&parser, 0xff); /* which UTF-8 never has */
    sl_text_clear(&row->bytes);
    row->count = row->filled = 0;
    row->end = row->start;
    filling f = {row, false};
    sl_status status = feed(&parser, &f, source, quotes != STRICT, error);
    bool is_open = parser.quoted && !f.ended && quotes == LENIENT_LINE;
    if (!f.ended && !csv_error(&parser))
        csv_fini(&parser, take_cell, end_row, &f);
    int fault = csv_error(&parser);
    csv_free(&parser);
    SL_TRY(status);
    if (row->bytes.failed || fault > CSV_EPARSE)
        return sl_out_of_memory(error);
    row->is_misquoted = fault == CSV_EPARSE || is_open;
    return SL_OK;
}

sl_status sl_row_peek(sl_row *row, sl_source *source, int64_t offset, sl_row_style style,
                      sl_error *error) {
    sl_slice line;
    do {
        row->start = offset;
        SL_TRY(sl_source_peek_line(source, &offset, &line, error));
    } while (line.bytes && sl_slice_trim(line).length == 0);
    if (line.bytes && sl_slice_skip(&line, "\xef\xbb\xbf")) /* of files joined end to end */
        row->start += 3;
    SL_TRY(parse(row, source, style, STRICT, error));
    /* Hand-written rows have such as 5" nail. TSV often has no quoting at all. */
    if (row->is_misquoted)
        SL_TRY(parse(row, source, style, style.separator == '\t' ? UNQUOTED_LINE : LENIENT_LINE,
                     error));
    if (row->count == 0 && line.bytes) /* it had only the mark */
        take_cell("", 0, &(filling){row, false});
    return row->bytes.failed ? sl_out_of_memory(error) : SL_OK;
}

sl_status sl_row_unquote(sl_row *row, sl_source *source, sl_row_style style, sl_error *error) {
    return parse(row, source, style, UNQUOTED_LINE, error);
}

sl_slice sl_row_cell(const sl_row *row, int64_t column) {
    if (column >= row->count)
        return sl_slice_of("");
    int64_t start = row->starts[column];
    return (sl_slice){row->bytes.data + start, row->starts[column + 1] - start - 1};
}

void sl_row_free(sl_row *row) {
    sl_text_free(&row->bytes);
    free(row->starts);
    *row = (sl_row){0};
}
