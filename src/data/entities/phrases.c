#include "data/entities/phrases.h"

#include "base/array.h"
#include "data/entities/proper_names.h"

enum { MOST_NAME_BYTES = 400, MOST_DESCRIPTION_WORDS = 8, MOST_REPEATED_WORDS = 12 };

static const char pronouns[] =
    " i me my mine myself we us 's our ours ourselves you your yours yourself yourselves thou thee "
    "thy thine thyself ye he him his himself she her hers herself it its itself they them 'em "
    "their theirs themselves themself one oneself this that these those who whom whose which what "
    "here there both each either all ";
static const char third_person[] =
    " he him his himself she her hers herself it its itself they them their theirs themselves ";
static const char personal[] = " i me my we us our you your thy ";
static const char starts_clause[] =
    " who whom whose which that where when while whether if because how what why ( -lrb- [ : ; -- "
    "\u2013 \u2014 including such not but is are was were has have had ";
static const char quantifiers[] =
    " each every any no neither either none all both many most few fewer more less much certain "
    "another "
    "other others half enough only even about almost nearly over under at up approximately roughly "
    "around whatever whichever whoever what which everyone everybody everything anyone anybody "
    "anything nobody nothing someone somebody something ";
static const char quantities[] =
    " lot lots number majority minority percent % half third quarter couple handful variety rest "
    "plenty dozens hundreds thousands millions few many some several one ones those first second "
    "last latter former same ";
/* With "the" and a capital, one of these still only describes. */
static const char roles[] =
    " company corporation firm bank court commission committee board council agency department "
    "government state city university college act president secretary director customer supplier "
    "buyer seller tenant landlord contractor client agreement ";

static const char bodies[] =
    " commission committee board council agency department administration association society act "
    "states kingdom nations ";

sl_name_kind sl_kind_of_name(const sl_document *document, int32_t start, int32_t end) {
    if (end - start >= SL_MOST_NAME_WORDS ||
        document->word_offsets[end + 1] - document->word_offsets[start] > MOST_NAME_BYTES)
        return SL_NO_NAME;
    bool proper = sl_is_capitalized(document, end), all_pronouns = true;
    for (int32_t word = start; word <= end; word++) {
        bool alphanumeric = sl_has_letter_or_digit(document, word);
        /* "US", "IT" and "WHO" are names. */
        bool pronoun = sl_word_is(document, word, pronouns) &&
                       strcmp(sl_word(document, word), "US") != 0 &&
                       strcmp(sl_word(document, word), "IT") != 0 &&
                       strcmp(sl_word(document, word), "WHO") != 0;
        all_pronouns &= !alphanumeric || pronoun || sl_word_is(document, word, " of and own ");
        proper &= !pronoun && (!alphanumeric || sl_is_capitalized(document, word) ||
                               sl_word_is(document, word, " the of and de la van von "));
    }
    return all_pronouns ? SL_PRONOUN : proper ? SL_PROPER_NAME : SL_DESCRIPTION;
}

/* Drops the punctuation around a mention, and a possessive's mark unless it is a firm's own. */
static void trim(const sl_document *document, sl_phrase *phrase) {
    int32_t next = phrase->end + 1;
    bool owns_nothing =
        strcmp(phrase->type, "organization") == 0 && sl_word_is(document, phrase->end, " 's ") &&
        (!sl_has_letter_or_digit(document, next) || sl_is_past_tense(document, next) ||
         sl_word_is(document, next, " is has will ") ||
         sl_word_is(document, next, sl_prepositions));
    while (phrase->end > phrase->start && !owns_nothing &&
           sl_word_is(document, phrase->end, " 's ' \" \u201d , . ; : ! ? ) _ * - -- \u2014 "))
        phrase->end--;
    while (phrase->start < phrase->end &&
           sl_word_is(document, phrase->start, " \" ' \u201c \u2018 ( _ * "))
        phrase->start++;
}

static bool ends_noun_group(const sl_document *document, int32_t word) {
    return !sl_touches_next(document, word) &&
           (sl_word_is(document, word, sl_prepositions) ||
            sl_word_is(document, word, starts_clause) || sl_word_is(document, word, " , and or "));
}

/* The last word before anything that could follow a noun. Returns false if that is a guess. */
static bool find_head(const sl_document *document, sl_phrase *phrase) {
    for (int32_t word = phrase->start + 1; word <= phrase->end; word++) {
        phrase->head = word - 1;
        if (ends_noun_group(document, word) || sl_word_is(document, word, " ( , "))
            return true;
        bool may_be_verb =
            word > phrase->start + 1 && word < phrase->end && !sl_is_capitalized(document, word) &&
            (sl_word_ends_with(document, word, "ing") || sl_word_ends_with(document, word, "ed"));
        if (may_be_verb ||
            (word < phrase->end && sl_word_is(document, word, " the a an i we you he she they ")))
            return false;
    }
    phrase->head = phrase->end;
    return true;
}

static bool is_list(const sl_document *document, const sl_phrase *phrase) {
    for (int32_t word = phrase->head + 1; word < phrase->end; word++) {
        if (sl_word_is(document, word, " and or "))
            return phrase->number != SL_SINGULAR || !sl_is_capitalized(document, phrase->head);
        if (sl_word_is(document, word, " , ") ? sl_word_is(document, word + 1, " a an the ")
                                              : ends_noun_group(document, word))
            return false;
    }
    return false;
}

static sl_determiner determiner_of(const sl_document *document, const sl_phrase *phrase) {
    int32_t first = phrase->start;
    if (first < phrase->end && sl_touches_next(document, first) &&
        !sl_word_is(document, first + 1, " 's , "))
        return SL_BARE; /* "A-list actors" */
    bool is_one_thing = sl_word_is(document, first, " the ") && phrase->number == SL_SINGULAR &&
                        sl_word_is(document, phrase->head, " number half quarter variety ");
    if (sl_word_is(document, first, quantifiers) ||
        (sl_word_is(document, phrase->head, quantities) && !is_one_thing) ||
        sl_has_word(document, first, (int32_t)sl_min(phrase->end, phrase->head + 2),
                    " each every "))
        return SL_QUANTIFIED;
    if (sl_word_is(document, first, " a an some several such one "))
        return sl_word_is(document, first + 1,
                          " few little great good dozen hundred thousand of "
                          "other more such a certain ")
                   ? SL_QUANTIFIED
               : sl_word_is(document, first, " a an ") ? SL_INDEFINITE
                                                       : SL_PARTIAL;
    if (sl_word_is(document, first, " the this that these those my our your thy "))
        return SL_DEFINITE;
    if (sl_word_is(document, first, " his her its their "))
        return SL_POSSESSED;
    bool is_counted = sl_word_is(document, first, sl_numerals) ||
                      (sl_is_digit(sl_word(document, first)[0]) && phrase->number == SL_PLURAL);
    return !is_counted ? SL_BARE : first == phrase->head ? SL_QUANTIFIED : SL_LACKS_THE;
}

/* The OntoNotes scheme links "it" to a verb, which is one word and looks like a bare noun. */
static bool may_be_verb(const sl_document *document, const sl_phrase *phrase, sl_mention mention) {
    int32_t word = phrase->start;
    bool is_event = strcmp(phrase->type, "event") == 0;
    bool is_concrete = phrase->type[0] && !is_event && strcmp(phrase->type, "abstract") != 0;
    if (is_concrete && phrase->is_tagged && phrase->number == SL_PLURAL)
        return false;
    if (is_event || sl_word_ends_with(document, word, "ing") ||
        sl_word_ends_with(document, word, "ed") ||
        sl_word_is(document, word - 1,
                   " to i we you he she it they not n't will would can could may might must should "
                   "shall is are was were be been has have had do does did who which "))
        return true;
    return !is_concrete && mention.end == word && sl_has_letter_or_digit(document, word - 1) &&
           !sl_word_is(document, word - 1, sl_prepositions) &&
           !sl_is_past_tense(document, word - 1) &&
           !(phrase->is_tagged && phrase->number == SL_PLURAL);
}

static bool is_plain_complement(const sl_document *document, const sl_phrase *phrase,
                                int32_t first) {
    return phrase->end - phrase->start < MOST_DESCRIPTION_WORDS && first < phrase->end &&
           sl_word_is(document, first, sl_prepositions) &&
           !sl_word_is(document, first, " to than as like ") &&
           !sl_has_word(document, first, phrase->end, starts_clause) &&
           !sl_has_word(document, first, phrase->end, third_person) &&
           !sl_has_word(document, first, phrase->end, " , to i we you ");
}

/* Keeps the words up to the head, and a short complement. Returns whether that is still the same
 * thing. */
static bool narrow_to_noun(const sl_document *document, sl_phrase *phrase) {
    int32_t end = phrase->head;
    while (end < phrase->end &&
           (sl_is_digit(sl_word(document, end + 1)[0]) || sl_word_is(document, end, " - / ") ||
            (sl_word_is(document, end + 1, " - / ") && sl_touches_next(document, end)) ||
            (end + 1 == phrase->end && sl_is_capitalized(document, end + 1))))
        end++;
    phrase->short_end = end;
    if (end == phrase->end || is_plain_complement(document, phrase, end + 1))
        return true;
    bool may_be_list =
        phrase->number == SL_PLURAL && sl_has_word(document, end, phrase->end, " and ");
    bool was_restricted = !sl_word_is(document, end + 1, " , ( such including like ");
    phrase->end = end;
    if (phrase->determiner == SL_BARE && was_restricted &&
        !sl_has_word(document, phrase->start, end, " 's ' "))
        phrase->determiner = SL_LACKS_THE;
    return !may_be_list;
}

static sl_name_kind describe(const sl_document *document, sl_phrase *phrase, sl_mention mention) {
    if (phrase->number == SL_NOT_KNOWN)
        phrase->number = sl_guess_number(document, phrase->head);
    phrase->determiner = determiner_of(document, phrase);
    bool is_lone = phrase->head == phrase->start;
    if (!narrow_to_noun(document, phrase) ||
        sl_word_is(document, phrase->start, " sir madam ma'am dear ") ||
        sl_word_is(document, phrase->head, pronouns) ||
        phrase->end - phrase->start >= MOST_DESCRIPTION_WORDS ||
        (is_lone && (phrase->determiner == SL_INDEFINITE || phrase->determiner == SL_DEFINITE ||
                     may_be_verb(document, phrase, mention))) ||
        sl_has_word(document, phrase->start + 1, phrase->head, " the a an "))
        return SL_NO_NAME;
    /* "Owls hunt" is of all owls, but "we saw owls" of some. */
    if (phrase->determiner == SL_BARE && phrase->number == SL_PLURAL &&
        !sl_has_word(document, phrase->start, phrase->head, " 's ' ") &&
        (sl_is_past_tense(document, mention.start - 1) ||
         sl_is_past_tense(document, mention.end + 1)))
        phrase->determiner = SL_LACKS_THE;
    bool is_term = phrase->determiner == SL_BARE && phrase->number == SL_SINGULAR &&
                   phrase->end == phrase->start && !sl_is_person(phrase->type) &&
                   sl_gender_of(document, phrase->head) == SL_NO_GENDER;
    return is_term ? SL_TERM : SL_DESCRIPTION;
}

static sl_name_kind list(const sl_document *document, sl_phrase *phrase) {
    phrase->determiner = determiner_of(document, phrase);
    phrase->number = phrase->number == SL_SINGULAR ? SL_NOT_KNOWN : SL_PLURAL;
    if (sl_has_word(document, phrase->start, phrase->end, " a an some or etc. ") ||
        sl_has_word(document, phrase->start, phrase->end, starts_clause) ||
        sl_has_word(document, phrase->start, phrase->end, " i me we us you "))
        return SL_NO_NAME;
    return sl_kind_of_name(document, phrase->start, phrase->end);
}

static sl_name_kind name(const sl_document *document, sl_phrase *phrase) {
    phrase->determiner = sl_word_is(document, phrase->start, " the ") ? SL_DEFINITE : SL_BARE;
    if (!sl_is_capitalized(document, phrase->start) ||
        (phrase->start < phrase->head && !sl_is_in_mid_sentence(document, phrase->start) &&
         (sl_word_is(document, phrase->start, " a an each every some many his her its their ") ||
          (phrase->number == SL_PLURAL && sl_word_is(document, phrase->start, sl_numerals)))))
        phrase->determiner = determiner_of(document, phrase);
    bool has_article = phrase->determiner == SL_DEFINITE;
    if (phrase->number == SL_NOT_KNOWN && has_article)
        phrase->number = sl_guess_number(document, phrase->head);
    bool is_role = has_article && phrase->end == phrase->start + 1 &&
                   (sl_word_is(document, phrase->end, roles) || sl_is_title(document, phrase->end));
    if (is_role || phrase->determiner > SL_DEFINITE)
        return SL_DESCRIPTION;
    if (!has_article && phrase->start < phrase->end && sl_word_is(document, phrase->head, bodies) &&
        !sl_has_word(document, phrase->start, phrase->end, " 's "))
        phrase->determiner = SL_LACKS_THE; /* as in a heading, or before a noun */
    return SL_PROPER_NAME;
}

static bool is_named(const sl_document *document, const sl_phrase *phrase, int8_t form,
                     const uint8_t *usage) {
    int32_t head = phrase->head;
    if (!sl_is_capitalized(document, head) || sl_word_is(document, head, quantifiers) ||
        (head == phrase->start && sl_word_is(document, head + 1, " of ") &&
         (sl_word_is(document, head, quantities) || sl_word_is(document, head, sl_numerals))))
        return false;
    if (form == SL_FORM_NAME)
        return true;
    if (sl_is_in_mid_sentence(document, head))
        return !phrase->is_tagged ||
               sl_kind_of_name(document, phrase->start, head) == SL_PROPER_NAME;
    bool is_alone = head == phrase->end || !sl_is_capitalized(document, head + 1);
    return phrase->is_tagged ? !is_alone && sl_is_title(document, head)
                             : !usage || usage[head] != SL_SEEN_IN_LOWER_CASE;
}

/* Whether its words can stand elsewhere as they are. */
static bool can_be_repeated(const sl_document *document, const sl_phrase *phrase) {
    int32_t start = phrase->start, end = phrase->end;
    for (int32_t word = start; word <= end; word++)
        if (memchr(sl_word(document, word), '\0', (size_t)sl_word_length(document, word)))
            return false;
    return phrase->determiner != SL_QUANTIFIED && end - start < MOST_REPEATED_WORDS &&
           sl_kind_of_name(document, start, end) != SL_NO_NAME &&
           (sl_is_capitalized(document, start) || !sl_word_is(document, start, sl_prepositions)) &&
           !sl_word_is(document, end, " mr mr. mrs mrs. ms. ") &&
           !sl_word_is(document, start, " how what why whether if when where he she it they ") &&
           !sl_has_word(document, start + 1, end, third_person) &&
           !sl_has_word(document, start, end, " ( ) [ ] \" \u201c \u201d : ; ? ! ");
}

sl_phrase sl_phrase_of(const sl_document *document, const sl_attributes *attributes,
                       sl_mention mention, const uint8_t *usage) {
    static const sl_attributes unknown = {
        .head = SL_NOT_KNOWN, .number = SL_NOT_KNOWN, .form = SL_NOT_KNOWN};
    attributes = attributes ? attributes : &unknown;
    sl_phrase phrase = {.start = mention.start,
                        .end = (int32_t)sl_min(mention.end, mention.start + 2 * SL_MOST_NAME_WORDS),
                        .head = attributes->head,
                        .number = attributes->number,
                        .type = attributes->type};
    trim(document, &phrase);
    phrase.short_end = phrase.end;
    phrase.is_tagged =
        phrase.head >= phrase.start && phrase.head <= phrase.end && attributes->form >= 0;
    bool knows_head = phrase.is_tagged || find_head(document, &phrase);
    if (sl_kind_of_name(document, phrase.start, phrase.end) == SL_PRONOUN)
        return phrase;
    if ((phrase.is_list = is_list(document, &phrase))) {
        phrase.kind = list(document, &phrase);
    } else if (sl_narrow_to_name_after_office(document, &phrase)) {
        phrase.kind = name(document, &phrase);
    } else if (is_named(document, &phrase, attributes->form, usage)) {
        int32_t end = phrase.end;
        sl_narrow_to_name(document, &phrase);
        /* In "the King of Spain's daughter" a guessed head is not the last noun. */
        knows_head &= phrase.is_tagged || phrase.end == end ||
                      ends_noun_group(document, phrase.end + 1) ||
                      sl_word_is(document, phrase.end + 1, " ( , ");
        phrase.kind = name(document, &phrase);
    } else {
        phrase.kind = sl_narrow_to_apposed_name(document, &phrase)
                          ? name(document, &phrase)
                          : describe(document, &phrase, mention);
    }
    if (attributes->form == SL_FORM_QUANTIFIED)
        phrase.determiner = SL_QUANTIFIED;
    if (!knows_head || !can_be_repeated(document, &phrase))
        phrase.kind = SL_NO_NAME;
    phrase.end = (int32_t)sl_min(phrase.end, phrase.start + SL_MOST_NAME_WORDS - 1);
    phrase.is_personal =
        phrase.kind < SL_TERM && sl_has_word(document, phrase.start, phrase.end, personal);
    return phrase;
}
