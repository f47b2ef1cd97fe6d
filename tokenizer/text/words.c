#include "tokenizer/text/words.h"

#include "base/array.h"
#include "tokenizer/text/addresses.h"
#include "tokenizer/text/english.h"

static bool is_apostrophe(int32_t code) {
    return code == '\'' || code == U'’' || code == U'´';
}

static bool is_hyphen(int32_t code) {
    return code == '-' || code == 0x2010 || code == 0x2011;
}

/* The letters and digits from `at` on. */
static sl_byte_range run_at(const sl_scan *text, int64_t at) {
    return (sl_byte_range){at, sl_scan_while(text, at, sl_code_is_letter_or_digit)};
}

static int64_t digits_at(const sl_scan *text, int64_t at) {
    return sl_scan_while(text, at, sl_code_is_digit) - at;
}

static bool is_one_letter(const sl_scan *text, sl_byte_range run) {
    return sl_code_is_letter(sl_scan_at(text, run.start)) &&
           sl_scan_next(text, run.start) == run.end;
}

/* U.S, Ph.D, 3.5, example.org and ASP.NET, but not a missing space between two sentences. */
static bool period_joins(const sl_scan *text, sl_byte_range left, sl_byte_range right) {
    int32_t before = sl_scan_before(text, left.end), after = sl_scan_at(text, right.start);
    if (sl_code_is_digit(after))
        return sl_code_is_digit(before);
    if (!sl_code_is_upper(after))
        return true;
    if (sl_code_is_upper(before) && sl_code_is_upper(sl_scan_before(text, right.end)))
        return !sl_scan_is(text, left, sl_leading_abbreviations);
    return left.end - left.start <= 2 && right.end - right.start <= 2 &&
           sl_code_is_upper(sl_scan_at(text, left.start)) &&
           (sl_scan_at(text, right.end) == '.' || is_one_letter(text, right));
}

/* Telephone numbers and dates stay whole; ranges and scores come apart. */
static bool hyphen_joins_numbers(const sl_scan *text, int64_t start, sl_byte_range left,
                                 sl_byte_range right) {
    if (!sl_code_is_digit(sl_scan_at(text, start)) || digits_at(text, right.start) == 0)
        return false;
    return is_hyphen(sl_scan_before(text, left.start)) ||
           (is_hyphen(sl_scan_at(text, right.end)) && digits_at(text, right.end + 1) > 0) ||
           (digits_at(text, left.start) == 3 && digits_at(text, right.start) == 4);
}

static bool hyphen_joins(const sl_scan *text, int64_t start, sl_byte_range left,
                         sl_byte_range right) {
    bool inside_compound = is_hyphen(sl_scan_before(text, left.start)); /* once-a-day */
    return (!inside_compound && sl_scan_is(text, left, sl_prefixes)) ||
           sl_scan_is(text, right, sl_suffixes) || hyphen_joins_numbers(text, start, left, right);
}

/* Whether the character between two runs keeps them in the word that begins at `start`. */
static bool joins(const sl_scan *text, int64_t start, sl_byte_range left, sl_byte_range right) {
    int32_t mark = sl_scan_at(text, left.end);
    int32_t before = sl_scan_before(text, left.end), after = sl_scan_at(text, right.start);
    bool numbers = sl_code_is_digit(before) && sl_code_is_digit(after);
    switch (mark) {
    case '.':
        return period_joins(text, left, right);
    case ',':
        return numbers && digits_at(text, right.start) == 3;
    case ':':
        return numbers;
    case '/':
        return numbers || sl_scan_is(text, (sl_byte_range){start, right.end}, " s/he w/o n/a c/o ");
    case '&':
        return sl_code_is_upper(before) && sl_code_is_upper(after);
    case '_':
        return true;
    default:
        if (is_apostrophe(mark))
            return !sl_scan_is(text, right, sl_clitics) &&
                   !sl_scan_is(text, (sl_byte_range){start, right.end}, " y'all y’all ");
        return is_hyphen(mark) && hyphen_joins(text, start, left, right);
    }
}

static bool keeps_period(const sl_scan *text, sl_byte_range word, sl_byte_range last_run) {
    int32_t first = sl_scan_at(text, word.start);
    bool capital = sl_code_is_upper(first);
    if (sl_scan_at(text, word.end + 1) == '.' && sl_scan_at(text, word.end + 2) == '.')
        return false;
    if (sl_scan_is(text, word, sl_leading_abbreviations) ||
        sl_scan_is(text, word, sl_abbreviations) ||
        (capital &&
         (sl_scan_is(text, word, sl_titles) || sl_scan_is(text, word, sl_capital_abbreviations))))
        return true;
    if (last_run.start > word.start && sl_scan_before(text, last_run.start) == '.')
        return is_one_letter(text, last_run) ||
               (last_run.end - last_run.start == 2 &&
                sl_code_is_upper(sl_scan_at(text, last_run.start)));
    if (!capital && sl_scan_is(text, word, " al seq ")) /* after "et" */
        return true;
    int line_ends;
    sl_byte_range next = run_at(text, sl_scan_space(text, word.end + 1, &line_ends));
    int32_t following = sl_scan_at(text, next.start);
    if (line_ends >= 2)
        return false;
    if (sl_code_is_digit(following))
        return sl_scan_is(text, word, sl_number_abbreviations);
    if (capital && sl_scan_is(text, word, sl_doubtful_abbreviations))
        return following == ',' || following == ')' || sl_code_is_lower(following);
    if (!is_one_letter(text, word) || !(capital || first == 'v'))
        return false;
    /* An initial, unless a sentence seems to begin after it. */
    if (is_one_letter(text, next) && sl_scan_at(text, next.end) == '.')
        return true;
    return first != 'I' && (sl_code_is_letter(following) || following == ',') &&
           !(sl_code_is_upper(following) && sl_scan_is(text, next, sl_sentence_openers));
}

/* The word with whatever sign belongs on its end: Mrs., th- (broken off), US$, C++. */
static int64_t with_last_sign(const sl_scan *text, sl_byte_range word, sl_byte_range last_run) {
    int32_t mark = sl_scan_at(text, word.end), next = sl_scan_at(text, word.end + 1);
    bool kept = false;
    if (mark == '.')
        kept = keeps_period(text, word, last_run);
    else if (mark == '-')
        kept = (next == ' ' || next == ',') && sl_code_is_letter(sl_scan_before(text, word.end));
    else if (mark == '$')
        kept = sl_scan_is(text, word, " us a au c ca hk nt nz r s ");
    else if (mark == '#')
        kept = sl_scan_is(text, word, " c f ");
    else if (mark == '+' && next == '+' && sl_scan_is(text, word, " c g "))
        return sl_scan_next(text, word.end + 1);
    return kept ? sl_scan_next(text, word.end) : word.end;
}

/* Where a run that holds two words comes apart (can|not, 10|km), or else its end. */
static int64_t first_word_end(const sl_scan *text, int64_t start, sl_byte_range run) {
    sl_byte_range word = {start, run.end};
    if (sl_scan_is(text, word, " cannot gonna wanna gotta outta lemme gimme "))
        return start + 3;
    sl_byte_range unit = {run.start + digits_at(text, run.start), run.end};
    if (unit.start > run.start && sl_code_is_digit(sl_scan_at(text, start)) &&
        sl_scan_is(text, unit, sl_units) &&
        (!is_one_letter(text, unit) ||
         sl_scan_is(text, (sl_byte_range){run.end, sl_min(run.end + 2, text->length)}, " .m ")))
        return unit.start;
    return run.end;
}

static int64_t word_end(const sl_scan *text, int64_t start) {
    for (sl_byte_range left = run_at(text, start), right;; left = right) {
        int64_t cut = first_word_end(text, start, left);
        int32_t mark = sl_scan_at(text, left.end);
        if (cut < left.end || sl_code_is_space(mark))
            return cut;
        right = run_at(text, sl_scan_next(text, left.end));
        if (is_apostrophe(mark) && (sl_scan_before(text, left.end) | 0x20) == 'n' &&
            sl_scan_is(text, right, " t "))
            return left.end - 1 > start ? left.end - 1 : right.end; /* did|n't */
        if (right.start == right.end || !joins(text, start, left, right))
            return with_last_sign(text, (sl_byte_range){start, left.end}, left);
    }
}

/* 's, 'em, '90s and 't|was, or else a quotation mark. */
static int64_t apostrophe_end(const sl_scan *text, int64_t start) {
    sl_byte_range run = run_at(text, sl_scan_next(text, start));
    bool attached = sl_code_is_letter_or_digit(sl_scan_before(text, start));
    bool quoted = !attached && is_apostrophe(sl_scan_at(text, run.end));
    if (quoted)
        return sl_scan_is(text, run, " n ") ? sl_scan_next(text, run.end) : run.start;
    if (sl_scan_is(text, run, " tis twas twere twill twould "))
        return run.start + 1;
    bool year = !attached && digits_at(text, run.start) == 2 && run.end - run.start <= 3;
    bool word = year || sl_scan_is(text, run, sl_clitics) || sl_scan_is(text, run, sl_elisions);
    return word ? run.end : run.start;
}

static bool is_exclamation_or_question(int32_t code) {
    return code == '!' || code == '?';
}

static int64_t emoticon_end(const sl_scan *text, int64_t start) {
    int64_t mouth = start + 1 + (sl_scan_at(text, start + 1) == '-');
    int32_t after = sl_scan_at(text, mouth + 1);
    bool found = sl_code_is_one_of(sl_scan_at(text, mouth), U")(DP") &&
                 (sl_code_is_space(after) || sl_code_is_one_of(after, U".,!"));
    return found ? mouth + 1 : start + 1;
}

/* A word that begins with anything but a letter or a digit. */
static int64_t sign_end(const sl_scan *text, int64_t start) {
    int64_t end = sl_scan_next(text, start);
    int32_t code = sl_scan_at(text, start), next = sl_scan_at(text, end);
    int32_t before = sl_scan_before(text, start);
    bool opens = sl_code_is_space(before) || sl_code_is_one_of(before, U"([\"“$");
    if (is_apostrophe(code) && next != '\'')
        return apostrophe_end(text, start);
    if (is_exclamation_or_question(code))
        return sl_scan_while(text, start, is_exclamation_or_question);
    if (opens && (code == '.' ? sl_code_is_digit(next)
                              : sl_code_is_one_of(code, U"@#") && sl_code_is_letter(next)))
        return word_end(text, end);
    if (opens && (code == ':' || code == ';') && end == start + 1)
        return emoticon_end(text, start);
    if (sl_code_is_one_of(code, U".-*_=~#`'–—…"))
        while (sl_scan_at(text, end) == code)
            end = sl_scan_next(text, end);
    return end;
}

/* The number of "2. " at a line's start, if it begins a list or carries one on; else 0. */
static int list_number(const sl_scan *text, int64_t start, int line_ends, int last_number) {
    int number = 0;
    int64_t at = start;
    for (int32_t code; at < start + 3 && (code = sl_scan_at(text, at)) >= '0' && code <= '9'; at++)
        number = 10 * number + code - '0';
    if (sl_scan_at(text, at) != '.' || !sl_code_is_one_of(sl_scan_at(text, at + 1), U" \t"))
        return 0;
    return line_ends >= 2 || number == 1 || number == last_number + 1 ? number : 0;
}

static int64_t any_word_end(const sl_scan *text, int64_t start) {
    if (!sl_code_is_letter_or_digit(sl_scan_at(text, start)))
        return sign_end(text, start);
    int64_t end = sl_address_end(text, start);
    return end > start ? end : word_end(text, start);
}

sl_status sl_find_words(const sl_scan *text, sl_split *split, sl_error *error) {
    int line_ends, last_number = 0;
    int64_t start = sl_scan_space(text, 0, &line_ends);
    for (line_ends = 2; start < text->length;) {
        int number = line_ends > 0 ? list_number(text, start, line_ends, last_number) : 0;
        int64_t end = number ? start + digits_at(text, start) + 1 : any_word_end(text, start);
        last_number = number ? number : last_number;
        SL_TRY(SL_RESERVE(split->words, split->word_capacity, split->word_count + 1, error));
        split->words[split->word_count++] = (sl_byte_range){start, end};
        start = sl_scan_space(text, end, &line_ends);
    }
    return SL_OK;
}
