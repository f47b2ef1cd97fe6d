#include "data/read/record.h"

#include <stdlib.h>
#include <unicode/uchar.h>
#include <unicode/ustring.h>

#include "base/array.h"
#include "base/json.h"
#include "base/system.h"
#include "data/bounds.h"
#include "data/text/words.h"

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
    bool has_capitals; /* outside strings, as NaN has */
} parsing_cost;

static void add_cost(parsing_cost *cost, bool was_in_string, bool in_string, char c) {
    static const uint8_t for_mark[256] = {
        [','] = 64, [':'] = 32, ['"'] = 48, ['['] = 192, ['{'] = 255};
    cost->for_marks += was_in_string ? 0 : for_mark[(uint8_t)c];
    cost->has_capitals |= !was_in_string && (c == 'N' || c == 'I');
    cost->string_length = in_string ? cost->string_length + 1 : 0;
    cost->longest_string = sl_max(cost->longest_string, cost->string_length);
}

/* Finds where the object ends. A string cannot cross lines, so a line's end inside one ends it.
 * So does a brace at the start of a line, where no value is due. */
static sl_status measure(sl_input *input, sl_slice *object, bool *closed, parsing_cost *cost,
                         sl_error *error) {
    scanner state = {0};
    char last_mark = ':';
    for (int64_t end = 0;;) {
        SL_TRY(sl_source_peek(input->source, end + 1, object, error));
        if (end == object->length)
            return SL_OK;
        for (; end < object->length; end++) {
            char c = object->bytes[end];
            bool was_in_string = state.in_string;
            bool is_next =
                c == '{' && !strchr(":,[", last_mark) && strchr("\r\n", object->bytes[end - 1]);
            if (!sl_is_blank(c))
                last_mark = c;
            scan(&state, c);
            add_cost(cost, was_in_string, state.in_string, c);
            if (state.depth == 0 || is_next || (state.in_string && (c == '\n' || c == '\r'))) {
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

static sl_status reserve_for_parsing(sl_allowance *allowance, sl_slice object, parsing_cost cost,
                                     sl_error *error) {
    int64_t bytes = (6 + 3 * cost.has_capitals) * object.length + cost.for_marks;
    SL_TRY(sl_allowance_take(allowance, bytes + SL_BYTES_TO_SPLIT * cost.longest_string, error));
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

/* Python writes these for numbers that JSON lacks, and for pandas' missing values. */
static void copy_with_nulls(sl_text *text, sl_slice object) {
    for (scanner state = {0}; object.length > 0;) {
        if (!state.in_string &&
            (sl_slice_skip(&object, "NaN") || sl_slice_skip(&object, "Infinity") ||
             sl_slice_skip(&object, "-Infinity"))) {
            sl_text_add(text, "null");
            continue;
        }
        scan(&state, object.bytes[0]);
        sl_text_append(text, object.bytes, 1);
        object = sl_slice_from(object, 1);
    }
}

static sl_status parse(sl_slice source, bool may_have_nan, json_t **object, json_error_t *fault,
                       sl_error *error) {
    sl_text copy = {0};
    if (may_have_nan) {
        copy_with_nulls(&copy, source);
        source = (sl_slice){copy.data, copy.length};
    }
    const size_t flags = JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL;
    sl_status status =
        copy.failed ? sl_out_of_memory(error)
                    : sl_json_parse(source.bytes, source.length, flags, object, fault, error);
    sl_text_free(&copy);
    return status;
}

sl_status sl_record_create(sl_record **record, json_t *object, int64_t members,
                           const sl_input *input, sl_error *error) {
    if (!(*record = sl_allocate(1, sizeof **record))) {
        json_decref(object);
        return sl_out_of_memory(error);
    }
    **record = (sl_record){.object = object,
                           .taken = json_object(),
                           .members = sl_allocate(members, sizeof(sl_slice)),
                           .line = input->line,
                           .allowance.source = input->source,
                           .part = -1};
    return object && (*record)->taken && (*record)->members ? SL_OK : sl_out_of_memory(error);
}

static sl_status keep_source(sl_record *record, sl_slice source, sl_error *error) {
    copy_as_one_line(&record->source, source);
    if (record->source.failed)
        return sl_out_of_memory(error);
    sl_slice rest = {record->source.data, record->source.length};
    for (size_t i = 0; i < json_object_size(record->object); i++)
        record->members[i] = next_member(&rest);
    return SL_OK;
}

sl_status sl_record_read(sl_input *input, sl_record **record, sl_error *error) {
    *record = NULL;
    bool found = false, closed = false;
    sl_status status = find_object(input, &found, error);
    input->resumption = input->inside_array ? SL_RESUME_NOWHERE : SL_RESUME_AT_NEXT_LINE;
    if (status != SL_OK || !found)
        return status;
    sl_slice source;
    parsing_cost cost = {0};
    sl_allowance allowance = {input->source, 0};
    SL_TRY(measure(input, &source, &closed, &cost, error));
    SL_TRY(reserve_for_parsing(&allowance, source, cost, error));
    json_error_t fault;
    json_t *object;
    SL_TRY(parse(source, cost.has_capitals, &object, &fault, error));
    status = object
                 ? sl_record_create(record, object, (int64_t)json_object_size(object), input, error)
                 : explain(input, source, closed, &fault, error);
    if (status == SL_OK) {
        (*record)->allowance = allowance;
        status = keep_source(*record, source, error);
    }
    if (closed) {
        sl_source_skip(input->source, source.length);
        input->resumption = SL_RESUME_HERE;
    }
    return status;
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

bool sl_names_match(const char *a, const char *b) {
    enum { LONGEST = 256 };
    UChar units[2][LONGEST];
    int32_t lengths[2];
    UErrorCode code = U_ZERO_ERROR;
    u_strFromUTF8(units[0], LONGEST, &lengths[0], a, -1, &code);
    u_strFromUTF8(units[1], LONGEST, &lengths[1], b, -1, &code);
    return U_FAILURE(code) ? strcmp(a, b) == 0
                           : u_strCaseCompare(units[0], lengths[0], units[1], lengths[1],
                                              U_FOLD_CASE_DEFAULT, &code) == 0;
}

const char *sl_record_key(const sl_record *record, const char *name) {
    void *at = json_object_iter_at(record->object, name);
    if (at)
        return json_object_iter_key(at);
    for (at = json_object_iter(record->object); at; at = json_object_iter_next(record->object, at))
        if (sl_names_match(json_object_iter_key(at), name))
            return json_object_iter_key(at);
    return NULL;
}
