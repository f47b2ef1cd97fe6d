#include "data/read/record.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/json.h"
#include "base/system.h"
#include "data/bounds.h"

/* Follows JSON's strings and brackets; checking the rest is jansson's job. */
typedef struct {
    int depth;
    bool in_string, escaped;
} scanner;

static inline void scan(scanner *state, char c) {
    if (state->escaped)
        state->escaped = false;
    else if (state->in_string && c == '\\')
        state->escaped = true;
    else if (c == '"')
        state->in_string = !state->in_string;
    else if (!state->in_string)
        state->depth += (c == '{' || c == '[') - (c == '}' || c == ']');
}

/* Removes and returns the first `"key": value` after a brace or a comma. */
static sl_slice next_member(sl_slice *rest) {
    scanner state = {0};
    int64_t end = 1;
    for (; end < rest->length - 1; end++) {
        if (rest->bytes[end] == ',' && !state.in_string && state.depth == 0)
            break;
        scan(&state, rest->bytes[end]);
    }
    sl_slice member = sl_slice_trim((sl_slice){rest->bytes + 1, end - 1});
    *rest = sl_slice_from(*rest, end);
    return member;
}

/* Skips to the next object, past blanks and the punctuation of an array of records. */
static sl_status find_object(sl_input *input, bool *found, sl_error *error) {
    for (;;) {
        sl_slice ahead;
        SL_TRY(sl_source_peek(input->source, 1, &ahead, error));
        input->line = sl_source_line(input->source, 0);
        if (ahead.length == 0 && input->inside_array)
            return sl_fail(error, "the array of documents never closes (was the file cut short?)");
        char c = ahead.bytes[0];
        *found = c == '{';
        if (*found || ahead.length == 0)
            return SL_OK;
        sl_slice rest = ahead;
        if (c == (input->inside_array ? ']' : '['))
            input->inside_array = !input->inside_array;
        else if (!sl_is_blank(c) && c != ',' && !sl_slice_skip(&rest, "\xef\xbb\xbf"))
            break;
        sl_source_skip(input->source, sl_max(1, ahead.length - rest.length));
    }
    sl_slice ahead;
    SL_TRY(sl_source_peek(input->source, 1, &ahead, error));
    sl_slice start = sl_slice_until(&ahead, "\r\n");
    return sl_fail(error,
                   "expected a JSON object such as {\"text\": \"...\"}, not: %.*s (for plain text, "
                   "use --from text)",
                   SL_QUOTE(start));
}

/* What parsing an object takes: jansson's tree, the copies of the text, and the document. */
typedef struct {
    int64_t for_marks;
    int64_t longest_string; /* which may be raw text */
    int64_t string_length;
} parsing_cost;

static void add_cost(parsing_cost *cost, bool was_in_string, bool in_string, char c) {
    static const uint8_t for_mark[256] = {
        [','] = 64, [':'] = 32, ['"'] = 48, ['['] = 192, ['{'] = 255};
    cost->for_marks += was_in_string ? 0 : for_mark[(uint8_t)c];
    cost->string_length = in_string ? cost->string_length + 1 : 0;
    cost->longest_string = sl_max(cost->longest_string, cost->string_length);
}

/* Finds where the object ends. A string cannot cross lines, so a line's end inside one ends it. */
static sl_status measure(sl_input *input, sl_slice *object, bool *closed, parsing_cost *cost,
                         sl_error *error) {
    scanner state = {0};
    for (int64_t end = 0;;) {
        SL_TRY(sl_source_peek(input->source, end + 1, object, error));
        if (end == object->length)
            return SL_OK;
        for (; end < object->length; end++) {
            char c = object->bytes[end];
            bool was_in_string = state.in_string;
            scan(&state, c);
            add_cost(cost, was_in_string, state.in_string, c);
            if (state.depth == 0 || (state.in_string && (c == '\n' || c == '\r'))) {
                *closed = state.depth == 0;
                object->length = end + *closed;
                return SL_OK;
            }
            if (state.depth > SL_MOST_JSON_DEPTH)
                return sl_fail(error, "the JSON nests deeper than the limit of %d levels",
                               SL_MOST_JSON_DEPTH);
            if (end + 1 >= SL_MOST_BYTES)
                return sl_fail(error,
                               "the record is longer than the limit of %s; split the document, or "
                               "look for a missing bracket",
                               sl_label_bytes(SL_MOST_BYTES).text);
        }
    }
}

static sl_status reserve_for_parsing(sl_source *source, sl_slice object, parsing_cost cost,
                                     sl_error *error) {
    int64_t bytes = 6 * object.length + cost.for_marks;
    SL_TRY(sl_source_reserve(source, bytes + SL_BYTES_TO_SPLIT * cost.longest_string, error));
    return sl_can_allocate(bytes) ? SL_OK : sl_out_of_memory(error);
}

static sl_status explain(sl_input *input, sl_slice object, bool closed, const json_error_t *fault,
                         sl_error *error) {
    int64_t position = sl_min(fault->position, object.length);
    /* After a line that was cut short, the parser stumbles on the next one's opening. */
    const char *line_end = memrchr(object.bytes, '\n', (size_t)position);
    bool at_next_record = line_end && line_end[1] == '{';
    if (!closed && (position >= sl_slice_trim(object).length || at_next_record))
        return sl_fail(error, "this JSON record is cut short: it ends before its closing brace");
    input->line = sl_source_line(input->source, sl_max(position - 1, 0));
    return sl_fail(error, "invalid JSON at column %d: %s", fault->column, fault->text);
}

static void copy_as_one_line(sl_text *text, sl_slice object) {
    while (object.length > 0) {
        sl_slice line = sl_slice_until(&object, "\r\n");
        sl_text_append(text, line.bytes, line.length);
        object = sl_slice_trim(object);
    }
}

sl_status sl_record_read(sl_input *input, sl_record **record, sl_error *error) {
    *record = NULL;
    bool found = false, closed = false;
    SL_TRY(find_object(input, &found, error));
    if (!found)
        return SL_OK;
    sl_slice source;
    parsing_cost cost = {0};
    SL_TRY(measure(input, &source, &closed, &cost, error));
    SL_TRY(reserve_for_parsing(input->source, source, cost, error));
    json_error_t fault;
    json_t *object;
    SL_TRY(sl_json_parse(source.bytes, source.length,
                         JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &object,
                         &fault, error));
    if (!object)
        return explain(input, source, closed, &fault, error);
    sl_record *read = sl_allocate(1, sizeof *read);
    if (!read) {
        json_decref(object);
        return sl_out_of_memory(error);
    }
    *read = (sl_record){.object = object, .taken = json_object(), .line = input->line, .part = -1};
    copy_as_one_line(&read->source, source);
    sl_source_skip(input->source, source.length);
    int64_t count = (int64_t)json_object_size(object);
    read->members = sl_allocate(count, sizeof *read->members);
    if (!read->taken || read->source.failed || !read->members) {
        sl_record_free(read);
        return sl_out_of_memory(error);
    }
    sl_slice rest = {read->source.data, read->source.length};
    for (int64_t i = 0; i < count; i++)
        read->members[i] = next_member(&rest);
    *record = read;
    return SL_OK;
}

void sl_record_free(sl_record *record) {
    if (!record)
        return;
    json_decref(record->object);
    json_decref(record->taken);
    sl_text_free(&record->source);
    free(record->members);
    free(record);
}

json_t *sl_record_get(const sl_record *record, const char *key) {
    json_t *value = json_object_get(record->object, key);
    return json_is_null(value) ? NULL : value;
}

json_t *sl_record_take(sl_record *record, const char *key) {
    record->failed |= json_object_set_new(record->taken, key, json_null()) != 0;
    return sl_record_get(record, key);
}
