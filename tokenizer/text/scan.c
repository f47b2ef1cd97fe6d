#include "tokenizer/text/scan.h"

#include <string.h>
#include <unicode/uchar.h>
#include <utf8proc.h>

#include "base/array.h"

enum { ZERO_WIDTH_JOINER = 0x200d, LONGEST_LISTED_WORD = 15 };

static inline int64_t decode(const sl_scan *text, int64_t at, int32_t *code) {
    if (at < 0 || at >= text->length) {
        *code = '\n';
        return 0;
    }
    *code = (uint8_t)text->bytes[at];
    if (*code < 0x80)
        return 1;
    int64_t size = utf8proc_iterate((const uint8_t *)text->bytes + at, text->length - at, code);
    if (size <= 0)
        *code = 0xfffd;
    return sl_max(size, 1);
}

int32_t sl_scan_at(const sl_scan *text, int64_t at) {
    int32_t code;
    decode(text, at, &code);
    return code;
}

int32_t sl_scan_before(const sl_scan *text, int64_t at) {
    int64_t start = at - 1;
    while (start > sl_max(0, at - 4) && ((uint8_t)text->bytes[start] & 0xc0) == 0x80)
        start--;
    return sl_scan_at(text, start);
}

static bool is_flag_half(int32_t code) {
    return code >= 0x1f1e6 && code <= 0x1f1ff;
}

/* Marks, invisible format characters and skin tones. */
static bool extends(int32_t code) {
    return code >= 0x80 && ((U_GET_GC_MASK(code) & (U_GC_M_MASK | U_GC_CF_MASK)) != 0 ||
                            (code >= 0x1f3fb && code <= 0x1f3ff));
}

static int64_t cluster_end(const sl_scan *text, int64_t at) {
    int32_t last, code;
    at += decode(text, at, &last);
    if (is_flag_half(last) && is_flag_half(sl_scan_at(text, at)))
        at += decode(text, at, &last);
    for (;; last = code) {
        int64_t size = decode(text, at, &code);
        bool joined =
            last == ZERO_WIDTH_JOINER && u_hasBinaryProperty(code, UCHAR_EXTENDED_PICTOGRAPHIC);
        if (!joined && !extends(code))
            return at;
        at += size;
    }
}

/* ASCII extends nothing, and is no emoji. */
static inline int64_t next(const sl_scan *text, int64_t at) {
    bool plain =
        at >= 0 && at + 1 < text->length && !((text->bytes[at] | text->bytes[at + 1]) & 0x80);
    return plain ? at + 1 : cluster_end(text, at);
}

int64_t sl_scan_next(const sl_scan *text, int64_t at) {
    return next(text, at);
}

int64_t sl_scan_while(const sl_scan *text, int64_t at, bool (*test)(int32_t code)) {
    for (int32_t code; decode(text, at, &code) > 0 && test(code);)
        at = next(text, at);
    return at;
}

static int line_ends_in(const sl_scan *text, int64_t at, int32_t code) {
    if (code == ' ')
        return 0;
    if (code == '\f' || code == 0x2029)
        return 2;
    if (code != '\r')
        return sl_code_is_one_of(code, U"\n\v\x85\u2028");
    /* The LF counts for CR LF, and for the CR CR LF of a file that was converted twice. */
    int64_t after = at + 1 + (sl_scan_at(text, at + 1) == '\r');
    return sl_scan_at(text, after) != '\n';
}

int64_t sl_scan_space(const sl_scan *text, int64_t at, int *line_ends) {
    *line_ends = 0;
    while (at < text->length) {
        int32_t code;
        int64_t size = decode(text, at, &code);
        if (!sl_code_is_space(code))
            return at;
        *line_ends = (int)sl_min(2, *line_ends + line_ends_in(text, at, code));
        at += size;
    }
    *line_ends = 2;
    return at;
}

bool sl_scan_is(const sl_scan *text, sl_byte_range range, const char *list) {
    int64_t length = range.end - range.start;
    if (length <= 0 || length > LONGEST_LISTED_WORD)
        return false;
    char wanted[LONGEST_LISTED_WORD + 3] = " ";
    for (int64_t i = 0; i < length; i++) {
        char byte = text->bytes[range.start + i];
        if ((uint8_t)byte <= ' ')
            return false;
        wanted[i + 1] = (char)(byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte);
    }
    wanted[length + 1] = ' ';
    return strstr(list, wanted) != NULL;
}

bool sl_code_is_space(int32_t code) {
    return code < 0x80 ? code == ' ' || (code >= '\t' && code <= '\r') : u_isUWhiteSpace(code);
}

bool sl_code_is_letter(int32_t code) {
    if (code < 0x80)
        return sl_code_is_ascii_letter(code);
    return u_isalpha(code) && !u_hasBinaryProperty(code, UCHAR_IDEOGRAPHIC);
}

bool sl_code_is_digit(int32_t code) {
    return code < 0x80 ? code >= '0' && code <= '9' : u_isdigit(code);
}

bool sl_code_is_letter_or_digit(int32_t code) {
    if (code < 0x80)
        return sl_code_is_ascii_letter(code) || (code >= '0' && code <= '9');
    return sl_code_is_letter(code) || u_isdigit(code) ||
           u_charType(code) == U_OTHER_NUMBER; /* ², ½ */
}

bool sl_code_is_upper(int32_t code) {
    return u_isupper(code) || u_istitle(code);
}

bool sl_code_is_lower(int32_t code) {
    return u_islower(code);
}

bool sl_code_is_one_of(int32_t code, const uint_least32_t *characters) {
    for (; *characters; characters++)
        if (*characters == (uint_least32_t)code)
            return true;
    return false;
}
