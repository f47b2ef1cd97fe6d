#include "data/text/transcript.h"

#include "base/array.h"
#include "data/string_table.h"
#include "tokenizer/text/scan.h"

enum {
    MOST_LABEL_BYTES = 120,
    MOST_NAME_WORDS = 4,
    MOST_NICKNAME_BYTES = 32,
    MOST_LINES_A_TURN = 12,
    PREAMBLE_LINES = 12
};

/* These head a note or a field, and never speak. */
static const char not_speakers[] =
    " abstract actual address aim aims attendees attention author background bcc caution cc "
    "chapter "
    "comment conclusion conclusions cons danger date day description details email error example "
    "examples expected fax fig fig. figure findings from goal hint http https importance important "
    "info ingredients input keywords location method methods name nb note notes notice objective "
    "objectives output part participants phone price problem product pros ps p.s. purpose rating "
    "re "
    "reminder result results review section see sent solution source status step steps subject "
    "summary table tel time tip title to today todo tomorrow topic type update usage verdict "
    "version warning week yesterday monday tuesday wednesday thursday friday saturday sunday "
    "january february march july september october november december first second third next "
    "then finally also edit ";

static bool is_among(sl_slice word, const char *list) {
    return sl_scan_is(&(sl_scan){word.bytes, word.length}, (sl_byte_range){0, word.length}, list);
}

static bool is_inside_time(sl_slice text, int64_t colon) {
    return colon > 0 && colon + 1 < text.length && sl_is_digit(text.bytes[colon - 1]) &&
           sl_is_digit(text.bytes[colon + 1]);
}

/* Of "[00:01:02] " or "12/03/2024, 10:02 PM - " at the start; 0 if there is none. */
static int64_t time_length(sl_slice text) {
    bool has_time = false;
    sl_slice rest = text;
    while (rest.length > 0) {
        int64_t at = text.length - rest.length;
        sl_slice after = rest, word = sl_slice_until(&after, " \t])");
        has_time |= rest.bytes[0] == ':' && is_inside_time(text, at);
        if (has_time && is_among(word, " am pm a.m. p.m. z "))
            rest = after;
        else if (strchr("0123456789 \t[]()/,.:-", rest.bytes[0]) ||
                 (rest.bytes[0] == 'T' && is_inside_time(text, at + 3) && at > 0))
            rest = sl_slice_from(rest, 1);
        else if (!sl_slice_skip(&rest, "\u2013") && !sl_slice_skip(&rest, "\u202f") &&
                 !sl_slice_skip(&rest, "\u00a0") && !sl_slice_skip(&rest, "\u200e"))
            break;
    }
    return has_time ? text.length - rest.length : 0;
}

/* Removes "(10:02)", "[host]" or "10:02 PM" from a name's end. */
static sl_slice without_addition(sl_slice name) {
    for (int64_t at = 1; at < name.length; at++) {
        sl_slice tail = sl_slice_from(name, at);
        bool bracketed =
            strchr("([", tail.bytes[0]) && strchr(")]", tail.bytes[tail.length - 1]) != NULL;
        sl_slice rest = sl_slice_trim(tail), first = sl_slice_until(&rest, " \t");
        bool is_time = sl_is_blank(tail.bytes[0]) && time_length(tail) == tail.length &&
                       !sl_slice_is_number(first);
        if (bracketed || is_time)
            return sl_slice_trim((sl_slice){name.bytes, at});
    }
    return name;
}

typedef enum { NO_NAME, LOWER_CASE_NAME, NAME } name_kind;

static bool is_name_character(int32_t code) {
    return sl_code_is_letter_or_digit(code) || sl_code_is_one_of(code, U".,'’-_#");
}

static name_kind kind_of_name(sl_slice name) {
    sl_scan scan = {name.bytes, name.length};
    bool lower = sl_code_is_lower(sl_scan_at(&scan, 0));
    if (!sl_code_is_letter(sl_scan_at(&scan, 0)))
        return NO_NAME;
    for (int64_t at = 0, words = 1; at < name.length; words++) {
        sl_byte_range word = {at, sl_scan_while(&scan, at, is_name_character)};
        if (word.end == at || words > (lower ? 1 : MOST_NAME_WORDS) ||
            (at == 0 && sl_scan_is(&scan, word, not_speakers)) ||
            (at > 0 && sl_code_is_lower(sl_scan_at(&scan, at)) &&
             !sl_scan_is(&scan, word, " al bin da de del der di la le van von ")))
            return NO_NAME;
        at = sl_scan_while(&scan, word.end, sl_code_is_space);
    }
    return lower ? LOWER_CASE_NAME : NAME;
}

typedef struct {
    sl_slice name;
    int64_t length;
    name_kind kind;
} label;

static label label_of(sl_slice line) {
    sl_slice start = sl_slice_at_most(line, MOST_LABEL_BYTES);
    int64_t first = time_length(start), colon = first;
    while (colon < start.length && (start.bytes[colon] != ':' || is_inside_time(line, colon)))
        colon++;
    if (colon == start.length ||
        !sl_code_is_space(sl_scan_at(&(sl_scan){line.bytes, line.length}, colon + 1)))
        return (label){0};
    sl_slice name = without_addition(sl_slice_trim((sl_slice){line.bytes + first, colon - first}));
    /* After a time, a chat has nicknames and telephone numbers too. */
    sl_slice rest = name;
    bool is_nickname = first && name.length > 0 && name.length <= MOST_NICKNAME_BYTES &&
                       !is_among(sl_slice_until(&rest, " "), not_speakers);
    return (label){name, colon + 1, is_nickname ? NAME : kind_of_name(name)};
}

sl_turns sl_turns_of(sl_slice text) {
    int64_t counts[NAME + 1] = {0};
    for (sl_slice rest = text; rest.length > 0;) {
        sl_slice line = sl_slice_line(&rest);
        counts[label_of(line).kind] += sl_slice_trim(line).length > 0;
    }
    /* Where turns run over several lines, a word and a colon may start one by chance. */
    bool is_chat = 4 * counts[NO_NAME] <= counts[NAME];
    return (sl_turns){text, is_chat || 2 * counts[LOWER_CASE_NAME] >= counts[NAME]};
}

static label next_label(const sl_turns *turns) {
    sl_slice rest = sl_slice_at_most(turns->rest, MOST_LABEL_BYTES + 4);
    label found = label_of(sl_slice_line(&rest));
    bool is_one = found.kind == NAME || (found.kind == LOWER_CASE_NAME && turns->takes_lower_case);
    return is_one ? found : (label){0};
}

bool sl_next_turn(sl_turns *turns, sl_turn *turn) {
    if (turns->rest.length == 0)
        return false;
    label own = next_label(turns);
    const char *start = turns->rest.bytes, *speech = start + own.length;
    do
        sl_slice_line(&turns->rest);
    while (turns->rest.length > 0 && !next_label(turns).kind);
    *turn = (sl_turn){own.name, {start, own.length}, {speech, turns->rest.bytes - speech}};
    return true;
}

static int64_t count_lines(sl_slice text) {
    int64_t count = 0;
    while (text.length > 0)
        count += sl_slice_trim(sl_slice_line(&text)).length > 0;
    return count;
}

static bool has_i_or_you(sl_slice text) {
    sl_scan scan = {text.bytes, text.length};
    for (sl_byte_range word = {0}; word.start < text.length;) {
        word.end = sl_scan_while(&scan, word.start, sl_code_is_letter);
        if (sl_scan_is(&scan, word, " i me my you your "))
            return true;
        word.start = sl_scan_next(&scan, word.end);
    }
    return false;
}

/* It takes two speakers, and two of three signs: every line has a label, someone speaks again, and
 * someone says "I" or "you". */
sl_status sl_is_transcript(sl_slice text, bool *is_one, sl_error *error) {
    sl_string_table speakers = {0};
    int64_t turn_count = 0, lines = 0, preamble = 0;
    bool personal = false;
    sl_status status = SL_OK;
    sl_turn turn;
    for (sl_turns turns = sl_turns_of(text); sl_next_turn(&turns, &turn);) {
        if (!turn.speaker.length) {
            preamble = count_lines(turn.speech);
            continue;
        }
        SL_CHECK(sl_string_table_number(&speakers, turn.speaker, &(int32_t){0}, error));
        turn_count++;
        lines += count_lines(turn.speech);
        personal = personal || has_i_or_you(turn.speech);
    }
    int signs = (lines == turn_count) + (turn_count > speakers.count) + personal;
    *is_one = speakers.count >= 2 && signs >= 2 && lines <= MOST_LINES_A_TURN * turn_count &&
              preamble <= sl_max(PREAMBLE_LINES, lines / 4);
done:
    sl_string_table_free(&speakers);
    return status;
}
