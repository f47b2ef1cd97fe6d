#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/array.h"

static void grow(sl_text *text, int64_t capacity) {
    sl_error ignored;
    text->failed |= SL_RESERVE(text->data, text->capacity, capacity, &ignored) != SL_OK;
}

static inline bool make_room(sl_text *text, int64_t more) {
    if (text->length + more >= text->capacity)
        grow(text, text->length + more + 1);
    return !text->failed;
}

void sl_text_append(sl_text *text, const char *bytes, int64_t length) {
    if (!make_room(text, length))
        return;
    if (length > 0)
        memcpy(text->data + text->length, bytes, (size_t)length);
    text->length += length;
    text->data[text->length] = '\0';
}

void sl_text_add_number(sl_text *text, uint64_t number, int fewest_digits) {
    char digits[20], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + number % 10);
    while (((number /= 10) > 0 || end - first < fewest_digits) && first > digits);
    sl_text_append(text, first, end - first);
}

/* What is short is formatted only once. */
void sl_text_printf(sl_text *text, const char *format, ...) {
    char bytes[256];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(bytes, sizeof bytes, format, arguments);
    va_end(arguments);
    if (length < 0) {
        text->failed = true;
    } else if (length < SL_COUNT(bytes)) {
        sl_text_append(text, bytes, length);
    } else if (make_room(text, length)) {
        va_start(arguments, format);
        text->length += vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
}

/* C0 and C1 controls drive a terminal; the bidirectional overrides reorder what it shows. */
static bool is_unprintable(int32_t point) {
    return (point < 0x20 && point != '\n' && point != '\t') || (point >= 0x7f && point < 0xa0) ||
           (point >= 0x202a && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
}

void sl_text_append_printable(sl_text *text, const char *bytes, int64_t length) {
    for (int64_t at = 0; at < length;) {
        int32_t point;
        int64_t size = utf8proc_iterate((const uint8_t *)bytes + at, length - at, &point);
        if (size <= 0)
            sl_text_printf(text, "\\x%02x", (unsigned char)bytes[at]);
        else if (is_unprintable(point))
            sl_text_printf(text, "\\u%04x", (unsigned)point);
        else
            sl_text_append(text, bytes + at, size);
        at += sl_max(size, 1);
    }
}

const char *sl_text_string(const sl_text *text) {
    return text->data ? text->data : "";
}

void sl_text_clear(sl_text *text) {
    text->length = 0;
    if (text->data)
        text->data[0] = '\0';
}

void sl_text_free(sl_text *text) {
    free(text->data);
    *text = (sl_text){0};
}

bool sl_starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool sl_ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string), tail = strlen(suffix);
    return length >= tail && strcmp(string + length - tail, suffix) == 0;
}

enum { LONGEST_COMPARED = 96 };

static int edit_distance(const char *a, const char *b) {
    int a_length = (int)strnlen(a, LONGEST_COMPARED), b_length = (int)strnlen(b, LONGEST_COMPARED);
    int row[LONGEST_COMPARED + 1] = {0};
    for (int j = 0; j <= b_length; j++)
        row[j] = j;
    for (int i = 1; i <= a_length; i++) {
        int diagonal = row[0];
        row[0] = i;
        for (int j = 1; j <= b_length; j++) {
            int replaced = diagonal + (a[i - 1] != b[j - 1]);
            diagonal = row[j];
            row[j] = (int)sl_min(replaced, sl_min(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

void sl_suggest(sl_suggestion *suggestion, const char *name) {
    int distance = edit_distance(suggestion->wanted, name);
    if (!suggestion->nearest || distance < suggestion->distance) {
        suggestion->nearest = name;
        suggestion->distance = distance;
    }
}

sl_label sl_label_bytes(int64_t bytes) {
    sl_label label;
    if (bytes >= 1 << 30)
        snprintf(label.text, sizeof label.text, "%.2f GiB", (double)bytes / (1 << 30));
    else if (bytes >= 1 << 20)
        snprintf(label.text, sizeof label.text, "%.1f MiB", (double)bytes / (1 << 20));
    else if (bytes >= 1 << 10)
        snprintf(label.text, sizeof label.text, "%.1f KiB", (double)bytes / (1 << 10));
    else
        snprintf(label.text, sizeof label.text, "%" PRId64 " B", bytes);
    return label;
}

sl_label sl_label_count(int64_t count) {
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRId64, count), used = 0;
    sl_label label = {{0}};
    for (int i = 0; i < length; i++) {
        if (i > 0 && digits[i - 1] != '-' && (length - i) % 3 == 0)
            label.text[used++] = ',';
        label.text[used++] = digits[i];
    }
    return label;
}

sl_label sl_label_seconds(double seconds) {
    sl_label label;
    int whole = seconds >= 0 && seconds < 2e9 ? (int)(seconds + 0.5) : 0;
    if (whole >= 3600)
        snprintf(label.text, sizeof label.text, "%dh %02dm", whole / 3600, whole / 60 % 60);
    else if (whole >= 60)
        snprintf(label.text, sizeof label.text, "%dm %02ds", whole / 60, whole % 60);
    else
        snprintf(label.text, sizeof label.text, "%ds", whole);
    return label;
}
