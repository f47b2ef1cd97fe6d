#include "data/read/table/header.h"

#include "base/array.h"
#include "data/read/record.h"

enum { MOST_TITLE_ROWS = 20, ROWS_COMPARED = 200, LONGEST_HEADING = 64, LONGEST_HEADER = 1 << 20 };

static const char separators[] = ",\t;|";
enum { SEPARATORS = sizeof separators - 1 };

static bool has_cell(const sl_row *row, const char *name) {
    for (int64_t i = 0; i < row->count; i++)
        if (sl_names_match(sl_row_cell(row, i).bytes, name))
            return true;
    return false;
}

/* As in "id, text". */
static bool is_spaced(sl_source *source, const sl_row *row, char separator) {
    sl_slice ahead;
    sl_source_peek(source, 0, &ahead, &(sl_error){0});
    bool is_quoted = false;
    for (int64_t at = row->start; at + 1 < row->end; at++) {
        is_quoted ^= ahead.bytes[at] == '"';
        if (!is_quoted && ahead.bytes[at] == separator && ahead.bytes[at + 1] == ' ')
            return true;
    }
    return false;
}

static bool has_number(const sl_row *row) {
    for (int64_t i = 0; i < row->count; i++)
        if (sl_slice_is_number(sl_row_cell(row, i)))
            return true;
    return false;
}

static void swap_in(sl_header *header, sl_row *row, char separator, bool has_field) {
    sl_row old = header->row;
    *header = (sl_header){.row = *row, .style.separator = separator, .has_field = has_field};
    *row = old;
}

/* One separator's way through the first rows. */
typedef struct {
    int64_t offset, widest;
} search;

/* A title has fewer cells than the header. Else the cell that matches is data. */
static sl_status try_row(sl_header *header, sl_row *row, search *s, char separator,
                         sl_source *source, const char *field, sl_error *error) {
    if (s->offset > LONGEST_HEADER)
        return SL_OK;
    SL_TRY(sl_row_peek(row, source, s->offset, (sl_row_style){separator, true}, error));
    bool has_field =
        (s->widest <= 1 || (s->widest < row->filled && !has_number(row))) && has_cell(row, field);
    bool has_title = s->widest > 0 && !sl_starts_with(sl_row_cell(row, 0).bytes, "sep=");
    s->offset = row->end;
    if (!sl_starts_with(sl_row_cell(row, 0).bytes, "sep=")) /* Excel's note of the separator */
        s->widest = sl_max(s->widest, row->filled);
    bool is_wider = row->filled > header->row.filled;
    bool is_likelier = header->row.filled <= 1 || row->start == header->row.start;
    if (has_field ? !header->has_field || is_wider
                  : !header->has_field && is_wider && is_likelier) {
        swap_in(header, row, separator, has_field);
        header->has_title = has_title;
    }
    return SL_OK;
}

sl_status sl_find_header(sl_header *header, sl_source *source, const char *field, sl_error *error) {
    search searches[SEPARATORS] = {0};
    sl_row row = {0};
    sl_status status = SL_OK;
    *header = (sl_header){0};
    for (int number = 0; number <= MOST_TITLE_ROWS && !header->has_field; number++)
        for (int i = 0; i < SEPARATORS; i++)
            SL_CHECK(try_row(header, &row, &searches[i], separators[i], source, field, error));
    if (header->row.count > 1)
        header->style.trims = is_spaced(source, &header->row, header->style.separator);
    else
        header->style.separator = '\0';
done:
    sl_row_free(&row);
    return status;
}

/* Not as in "Pens, text, ink" or "He paid 1,000 pounds." */
static bool could_head(sl_source *source, const sl_row *row, char separator) {
    for (int64_t i = 0; i < row->count; i++) {
        sl_slice cell = sl_row_cell(row, i), next = sl_row_cell(row, i + 1);
        if (cell.length > LONGEST_HEADING || (i == 0 && sl_slice_is_number(cell)) ||
            (cell.length > 0 && strchr(".!", cell.bytes[cell.length - 1])) ||
            (cell.length > 0 && sl_is_digit(cell.bytes[cell.length - 1]) &&
             sl_is_digit(next.bytes[0])))
            return false;
    }
    return row->filled >= 2 && !row->is_misquoted && !is_spaced(source, row, separator);
}

sl_status sl_has_text_column(sl_source *source, bool *has_one, sl_error *error) {
    sl_row row = {0};
    sl_status status = SL_OK;
    *has_one = false;
    for (int i = 0; i < SEPARATORS && !*has_one && status == SL_OK; i++) {
        status = sl_row_peek(&row, source, 0, (sl_row_style){separators[i], true}, error);
        *has_one =
            status == SL_OK && could_head(source, &row, separators[i]) && has_cell(&row, "text");
    }
    sl_row_free(&row);
    return status;
}

/* "1", "a.", "Ada:" or a bullet before a tab makes a list, and a tab first is an indent. */
static bool could_be_data(const sl_row *row, char separator) {
    sl_slice first = sl_row_cell(row, 0);
    return separator == '\t' && row->filled >= 2 && first.length > 0 &&
           (row->count > 2 || !sl_is_digit(first.bytes[0])) &&
           !strchr(".):-*", first.bytes[first.length - 1]) && (uint8_t)first.bytes[0] != 0xe2;
}

static sl_status has_even_rows(sl_source *source, sl_row *row, char separator, bool *is_even,
                               sl_error *error) {
    int64_t offset = 0, width = 0, rows = 0, fewest = 2;
    for (int seen = 0; seen < ROWS_COMPARED && offset < LONGEST_HEADER; seen++, offset = row->end) {
        SL_TRY(sl_row_peek(row, source, offset, (sl_row_style){separator, false}, error));
        if (row->count == 0)
            break;
        if (!width && row->filled <= 1 && seen < 3) /* a title */
            continue;
        if (!width && !could_head(source, row, separator)) {
            if (!could_be_data(row, separator))
                return SL_OK;
            fewest++;
        }
        if (!width && separator != '\t' && memchr(row->bytes.data, ' ', (size_t)row->bytes.length))
            fewest++; /* it may be prose that lacks a space after a comma */
        if (width && row->count != width)
            return SL_OK;
        width = row->count;
        rows++;
    }
    *is_even = rows >= fewest;
    return SL_OK;
}

sl_status sl_looks_like_table(sl_source *source, bool *is_one, sl_error *error) {
    sl_row row = {0};
    sl_status status = SL_OK;
    *is_one = false;
    for (int i = 0; i < SEPARATORS && !*is_one && status == SL_OK; i++)
        status = has_even_rows(source, &row, separators[i], is_one, error);
    sl_row_free(&row);
    return status;
}
