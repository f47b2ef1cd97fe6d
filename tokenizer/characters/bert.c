#include "tokenizer/characters/bert.h"

#include <unicode/uchar.h>
#include <utf8proc.h>

/* utf8proc does not record when a character was added; ICU does. */
static bool is_in_unicode(int version, int32_t code) {
    UVersionInfo age;
    u_charAge(code, age);
    return age[0] > 0 && age[0] <= version;
}

static sl_bert_kind ascii_kind(int32_t code) {
    if (((code | 0x20) >= 'a' && (code | 0x20) <= 'z') || (code >= '0' && code <= '9'))
        return SL_BERT_ORDINARY;
    if (code == ' ' || code == '\t' || code == '\n' || code == '\r')
        return SL_BERT_SPACE;
    return code < ' ' || code == 0x7f ? SL_BERT_IGNORED : SL_BERT_PUNCTUATION;
}

/* The gap before U+2B920 is the library's: Google's original BERT has U+2B820. */
static bool is_ideograph(int32_t code) {
    return (code >= 0x3400 && code <= 0x4dbf) || (code >= 0x4e00 && code <= 0x9fff) ||
           (code >= 0xf900 && code <= 0xfaff) || (code >= 0x20000 && code <= 0x2a6df) ||
           (code >= 0x2a700 && code <= 0x2b81f) || (code >= 0x2b920 && code <= 0x2ceaf) ||
           (code >= 0x2f800 && code <= 0x2fa1f);
}

static utf8proc_category_t category_in_unicode_8(int32_t code) {
    switch (code) { /* those that later versions moved */
    case 0x166d:
    case 0x111c9:
        return UTF8PROC_CATEGORY_PO;
    case 0x1734:
    case 0x1171e:
        return UTF8PROC_CATEGORY_MN;
    case 0x1885:
    case 0x1886:
        return UTF8PROC_CATEGORY_LO;
    case 0xa9bd:
        return UTF8PROC_CATEGORY_MC;
    default:
        return is_in_unicode(8, code) ? utf8proc_category(code) : UTF8PROC_CATEGORY_CN;
    }
}

sl_bert_kind sl_bert_kind_of(int32_t code) {
    if (code < 0x80)
        return ascii_kind(code);
    if (is_ideograph(code))
        return SL_BERT_IDEOGRAPH;
    switch (category_in_unicode_8(code)) {
    case UTF8PROC_CATEGORY_CC:
    case UTF8PROC_CATEGORY_CF:
    case UTF8PROC_CATEGORY_CO:
        return SL_BERT_IGNORED;
    case UTF8PROC_CATEGORY_ZS:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
        return SL_BERT_SPACE;
    case UTF8PROC_CATEGORY_PC:
    case UTF8PROC_CATEGORY_PD:
    case UTF8PROC_CATEGORY_PS:
    case UTF8PROC_CATEGORY_PE:
    case UTF8PROC_CATEGORY_PI:
    case UTF8PROC_CATEGORY_PF:
    case UTF8PROC_CATEGORY_PO:
        return SL_BERT_PUNCTUATION;
    case UTF8PROC_CATEGORY_MN:
        return SL_BERT_ACCENT;
    default:
        return code == 0xfffd ? SL_BERT_IGNORED : SL_BERT_ORDINARY;
    }
}

int sl_bert_decompose(int32_t code, int32_t parts[SL_LONGEST_DECOMPOSITION]) {
    if (is_in_unicode(9, code)) {
        int boundary = 0;
        utf8proc_ssize_t count = utf8proc_decompose_char(code, parts, SL_LONGEST_DECOMPOSITION,
                                                         UTF8PROC_DECOMPOSE, &boundary);
        if (count > 0 && count <= SL_LONGEST_DECOMPOSITION)
            return (int)count;
    }
    parts[0] = code;
    return 1;
}

int sl_bert_combining_class(int32_t code) {
    return code >= 0x300 && is_in_unicode(9, code) ? u_getCombiningClass(code) : 0;
}
