/* CSV and TSV. Each row becomes a record, as if it were a line of JSON Lines. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/json.h"
#include "data/bounds.h"
#include "data/read/dialects.h"
#include "data/read/record.h"
#include "data/read/table/header.h"
#include "data/text/words.h"

/* A cell is in the row, a JSON string, and twice as JSON text, where a byte may take six. */
enum { BYTES_A_BYTE = 4, BYTES_A_PASSED_BYTE = 24, BYTES_A_LISTED_BYTE = 128, BYTES_A_CELL = 512 };

struct sl_table {
    sl_header header;
    sl_string_table keys; /* one for each column, made distinct */
    int64_t text_column;
    sl_row row;
    bool after_bad_row; /* so a short one is likely the rest of its cell */
};

void sl_table_free(sl_table *table) {
    if (!table)
        return;
    sl_row_free(&table->header.row);
    sl_row_free(&table->row);
    sl_string_table_free(&table->keys);
    free(table);
}

static sl_status check_width(const sl_row *row, sl_error *error) {
    if (row->count <= SL_MOST_COLUMNS)
        return SL_OK;
    return sl_fail(error, "the row has more than the limit of %s cells; leave some columns out",
                   sl_label_count(SL_MOST_COLUMNS).text);
}

static sl_status no_text_column(const sl_row *header, const char *field, sl_error *error) {
    sl_error_set(error, "this table has no column \"%.40s\"", field);
    for (int64_t i = 0; i < sl_min(header->count, SL_MOST_KEYS_SHOWN); i++)
        sl_error_append(error, "%s\"%.*s\"", i ? ", " : "; its columns are ",
                        SL_QUOTE(sl_row_cell(header, i)));
    sl_error_append(error,
                    "%s. Name the one with the text by --text-field. If it has no header, add "
                    "one; if it is no table, use --from text",
                    header->count > SL_MOST_KEYS_SHOWN ? " and more" : "");
    return SL_ERROR;
}

/* A column without a name, or with an earlier one's, is called "column 3". */
static sl_status name_columns(sl_table *table, const char *field, sl_error *error) {
    const sl_row *header = &table->header.row;
    int64_t matches = 0, exact_matches = 0;
    for (int32_t column = 0, number; column < header->count; column++) {
        sl_slice name = sl_row_cell(header, column);
        bool is_exact = sl_slice_is(name, field), is_match = sl_names_match(name.bytes, field);
        if (is_exact || (is_match && !exact_matches))
            table->text_column = column;
        matches += is_match;
        exact_matches += is_exact;
        char spare[32];
        for (int32_t tried = column + 1; table->keys.count == column; tried += SL_MOST_COLUMNS) {
            if (name.length)
                SL_TRY(sl_string_table_number(&table->keys, name, &number, error));
            name = (sl_slice){spare, snprintf(spare, sizeof spare, "column %d", tried)};
        }
    }
    if (matches > 1 && exact_matches != 1)
        return sl_fail(error, "several columns are called \"%.40s\"; rename all but one", field);
    return SL_OK;
}

static sl_status read_header(sl_input *input, sl_error *error) {
    sl_table *table = input->table = sl_allocate(1, sizeof *table);
    if (!table)
        return sl_out_of_memory(error);
    const char *field = input->options->text_field ? input->options->text_field : "text";
    const sl_row *row = &table->header.row;
    SL_TRY(sl_find_header(&table->header, input->source, field, error));
    input->line = sl_source_line(input->source, row->start);
    SL_TRY(check_width(row, error));
    if (row->count == 0)
        return SL_OK;
    if (!table->header.has_field)
        return no_text_column(row, field, error);
    SL_TRY(name_columns(table, field, error));
    if (table->header.has_title)
        sl_note(input->log, "%s:%" PRId64 ": this is the header, and the rows above are not read",
                input->name, input->line);
    sl_source_skip(input->source, row->end);
    return SL_OK;
}

/* In TSV without quoting, a line that starts a quotation would take in the lines up to its end. */
static sl_status undo_joined_lines(sl_table *table, sl_source *source, sl_error *error) {
    sl_row *row = &table->row;
    sl_row_style style = table->header.style;
    size_t length = (size_t)row->bytes.length;
    if (style.separator != '\t' || !length || !memchr(row->bytes.data, '\t', length) ||
        !memchr(row->bytes.data, '\n', length))
        return SL_OK;
    int64_t start = row->start, columns = table->keys.count;
    SL_TRY(sl_row_unquote(row, source, style, error));
    bool is_whole = row->count == columns;
    SL_TRY(sl_row_peek(row, source, row->end, style, error));
    SL_TRY(sl_row_unquote(row, source, style, error));
    is_whole &= row->count == columns;
    row->start = start;
    return is_whole ? sl_row_unquote(row, source, style, error)
                    : sl_row_peek(row, source, start, style, error);
}

/* An empty row, or the header again. With one column, "" is an empty text. */
static bool holds_no_document(const sl_table *table) {
    const sl_text *own = &table->row.bytes, *header = &table->header.row.bytes;
    return table->keys.count > 1 &&
           (table->row.filled == 0 || sl_slices_equal((sl_slice){own->data, own->length},
                                                      (sl_slice){header->data, header->length}));
}

static sl_status check_cells(sl_input *input, sl_error *error) {
    const sl_table *table = input->table;
    const sl_row *row = &table->row;
    SL_TRY(check_width(row, error));
    if (row->is_misquoted)
        return sl_fail(error, "a quotation mark opens a cell here, and none closes it before a "
                              "separator; inside a quoted cell, write \" as \"\"");
    int64_t count = row->count;
    while (count > table->keys.count && sl_slice_trim(sl_row_cell(row, count - 1)).length == 0)
        count--;
    if (count > table->keys.count || count <= table->text_column ||
        (count < table->keys.count && table->after_bad_row))
        return sl_fail(error,
                       "this row has %" PRId64 " cell%s, and the header %d; put quotation marks "
                       "around a cell that holds a separator or a line end",
                       count, count == 1 ? "" : "s", table->keys.count);
    if (count < table->keys.count && sl_first_warning(input, SL_WARNED_SHORT_ROW))
        sl_warn(input->log,
                "%s:%" PRId64 ": rows with fewer cells than the header, here and below, are filled "
                "up with empty ones (is a cell with a line end not quoted?)",
                input->name, input->line);
    return SL_OK;
}

/* pandas writes a list as Python does. Of its strings only the keys matter, which are plain. */
static void from_python(char *list) {
    char quote = '\0';
    for (char *c = list; *c; c++) {
        if (quote && *c == '\\' && c[1]) {
            memset(c++, ' ', 2);
        } else if (quote ? *c == quote : *c == '"' || *c == '\'') {
            quote = (char)(quote ? '\0' : *c);
            *c = '"';
        } else if (quote) {
            *c = (char)(*c == '"' ? ' ' : *c);
        } else if (strchr("()TF", *c)) {
            *c = (char)(*c == '(' ? '[' : *c == ')' ? ']' : *c - 'A' + 'a');
        } else if (strncmp(c, "None", 4) == 0) {
            memmove(c, (char[]){'n', 'u', 'l', 'l'}, 4);
        }
    }
}

static sl_status parse_list(sl_slice cell, json_t **value, sl_error *error) {
    json_error_t cause;
    SL_TRY(sl_json_parse(cell.bytes, cell.length, JSON_DECODE_INT_AS_REAL, value, &cause, error));
    if (*value)
        return SL_OK;
    char *copy = NULL;
    SL_TRY(sl_set_string(&copy, cell, error));
    from_python(copy);
    sl_status status =
        sl_json_parse(copy, cell.length, JSON_DECODE_INT_AS_REAL, value, &cause, error);
    free(copy);
    return status;
}

static int append_dumped(const char *bytes, size_t length, void *text) {
    sl_text_append(text, bytes, (int64_t)length);
    return 0;
}

static void append_string(sl_text *text, sl_slice string) {
    json_t *value = json_stringn(string.bytes, (size_t)string.length);
    text->failed |= json_dump_callback(value, append_dumped, text, JSON_ENCODE_ANY) != 0;
    json_decref(value);
}

static sl_status add_cell(const sl_input *input, sl_record *record, int32_t column,
                          sl_error *error) {
    const sl_table *table = input->table;
    const char *mentions = input->options->mentions_field;
    sl_slice key = sl_string_table_at(&table->keys, column),
             cell = sl_row_cell(&table->row, column);
    bool is_text = column == table->text_column, is_blank = sl_slice_trim(cell).length == 0;
    bool is_list = !is_text && (sl_slice_is(key, "clusters") ||
                                (mentions && sl_names_match(key.bytes, mentions)));
    int64_t a_byte = is_text   ? SL_BYTES_TO_SPLIT
                     : is_list ? BYTES_A_LISTED_BYTE
                               : BYTES_A_PASSED_BYTE;
    SL_TRY(sl_allowance_take(&record->allowance,
                             BYTES_A_CELL + (BYTES_A_BYTE + a_byte) * (key.length + cell.length),
                             error));
    if (is_blank && sl_row_cell(&table->header.row, column).length == 0)
        return SL_OK;
    json_t *value = is_list && is_blank ? json_null() : NULL;
    if (is_list && !is_blank)
        SL_TRY(parse_list(cell, &value, error));
    int64_t start = record->source.length;
    append_string(&record->source, key);
    sl_text_add(&record->source, ": ");
    append_string(&record->source, is_text ? sl_slice_of("") : cell);
    record->members[json_object_size(record->object)].length = record->source.length - start;
    value = value ? value : json_stringn(cell.bytes, (size_t)cell.length);
    return json_object_set_new(record->object, key.bytes, value) == 0 && !record->source.failed
               ? SL_OK
               : sl_out_of_memory(error);
}

static sl_status make_record(sl_input *input, sl_error *error) {
    const sl_table *table = input->table;
    SL_TRY(sl_record_create(&input->record, json_object(), table->keys.count, input, error));
    sl_record *record = input->record;
    record->text_key = sl_string_table_at(&table->keys, (int32_t)table->text_column).bytes;
    for (int32_t column = 0; column < table->keys.count; column++)
        SL_TRY(add_cell(input, record, column, error));
    const char *member = record->source.data;
    for (size_t i = 0; i < json_object_size(record->object); member += record->members[i++].length)
        record->members[i].bytes = member;
    return SL_OK;
}

sl_status sl_parse_table(sl_input *input, bool *found, sl_error *error) {
    if (!input->table)
        SL_TRY(read_header(input, error));
    sl_table *table = input->table;
    do {
        input->line = sl_source_line(input->source, 0);
        SL_TRY(sl_row_peek(&table->row, input->source, 0, table->header.style, error));
        SL_TRY(undo_joined_lines(table, input->source, error));
        input->line = sl_source_line(input->source, table->row.start);
        sl_source_skip(input->source, table->row.end);
    } while (table->row.count > 0 && holds_no_document(table));
    if (table->row.count == 0)
        return SL_OK;
    input->resumption = SL_RESUME_HERE;
    sl_status status = check_cells(input, error);
    table->after_bad_row = status != SL_OK;
    SL_TRY(status);
    SL_TRY(make_record(input, error));
    sl_row_free(&table->row);
    *found = true;
    return sl_read_record(input, error);
}
