/* Building and comparing strings. */
#ifndef SL_BASE_TEXT_H
#define SL_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

/* A growing string; start from {0}. A failed append sets `failed`, so check once, at the end. */
typedef struct {
    char *data; /* ends in NUL once anything has been appended */
    int64_t length, capacity;
    bool failed;
} sl_text;

void sl_text_append(sl_text *text, const char *bytes, int64_t length);
void sl_text_add_number(sl_text *text, uint64_t number, int fewest_digits);
void sl_text_printf(sl_text *text, const char *format, ...) SL_PRINTF(2, 3);

static inline void sl_text_add(sl_text *text, const char *string) {
    sl_text_append(text, string, (int64_t)strlen(string));
}

/* Appends users' text for a terminal: control characters and invalid UTF-8 become visible
 * escapes. Line feeds and tabs stay. */
void sl_text_append_printable(sl_text *text, const char *bytes, int64_t length);

const char *sl_text_string(const sl_text *text); /* never NULL */
void sl_text_clear(sl_text *text);
void sl_text_free(sl_text *text);

bool sl_starts_with(const char *string, const char *prefix);
bool sl_ends_with(const char *string, const char *suffix);

/* The nearest of the names offered so far, for "did you mean"; start from {.wanted = name}. */
typedef struct {
    const char *wanted, *nearest;
    int distance;
} sl_suggestion;

void sl_suggest(sl_suggestion *suggestion, const char *name);

typedef struct {
    char text[32];
} sl_label;

sl_label sl_label_bytes(int64_t bytes);    /* "5.48 GiB" */
sl_label sl_label_count(int64_t count);    /* "3,419" */
sl_label sl_label_seconds(double seconds); /* "4m 05s" */

#endif
