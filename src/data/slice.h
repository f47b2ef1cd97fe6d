/* A view of bytes that something else owns. It need not end in NUL. */
#ifndef SL_DATA_SLICE_H
#define SL_DATA_SLICE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *bytes;
    int64_t length;
} sl_slice;

/* The arguments for "%.*s" in a message, cut to a length that suits one. */
#define SL_QUOTE(slice) (int)((slice).length < 60 ? (slice).length : 60), (slice).bytes

static inline bool sl_is_blank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool sl_is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline sl_slice sl_slice_of(const char *string) {
    return (sl_slice){string, (int64_t)strlen(string)};
}

/* The first whole characters of UTF-8, within so many bytes. */
static inline sl_slice sl_slice_at_most(sl_slice slice, int64_t most) {
    if (slice.length <= most)
        return slice;
    while (most > 0 && (slice.bytes[most] & 0xc0) == 0x80)
        most--;
    return (sl_slice){slice.bytes, most};
}

static inline sl_slice sl_slice_from(sl_slice slice, int64_t start) {
    return (sl_slice){slice.bytes + start, slice.length - start};
}

static inline bool sl_slices_equal(sl_slice a, sl_slice b) {
    return a.length == b.length && (!a.length || memcmp(a.bytes, b.bytes, (size_t)a.length) == 0);
}

/* Whatever the case of their ASCII letters. */
static inline bool sl_slices_match(sl_slice a, sl_slice b) {
    return a.length == b.length &&
           (!a.length || strncasecmp(a.bytes, b.bytes, (size_t)a.length) == 0);
}

static inline bool sl_slice_is(sl_slice slice, const char *string) {
    return sl_slices_equal(slice, sl_slice_of(string));
}

static inline bool sl_slice_has(sl_slice slice, const char *part) {
    return memmem(slice.bytes, (size_t)slice.length, part, strlen(part)) != NULL;
}

static inline sl_slice sl_slice_trim(sl_slice slice) {
    while (slice.length > 0 && sl_is_blank(slice.bytes[0]))
        slice = sl_slice_from(slice, 1);
    while (slice.length > 0 && sl_is_blank(slice.bytes[slice.length - 1]))
        slice.length--;
    return slice;
}

/* Removes the prefix, if the slice starts with it. */
static inline bool sl_slice_skip(sl_slice *slice, const char *prefix) {
    int64_t length = (int64_t)strlen(prefix);
    if (slice->length < length || memcmp(slice->bytes, prefix, (size_t)length) != 0)
        return false;
    *slice = sl_slice_from(*slice, length);
    return true;
}

/* Removes and returns all that comes before the first of the `stops`, which stays. */
static inline sl_slice sl_slice_until(sl_slice *slice, const char *stops) {
    sl_slice head = {slice->bytes, 0};
    while (head.length < slice->length && !strchr(stops, head.bytes[head.length]))
        head.length++;
    *slice = sl_slice_from(*slice, head.length);
    return head;
}

/* Removes the first line, and returns it without its LF, CRLF or CR. */
static inline sl_slice sl_slice_line(sl_slice *slice) {
    sl_slice line = sl_slice_until(slice, "\r\n");
    sl_slice_skip(slice, "\r");
    sl_slice_skip(slice, "\n");
    return line;
}

/* Removes and returns the next item of a list. */
static inline sl_slice sl_slice_item(sl_slice *list, const char *separator) {
    sl_slice item = sl_slice_until(list, separator);
    sl_slice_skip(list, separator);
    return item;
}

/* Removes and returns the digits at the start. */
static inline sl_slice sl_slice_digits(sl_slice *slice) {
    sl_slice head = {slice->bytes, 0};
    while (head.length < slice->length && sl_is_digit(head.bytes[head.length]))
        head.length++;
    *slice = sl_slice_from(*slice, head.length);
    return head;
}

static inline bool sl_slice_is_number(sl_slice slice) {
    return sl_slice_digits(&slice).length > 0 && slice.length == 0;
}

#endif
