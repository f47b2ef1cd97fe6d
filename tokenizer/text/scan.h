/* Looking around in raw text, for the word and sentence rules. Positions are byte offsets. */
#ifndef SL_TOKENIZER_TEXT_SCAN_H
#define SL_TOKENIZER_TEXT_SCAN_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t start, end; /* bytes; the end is exclusive */
} sl_byte_range;

typedef struct {
    const char *bytes;
    int64_t length;
} sl_scan;

/* The character that starts, or ends, at a position. Outside the text it is a line feed. */
int32_t sl_scan_at(const sl_scan *text, int64_t at);
int32_t sl_scan_before(const sl_scan *text, int64_t at);

/* Past one character as a reader sees it: with its marks, or a whole emoji. */
int64_t sl_scan_next(const sl_scan *text, int64_t at);

/* Past every such character that passes the test. */
int64_t sl_scan_while(const sl_scan *text, int64_t at, bool (*test)(int32_t code));

/* Past white space, counting line ends. A paragraph or page break counts as two, as does the end of
 * the text. */
int64_t sl_scan_space(const sl_scan *text, int64_t at, int *line_ends);

/* Whether the range is one of the words in `list`, which has a space before and after each. Listed
 * words are lowercase, and match any case of ASCII letters. */
bool sl_scan_is(const sl_scan *text, sl_byte_range range, const char *list);

bool sl_code_is_space(int32_t code);
static inline bool sl_code_is_ascii_letter(int32_t code) {
    return (code | 0x20) >= 'a' && (code | 0x20) <= 'z';
}

bool sl_code_is_letter(int32_t code); /* not ideographs, each of which is a word */
bool sl_code_is_digit(int32_t code);
bool sl_code_is_letter_or_digit(int32_t code);
bool sl_code_is_upper(int32_t code);
bool sl_code_is_lower(int32_t code);

/* Whether the character is in a string written U"...". */
bool sl_code_is_one_of(int32_t code, const uint_least32_t *characters);

#endif
