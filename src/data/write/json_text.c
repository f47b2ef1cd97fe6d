#include "data/write/json_text.h"

/* The code point at the start if it needs an escape, or -1. Beyond what JSON asks, these are the
 * characters that drive or reorder a terminal, and those that some programs take to end a line. */
static int32_t point_to_escape(sl_slice rest, int *size) {
    const uint8_t *bytes = (const uint8_t *)rest.bytes;
    *size = 1;
    if (bytes[0] < 0x20 || bytes[0] == '"' || bytes[0] == '\\' || bytes[0] == 0x7f)
        return bytes[0];
    if (bytes[0] == 0xc2 && rest.length >= 2 && bytes[1] < 0xa0) {
        *size = 2;
        return bytes[1];
    }
    if (bytes[0] != 0xe2 || rest.length < 3)
        return -1;
    *size = 3;
    int32_t point = 0x2000 | (bytes[1] & 0x3f) << 6 | (bytes[2] & 0x3f);
    return (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069) ? point
                                                                                        : -1;
}

/* Text that is `already_json` keeps its quotes, backslashes and white space. */
static void escape(sl_text *text, sl_slice value, bool already_json) {
    int64_t copied = 0;
    int size;
    for (int64_t at = 0; at < value.length; at += size) {
        int32_t point = point_to_escape(sl_slice_from(value, at), &size);
        if (point < 0 || (already_json && point < 0x7f))
            continue;
        sl_text_append(text, value.bytes + copied, at - copied);
        copied = at + size;
        if (point == '"' || point == '\\')
            sl_text_printf(text, "\\%c", point);
        else if (point == '\n' || point == '\r' || point == '\t')
            sl_text_add(text, point == '\n' ? "\\n" : point == '\r' ? "\\r" : "\\t");
        else
            sl_text_printf(text, "\\u%04x", (unsigned)point);
    }
    sl_text_append(text, value.bytes + copied, value.length - copied);
}

static void append_escaped(sl_page *page, sl_slice value, bool already_json) {
    do {
        escape(&page->text, sl_take_part(&value), already_json);
        sl_page_drain(page);
    } while (value.length > 0);
}

void sl_append_json_characters(sl_page *page, sl_slice value) {
    append_escaped(page, value, false);
}

void sl_append_json(sl_page *page, const char *json) {
    append_escaped(page, sl_slice_of(json), true);
}

void sl_append_json_string(sl_page *page, sl_slice value) {
    sl_text_add(&page->text, "\"");
    append_escaped(page, value, false);
    sl_text_add(&page->text, "\"");
}
