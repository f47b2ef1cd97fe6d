#include "tokenizer/text/addresses.h"

#include "base/array.h"

/* The limit for mail, which also keeps the search linear. */
enum { LONGEST_NAME = 64 };

static bool is_name_part(int32_t code) {
    return code < 0x80 && (sl_code_is_letter_or_digit(code) || sl_code_is_one_of(code, U".-_+%"));
}

static bool is_link_part(int32_t code) {
    if (code >= 0x80)
        return sl_code_is_letter_or_digit(code);
    return code > ' ' && !sl_code_is_one_of(code, U"<>\"`|{}");
}

/* A bracket that the link did not open ends it, and the sentence keeps its own punctuation. */
static int64_t link_end(const sl_scan *text, int64_t at) {
    int64_t end = at, depth = 0;
    for (int32_t code; is_link_part(code = sl_scan_at(text, at));) {
        depth += sl_code_is_one_of(code, U"([") - sl_code_is_one_of(code, U")]");
        if (depth < 0)
            break;
        at = sl_scan_next(text, at);
        if (!sl_code_is_one_of(code, U".,;:!?'*_-(["))
            end = at;
    }
    return end;
}

static int64_t host_end(const sl_scan *text, int64_t at) {
    at = sl_scan_while(text, at, sl_code_is_letter_or_digit);
    while (sl_code_is_one_of(sl_scan_at(text, at), U".-") &&
           sl_code_is_letter_or_digit(sl_scan_at(text, at + 1)))
        at = sl_scan_while(text, at + 1, sl_code_is_letter_or_digit);
    return at;
}

static bool ends_in_domain(const sl_scan *text, int64_t start, int64_t end) {
    int64_t dot = end - 1;
    while (dot > start && text->bytes[dot] != '.')
        dot--;
    return dot > start &&
           sl_scan_is(text, (sl_byte_range){dot + 1, end}, " com org net edu gov io co uk de ");
}

/* Most words are letters up to a space, and no address is. */
static bool is_plain_word(const sl_scan *text, int64_t at) {
    while (at < text->length && sl_code_is_ascii_letter(text->bytes[at]))
        at++;
    return at == text->length || text->bytes[at] == ' ';
}

int64_t sl_address_end(const sl_scan *text, int64_t start) {
    if (is_plain_word(text, start))
        return start;
    int64_t at = start, limit = sl_min(text->length, start + LONGEST_NAME);
    while (at < limit && is_name_part(sl_scan_at(text, at)))
        at++;
    int32_t mark = sl_scan_at(text, at), next = sl_scan_at(text, at + 1);
    if (mark == '@' && sl_code_is_letter(next))
        return host_end(text, at + 1);
    sl_byte_range first = {start, sl_scan_while(text, start, sl_code_is_letter_or_digit)};
    if (mark == ':' && first.end == at) {
        bool slashes = next == '/' && sl_scan_at(text, at + 2) == '/';
        if (slashes ||
            (sl_code_is_letter_or_digit(next) && sl_scan_is(text, first, " doi mailto ")))
            return link_end(text, start);
    }
    if (first.end + 1 < at && text->bytes[first.end] == '.' && sl_scan_is(text, first, " www "))
        return link_end(text, start);
    return mark == '/' && ends_in_domain(text, start, at) ? link_end(text, start) : start;
}
