#include "data/write/page.h"

#include "base/array.h"

enum { DRAINED_BYTES = 1 << 18, PART_BYTES = 1 << 12 };

void sl_page_drain(sl_page *page) {
    if (page->send && page->text.length >= DRAINED_BYTES)
        page->send(page);
}

sl_slice sl_take_part(sl_slice *value) {
    sl_slice part = {value->bytes, sl_min(value->length, PART_BYTES)};
    while (part.length < value->length && (part.bytes[part.length] & 0xc0) == 0x80)
        part.length++;
    part.length += part.length < value->length && part.bytes[part.length] == '\n';
    *value = sl_slice_from(*value, part.length);
    return part;
}

void sl_append_readable(sl_text *text, sl_slice value) {
    for (const char *end;
         value.length > 0 && (end = memchr(value.bytes, '\r', (size_t)value.length));) {
        sl_text_append_printable(text, value.bytes, end - value.bytes);
        value = sl_slice_from(value, end + 1 - value.bytes);
        if (value.length == 0 || value.bytes[0] != '\n')
            sl_text_add(text, "\n");
    }
    sl_text_append_printable(text, value.bytes, value.length);
}

static void append_escaped(sl_text *text, sl_slice rest) {
    while (rest.length > 0) {
        sl_slice plain = sl_slice_until(&rest, "&<>\"");
        sl_text_append(text, plain.bytes, plain.length);
        sl_text_add(text, sl_slice_skip(&rest, "&")    ? "&amp;"
                          : sl_slice_skip(&rest, "<")  ? "&lt;"
                          : sl_slice_skip(&rest, ">")  ? "&gt;"
                          : sl_slice_skip(&rest, "\"") ? "&quot;"
                                                       : "");
    }
}

void sl_page_add_html(sl_page *page, sl_text *scratch, sl_slice value) {
    do {
        sl_text_clear(scratch);
        sl_append_readable(scratch, sl_take_part(&value));
        append_escaped(&page->text, sl_slice_of(sl_text_string(scratch)));
        sl_page_drain(page);
    } while (value.length > 0);
}
