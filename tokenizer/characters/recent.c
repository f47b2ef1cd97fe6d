#include "tokenizer/characters/recent.h"

#include <unicode/uchar.h>

#include "base/array.h"

typedef struct {
    int32_t first, last;
} range;

/* What came after Unicode 14. */
static const range later_letters[] = {
    {0x1c89, 0x1c8a},   {0xa7cb, 0xa7cd},   {0xa7da, 0xa7dc},   {0x105c0, 0x105f3},
    {0x10d4a, 0x10d65}, {0x10d6f, 0x10d85}, {0x10ec2, 0x10ec4}, {0x1123f, 0x11240},
    {0x11380, 0x11389}, {0x1138b, 0x1138b}, {0x1138e, 0x1138e}, {0x11390, 0x113b5},
    {0x113b7, 0x113b7}, {0x113d1, 0x113d1}, {0x113d3, 0x113d3}, {0x11bc0, 0x11be0},
    {0x11f02, 0x11f02}, {0x11f04, 0x11f10}, {0x11f12, 0x11f33}, {0x1342f, 0x1342f},
    {0x13441, 0x13446}, {0x13460, 0x143fa}, {0x16100, 0x1611d}, {0x16d40, 0x16d6c},
    {0x18cff, 0x18cff}, {0x1b132, 0x1b132}, {0x1b155, 0x1b155}, {0x1df25, 0x1df2a},
    {0x1e030, 0x1e06d}, {0x1e4d0, 0x1e4eb}, {0x1e5d0, 0x1e5ed}, {0x1e5f0, 0x1e5f0},
    {0x2b739, 0x2b739}, {0x2ebf0, 0x2ee5d}, {0x31350, 0x323af},
};

static const range later_numbers[] = {
    {0x10d40, 0x10d49}, {0x116d0, 0x116e3}, {0x11bf0, 0x11bf9}, {0x11f50, 0x11f59},
    {0x16130, 0x16139}, {0x16d70, 0x16d79}, {0x1ccf0, 0x1ccf9}, {0x1d2c0, 0x1d2d3},
    {0x1e4f0, 0x1e4f9}, {0x1e5f1, 0x1e5fa},
};

/* Only those of three bytes: a longer one is too long for a cluster that is replaced whole. */
static const range later_marks[] = {
    {0x897, 0x897}, {0xcf3, 0xcf3}, {0xece, 0xece}, {0x1acf, 0x1add}, {0x1ae0, 0x1aeb}};

static const struct {
    range capitals;
    int32_t first_lowercase;
} later_cases[] = {
    {{0x1c89, 0x1c89}, 0x1c8a},    {{0xa7cb, 0xa7cb}, 0x264},  {{0xa7cc, 0xa7cc}, 0xa7cd},
    {{0xa7ce, 0xa7ce}, 0xa7cf},    {{0xa7d2, 0xa7d2}, 0xa7d3}, {{0xa7d4, 0xa7d4}, 0xa7d5},
    {{0xa7da, 0xa7da}, 0xa7db},    {{0xa7dc, 0xa7dc}, 0x19b},  {{0x10d50, 0x10d65}, 0x10d70},
    {{0x16ea0, 0x16eb8}, 0x16ebb},
};

static bool is_in_unicode_14(int32_t code) {
    UVersionInfo age;
    u_charAge(code, age);
    return age[0] > 0 && age[0] <= 14;
}

static bool is_among(int32_t code, const range *ranges, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (code >= ranges[i].first && code <= ranges[i].last)
            return true;
    return false;
}

sl_character_class sl_character_class_of(int32_t code) {
    bool letter, number;
    if (code < 0x80 || is_in_unicode_14(code)) {
        uint32_t category = U_GET_GC_MASK(code);
        letter = (category & U_GC_L_MASK) != 0;
        number = (category & U_GC_N_MASK) != 0;
    } else {
        letter = is_among(code, later_letters, SL_COUNT(later_letters));
        number = is_among(code, later_numbers, SL_COUNT(later_numbers));
    }
    if (letter || number)
        return letter ? SL_LETTER : SL_NUMBER;
    return u_isUWhiteSpace(code) ? SL_WHITE_SPACE : SL_OTHER_CHARACTER;
}

int sl_character_lowercase(int32_t code, int32_t parts[2]) {
    if (code < 0x80 || is_in_unicode_14(code)) {
        parts[0] = u_tolower(code);
        parts[1] = 0x307;
        return code == 0x130 ? 2 : 1; /* İ keeps its dot */
    }
    parts[0] = code;
    for (int64_t i = 0; i < SL_COUNT(later_cases); i++)
        if (is_among(code, &later_cases[i].capitals, 1))
            parts[0] = later_cases[i].first_lowercase + code - later_cases[i].capitals.first;
    return 1;
}

bool sl_character_is_later_mark(int32_t code) {
    return is_among(code, later_marks, SL_COUNT(later_marks));
}
