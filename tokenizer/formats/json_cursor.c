#include "tokenizer/formats/json_cursor.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

sl_json_cursor sl_json_cursor_on(const sl_text *text) {
    const char *start = sl_text_string(text);
    int mark = sl_starts_with(start, "\xef\xbb\xbf") ? 3 : 0;
    return (sl_json_cursor){.start = start, .at = start + mark, .end = start + text->length};
}

char sl_json_cursor_peek(sl_json_cursor *cursor) {
    if (cursor->failed)
        return '\0';
    while (*cursor->at == ' ' || *cursor->at == '\n' || *cursor->at == '\r' || *cursor->at == '\t')
        cursor->at++;
    return *cursor->at;
}

static bool take(sl_json_cursor *cursor, char wanted) {
    bool found = sl_json_cursor_peek(cursor) == wanted;
    cursor->at += found;
    return found;
}

static void expect(sl_json_cursor *cursor, char wanted) {
    cursor->failed = !take(cursor, wanted);
}

bool sl_json_cursor_next(sl_json_cursor *cursor, const char *brackets, int64_t index) {
    if (index == 0)
        expect(cursor, brackets[0]);
    if (take(cursor, brackets[1]))
        return false;
    if (index > 0)
        expect(cursor, ',');
    return !cursor->failed;
}

/* The value of \uXXXX, or -1. */
static int32_t code_unit(const char *at) {
    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    char digits[5] = "";
    for (int i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)at[2 + i]))
            return -1;
        digits[i] = at[2 + i];
    }
    return (int32_t)strtol(digits, NULL, 16);
}

/* Returns the escape's length, or 0 if it is wrong. */
static int decode_escape(const char *at, int32_t *code) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = at[1] ? strchr(letters, at[1]) : NULL;
    *code = letter ? (uint8_t)meanings[letter - letters] : code_unit(at);
    if (*code <= 0)
        return 0;
    if (*code < 0xd800 || *code > 0xdfff)
        return letter ? 2 : 6;
    int32_t low = code_unit(at + 6);
    if (*code >= 0xdc00 || low < 0xdc00 || low > 0xdfff)
        return 0;
    *code = 0x10000 + ((*code - 0xd800) << 10) + (low - 0xdc00);
    return 12;
}

/* Past the characters that stand for themselves. */
static const char *plain_end(const char *at, const char *end) {
    while ((uint8_t)*at >= ' ' && *at != '"' && *at != '\\') {
        int32_t code;
        int64_t size =
            (uint8_t)*at < 0x80 ? 1 : utf8proc_iterate((const uint8_t *)at, end - at, &code);
        if (size <= 0)
            break;
        at += size;
    }
    return at;
}

void sl_json_cursor_string(sl_json_cursor *cursor, sl_text *string) {
    expect(cursor, '"');
    while (!cursor->failed) {
        const char *stop = plain_end(cursor->at, cursor->end);
        sl_text_append(string, cursor->at, stop - cursor->at);
        cursor->at = stop + (*stop == '"');
        if (*stop == '"')
            return;
        int32_t code = 0;
        int length = *stop == '\\' ? decode_escape(stop, &code) : 0;
        uint8_t bytes[4];
        sl_text_append(string, (char *)bytes, length ? utf8proc_encode_char(code, bytes) : 0);
        cursor->at += length;
        cursor->failed = length == 0;
    }
}

void sl_json_cursor_key(sl_json_cursor *cursor, sl_text *key) {
    sl_json_cursor_string(cursor, key);
    expect(cursor, ':');
}

static bool ends_value(char next) {
    return next == ',' || next == ']' || next == '}';
}

int32_t sl_json_cursor_id(sl_json_cursor *cursor) {
    int64_t id = isdigit((unsigned char)sl_json_cursor_peek(cursor)) ? 0 : -1;
    while (id >= 0 && id <= INT32_MAX && isdigit((unsigned char)*cursor->at))
        id = 10 * id + (*cursor->at++ - '0');
    if (id <= INT32_MAX && ends_value(sl_json_cursor_peek(cursor)))
        return (int32_t)id;
    sl_json_cursor_skip(cursor);
    return -1;
}

double sl_json_cursor_number(sl_json_cursor *cursor) {
    char first = sl_json_cursor_peek(cursor), *end = NULL;
    double number = first == '-' || isdigit((unsigned char)first) ? strtod(cursor->at, &end) : 0;
    if (end && end > cursor->at)
        cursor->at = end;
    else
        cursor->failed = true;
    return number;
}

void sl_json_cursor_skip(sl_json_cursor *cursor) {
    if (cursor->failed)
        return;
    bool quoted = false;
    for (int64_t depth = 0; *cursor->at; cursor->at++) {
        char next = *cursor->at;
        if (next == '"')
            quoted = !quoted;
        else if (quoted)
            cursor->at += next == '\\' && cursor->at[1];
        else if (depth == 0 && ends_value(next))
            return;
        else
            depth += (next == '[' || next == '{') - (next == ']' || next == '}');
    }
    cursor->failed = true;
}

bool sl_json_cursor_find(sl_json_cursor *cursor, const char *key) {
    sl_text name = {0};
    bool found = false;
    for (int64_t i = 0; !found && sl_json_cursor_next(cursor, "{}", i); i++) {
        sl_text_clear(&name);
        sl_json_cursor_key(cursor, &name);
        found = strcmp(sl_text_string(&name), key) == 0;
        if (!found)
            sl_json_cursor_skip(cursor);
    }
    sl_text_free(&name);
    return found && !cursor->failed;
}

sl_status sl_json_cursor_status(const sl_json_cursor *cursor, const char *expected,
                                sl_error *error) {
    if (!cursor->failed)
        return SL_OK;
    return sl_fail(error, "%s after %s bytes; expected JSON of the form %s, so copy the file again",
                   cursor->at == cursor->end ? "the file ends" : "unreadable",
                   sl_label_count(cursor->at - cursor->start).text, expected);
}
