/* Where sentences end, given the words. */
#include "tokenizer/text/split.h"

#include <stdlib.h>
#include <unicode/uchar.h>

#include "base/array.h"
#include "tokenizer/text/english.h"
#include "tokenizer/text/words.h"

typedef struct {
    sl_scan text;
    const sl_byte_range *words;
    int64_t count;
} passage;

typedef enum {
    NO_STOP,
    PERIOD,
    EXCLAMATION,  /* or a question mark */
    FOREIGN_STOP, /* 。 or ।, from scripts that have no capitals to confirm it */
    WEAK_STOP,    /* an abbreviation, an ellipsis or a dash */
} stop_kind;

/* What has been seen of the sentence so far. */
typedef struct {
    int64_t first;
    int64_t first_with_letters; /* -1 until there is one; digits and ideographs count */
    int64_t open_brackets;      /* those opened after that word */
} sentence;

static int32_t initial(const passage *p, int64_t word) {
    return word < p->count ? sl_scan_at(&p->text, p->words[word].start) : '\n';
}

static bool is(const passage *p, int64_t word, const char *list) {
    return word < p->count && sl_scan_is(&p->text, p->words[word], list);
}

static bool touches_previous(const passage *p, int64_t word) {
    return word < p->count && p->words[word].start == p->words[word - 1].end;
}

static int line_ends_before(const passage *p, int64_t word) {
    int line_ends;
    sl_scan_space(&p->text, p->words[word - 1].end, &line_ends);
    return line_ends;
}

static bool is_dash(const passage *p, int64_t word) {
    return sl_code_is_one_of(initial(p, word), U"—―") || is(p, word, " -- --- ---- ");
}

static bool is_list_number(const passage *p, int64_t word) {
    sl_byte_range range = p->words[word];
    return sl_scan_before(&p->text, range.end) == '.' &&
           sl_scan_while(&p->text, range.start, sl_code_is_digit) == range.end - 1 &&
           range.end - range.start > 1;
}

static stop_kind stop_at(const passage *p, int64_t word) {
    sl_byte_range range = p->words[word];
    int32_t first = initial(p, word), last = sl_scan_before(&p->text, range.end);
    if (first == '!' || first == '?')
        return EXCLAMATION;
    if (last == '.' && first == '.') {
        bool spaced_ellipsis = word > 0 && is(p, word - 1, " . ");
        return range.end - range.start == 1 && !spaced_ellipsis ? PERIOD : WEAK_STOP;
    }
    if (last == '.') {
        range.end--;
        bool leads = sl_scan_next(&p->text, range.start) == range.end || is_list_number(p, word) ||
                     sl_scan_is(&p->text, range, sl_leading_abbreviations) ||
                     sl_scan_is(&p->text, range, sl_titles);
        return leads ? NO_STOP : WEAK_STOP;
    }
    if (first == U'…' || is_dash(p, word))
        return WEAK_STOP;
    return first >= 0x80 && u_hasBinaryProperty(first, UCHAR_S_TERM) ? FOREIGN_STOP : NO_STOP;
}

static bool is_quote(const passage *p, int64_t word) {
    return is(p, word, " \" ' '' ” ’ » « “ ‘ ");
}

/* Whether a word after a stop still belongs in front of the break. */
static bool closes(const passage *p, int64_t word) {
    int32_t code = initial(p, word);
    if (u_charType(code) == U_END_PUNCTUATION || is(p, word, " ” '' "))
        return true;
    if (!touches_previous(p, word))
        return is(p, word, " » ") && !touches_previous(p, word + 1);
    if (stop_at(p, word) == FOREIGN_STOP)
        return true;
    /* A mark that leans on the next word opens instead. */
    int32_t next = touches_previous(p, word + 1) ? initial(p, word + 1) : ' ';
    bool leans = u_isalnum(next) || (is_dash(p, word) && sl_code_is_one_of(next, U"“‘_"));
    return !leans && (is_quote(p, word) || is_dash(p, word) || code == '_' || code == '*');
}

/* The first word after a stop's closing marks and footnotes. */
static int64_t after_closers(const passage *p, int64_t word) {
    while (word < p->count && line_ends_before(p, word) < 2) {
        if (touches_previous(p, word) && initial(p, word) == '[' &&
            sl_code_is_digit(initial(p, word + 1)) && initial(p, word + 2) == ']')
            word += 3;
        else if (closes(p, word))
            word++;
        else
            break;
    }
    return word;
}

/* Past a few opening marks. */
static int64_t first_real_word(const passage *p, int64_t word) {
    int64_t limit = word + 3;
    while (word < limit &&
           (is_quote(p, word) || is_dash(p, word) || sl_code_is_one_of(initial(p, word), U"([_*`")))
        word++;
    return word;
}

/* "Who?" Mrs. Hale asked. */
static bool names_speaker(const passage *p, int64_t word) {
    int64_t verb = word;
    while (verb < word + 3 && sl_code_is_upper(initial(p, verb)))
        verb++;
    return verb > word && is(p, verb, sl_speech_verbs);
}

static bool weak_stop_ends(const passage *p, int64_t stop, int64_t next, int64_t opener) {
    if (!sl_code_is_upper(initial(p, opener)))
        return false;
    if (is_quote(p, next - 1))
        return !names_speaker(p, next);
    if (is(p, stop, " etc. "))
        return true;
    if (is_dash(p, stop) && (touches_previous(p, stop) || touches_previous(p, next)))
        return false;
    bool abbreviation = sl_code_is_letter(initial(p, stop));
    return is(p, opener, sl_sentence_openers) && (abbreviation || !is(p, opener, " i "));
}

/* Whether a new sentence begins at `next`, the first word after the stop's closers. */
static bool stop_ends(const passage *p, const sentence *current, int64_t stop, int64_t next) {
    stop_kind kind = stop_at(p, stop);
    int64_t opener = first_real_word(p, next);
    int32_t code = initial(p, opener);
    if (sl_code_is_one_of(initial(p, next), U",;:.!?，、"))
        return false;
    if (kind == FOREIGN_STOP)
        return true;
    if (current->open_brackets > 0 && initial(p, stop + 1) == ')')
        return kind == PERIOD && sl_code_is_upper(code);
    if (kind == WEAK_STOP)
        return weak_stop_ends(p, stop, next, opener);
    if (touches_previous(p, next) && !sl_code_is_upper(code))
        return false;
    if (sl_code_is_lower(code)) /* only in text that does without capitals, or for "iPhone" */
        return next == stop + 1 &&
               (sl_code_is_lower(initial(p, current->first_with_letters)) ||
                (kind == PERIOD &&
                 sl_code_is_upper(sl_scan_at(&p->text, p->words[opener].start + 1))));
    return !(kind == EXCLAMATION && is_quote(p, next - 1) && names_speaker(p, next));
}

/* "Ada: " */
static bool is_label(const passage *p, int64_t word) {
    return sl_code_is_upper(initial(p, word)) && initial(p, word + 1) == ':';
}

/* Whether a line begins an item of a list or a turn in a transcript, or follows a # heading. */
static bool line_stands_apart(const passage *p, const sentence *current, int64_t word) {
    if (is(p, current->first, " # ## ### #### ") ||
        (is_label(p, current->first) && is_label(p, word)))
        return true;
    if (is_list_number(p, word) || is(p, word, " • ◦ ▪ ‣ "))
        return true;
    return is(p, word, " - * ") && !touches_previous(p, word + 1) &&
           (initial(p, word - 1) == ':' || initial(p, current->first) == initial(p, word));
}

static void take_word(const passage *p, sentence *current, int64_t word) {
    int32_t code = initial(p, word);
    if (current->first_with_letters < 0)
        current->first_with_letters = u_isalnum(code) ? word : -1;
    else if (code == '(' || (code == ')' && current->open_brackets > 0))
        current->open_brackets += code == '(' ? 1 : -1;
}

/* The first word of the sentence after the one that begins at `first`. */
static int64_t sentence_end(const passage *p, int64_t first) {
    sentence current = {.first = first, .first_with_letters = -1};
    for (int64_t word = first, next;; word = next) {
        bool stops = current.first_with_letters >= 0 && stop_at(p, word) != NO_STOP;
        next = stops ? after_closers(p, word + 1) : word + 1;
        if (next >= p->count)
            return p->count;
        int line_ends = line_ends_before(p, next);
        if (line_ends >= 2 || (line_ends == 1 && line_stands_apart(p, &current, next)) ||
            (stops && stop_ends(p, &current, word, next)))
            return next;
        for (; word < next; word++)
            take_word(p, &current, word);
    }
}

sl_status sl_split_text(const char *utf8, int64_t length, sl_split *split, sl_error *error) {
    sl_scan text = {utf8, length};
    split->word_count = split->sentence_count = 0;
    SL_TRY(sl_find_words(&text, split, error));
    passage whole = {text, split->words, split->word_count};
    for (int64_t first = 0;; first = sentence_end(&whole, first), split->sentence_count++) {
        SL_TRY(SL_RESERVE(split->sentence_starts, split->sentence_capacity,
                          split->sentence_count + 1, error));
        split->sentence_starts[split->sentence_count] = first;
        if (first == split->word_count)
            return SL_OK;
    }
}

void sl_split_free(sl_split *split) {
    free(split->words);
    free(split->sentence_starts);
    *split = (sl_split){0};
}
