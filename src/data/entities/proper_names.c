#include "data/entities/proper_names.h"

/* A person's name does without these, and all that comes before them. */
static const char offices[] =
    " president chairman chairwoman chair director secretary minister governor gov. mayor senator "
    "sen. representative rep. justice attorney counsel officer ceo commissioner ambassador adviser "
    "advisor spokesman spokeswoman manager editor coach ";

static const char particles[] = " de del della der di da du la le van von bin ibn al el ";

static bool is_name_word(const sl_document *document, int32_t word) {
    return sl_is_capitalized(document, word) && !sl_word_is(document, word, " i ");
}

/* Whether the words from `first` to `last` can stand between two capitalised ones of one name. */
static bool connect(const sl_document *document, const sl_phrase *phrase, int32_t first,
                    int32_t last) {
    if (sl_word_is(document, first, " - . "))
        return first == last && sl_touches_next(document, first - 1);
    if (sl_word_is(document, first, particles))
        return first == last || sl_word_is(document, last, " la der den - ");
    if (sl_word_is(document, first, " , "))
        return first == last && sl_word_is(document, last + 1, " inc. inc ltd. ltd llc jr. sr. ");
    if (first < last && !sl_word_is(document, last, " the "))
        return false;
    if (sl_is_person(phrase->type)) /* "the Duke of York", but not "Ada Quill of Utah" */
        return sl_word_is(document, first, " of the ") &&
               (sl_is_title(document, first - 1) || sl_word_is(document, first - 1, offices) ||
                first - 1 == phrase->start);
    return sl_word_is(document, first, " of for on upon & 's ") ||
           (sl_word_is(document, first, " and ") && phrase->number == SL_SINGULAR);
}

static int32_t name_end(const sl_document *document, const sl_phrase *phrase, int32_t end) {
    for (int32_t next = end + 1; next <= phrase->end && next <= end + 3; next++) {
        bool is_number = sl_is_digit(sl_word(document, next)[0])
                             ? !sl_is_person(phrase->type)
                             : next == phrase->end && sl_word_is(document, next, " i ");
        if ((is_name_word(document, next) || is_number) &&
            (next == end + 1 || connect(document, phrase, end + 1, next - 1)))
            end = next;
    }
    return end;
}

static int32_t name_start(const sl_document *document, const sl_phrase *phrase, int32_t start) {
    for (int32_t next = start - 1; next >= phrase->start && next >= start - 3; next--) {
        bool is_placed = !sl_is_in_mid_sentence(document, next) &&
                         (sl_word_is(document, next, sl_epithets) ||
                          sl_word_is(document, next, " a an this that his her its their your "));
        if (is_name_word(document, next) && !is_placed &&
            (next == start - 1 || connect(document, phrase, next + 1, start - 1)))
            start = next;
    }
    int32_t before = start - 1 - sl_word_is(document, start - 1, " - ");
    return before >= phrase->start && sl_word_is(document, before, particles) ? before : start;
}

static int32_t after_offices(const sl_document *document, int32_t start, int32_t end) {
    for (int32_t word = end - 2; word >= start; word--)
        if ((sl_word_is(document, word, offices) ||
             (word > start && sl_word_is(document, word, " judge "))) &&
            is_name_word(document, word + 1))
            return word + 1;
    return start;
}

/* What stands before a person's or a firm's name only describes it, but "northern France" is not
 * France. */
static bool only_describes(const sl_document *document, const sl_phrase *phrase, int32_t start) {
    bool is_noun = start == phrase->end && /* "the young American", "Ada's Aunt" */
                   (sl_word_is(document, phrase->start, " the a an ") ||
                    sl_is_title(document, start) || sl_word_is(document, start, offices));
    if (sl_is_person(phrase->type) || is_noun)
        return phrase->number != SL_PLURAL && !is_noun;
    return (!phrase->type[0] || strcmp(phrase->type, "organization") == 0) &&
           !sl_word_is(document, phrase->start, " the a an ") &&
           !sl_word_ends_with(document, start - 1, "ern") &&
           !sl_word_is(document, start - 1, " ancient central downtown rural upper lower ");
}

void sl_narrow_to_name(const sl_document *document, sl_phrase *phrase) {
    int32_t start = name_start(document, phrase, phrase->head);
    int32_t end = name_end(document, phrase, phrase->head);
    bool is_one_title = end == start && phrase->end - end <= 3 && !sl_is_person(phrase->type) &&
                        sl_word_is(document, end + 1, sl_prepositions) &&
                        is_name_word(document, phrase->end);
    if (end + 1 == phrase->end && sl_word_is(document, end + 1, " 's "))
        end++;
    phrase->end = phrase->short_end = is_one_title ? phrase->end : end; /* "Gone with the Wind" */
    if (sl_is_person(phrase->type) || !phrase->type[0])
        start = after_offices(document, start, phrase->end);
    /* A full name's head is its first word, and before that only titles belong to it. */
    if (sl_is_person(phrase->type) && phrase->is_tagged && phrase->number != SL_PLURAL &&
        phrase->head < phrase->end && start < phrase->head &&
        !sl_is_title(document, phrase->head - 1) &&
        !sl_word_is(document, phrase->head - 1, particles))
        start = phrase->head;
    bool has_article = start == phrase->start + 1 && sl_word_is(document, start - 1, " the a an ");
    if (!has_article && only_describes(document, phrase, start))
        phrase->start = start;
    if (phrase->head < phrase->start)
        phrase->head = phrase->start;
}

static bool narrow_to_apposition(const sl_document *document, sl_phrase *phrase) {
    int32_t start = phrase->head + 1;
    while (start < phrase->end && sl_word_is(document, start, " , named called \" \u201c "))
        start++;
    bool is_bare = phrase->head == phrase->start && !sl_is_person(phrase->type);
    if (start > phrase->end || is_bare || !is_name_word(document, start) ||
        sl_word_length(document, start) < 2 || phrase->number == SL_PLURAL)
        return false;
    int32_t end = name_end(document, phrase, start);
    if (end < phrase->end && !sl_word_is(document, end + 1, " , ( who which of "))
        return false; /* "the letter Ada wrote" */
    phrase->start = phrase->head = start;
    phrase->end = phrase->short_end = end;
    return true;
}

bool sl_narrow_to_apposed_name(const sl_document *document, sl_phrase *phrase) {
    return !sl_is_capitalized(document, phrase->head) && narrow_to_apposition(document, phrase);
}

bool sl_narrow_to_name_after_office(const sl_document *document, sl_phrase *phrase) {
    return sl_word_is(document, phrase->head, offices) &&
           sl_word_is(document, phrase->head + 1, " , ") && narrow_to_apposition(document, phrase);
}
