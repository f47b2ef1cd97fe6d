/* Reads JSON in place. A vocabulary and its merges hold 100,000 strings or more, and jansson's tree
 * of them would be ten times the size of the file. */
#ifndef SL_TOKENIZER_FORMATS_JSON_CURSOR_H
#define SL_TOKENIZER_FORMATS_JSON_CURSOR_H

#include "base/text.h"

/* After a fault the cursor stays where it is and every loop ends, so check once, at the end. */
typedef struct {
    const char *start, *at, *end;
    bool failed;
} sl_json_cursor;

/* The text must outlast the cursor. A byte-order mark is skipped. */
sl_json_cursor sl_json_cursor_on(const sl_text *text);

/* The next character after white space, or NUL. */
char sl_json_cursor_peek(sl_json_cursor *cursor);

/* Moves to each item of an array, "[]", or each key of an object, "{}", and then past its end:
 *     for (int64_t i = 0; sl_json_cursor_next(cursor, "[]", i); i++) */
bool sl_json_cursor_next(sl_json_cursor *cursor, const char *brackets, int64_t index);

/* Both append a string, which is valid UTF-8 without NUL. */
void sl_json_cursor_string(sl_json_cursor *cursor, sl_text *string);
void sl_json_cursor_key(sl_json_cursor *cursor, sl_text *key);

/* Moves past a value, and returns it if it is an integer from 0 to INT32_MAX, or else -1. */
int32_t sl_json_cursor_id(sl_json_cursor *cursor);

/* Moves past a number, and returns it. */
double sl_json_cursor_number(sl_json_cursor *cursor);

/* Moves past a value without checking its inside. */
void sl_json_cursor_skip(sl_json_cursor *cursor);

/* Moves from an object to the value of one key, if it has that key. */
bool sl_json_cursor_find(sl_json_cursor *cursor, const char *key);

/* After a fault, fails with its place and the form that was expected. */
sl_status sl_json_cursor_status(const sl_json_cursor *cursor, const char *expected,
                                sl_error *error);

#endif
