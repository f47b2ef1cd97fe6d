#include "data/entities/pronouns.h"

/* Words that never continue "her" as a possessive. */
static const char after_object[] =
    " the a an this that these those some any no another all both my your his her its our their i "
    "you he she it we they me him us them myself herself himself itself something anything nothing "
    "everything and or but nor so yet because if unless although though while when whenever where "
    "why how what whether who which as than until till since to of in on at by for from with "
    "without into onto about above across after against along among around before behind below "
    "beside between beyond during like near off out over through toward towards under up upon down "
    "away aside again too now then here there today tonight tomorrow yesterday once twice ever "
    "never always often soon later alone well enough not anyway instead is was are were be been "
    "has had have do does did would could should shall must go come know think feel see get stay "
    "leave sit speak eat understand believe happy sad angry good-bye goodbye ";

static bool is_adverb(const sl_document *document, int32_t word) {
    return sl_ends_with(sl_word(document, word), "ly") &&
           !sl_word_is(document, word,
                       " family belly ally reply lily supply folly butterfly lovely lonely "
                       "friendly early elderly daily ") &&
           (!sl_has_letter_or_digit(document, word + 1) ||
            sl_word_is(document, word + 1, after_object));
}

static const char auxiliaries[] =
    " is are was were do does did has have had can ca could will wo would shall should must ai ";
static const char adverbs[] =
    " not n't never also just already always still really quite very so too only even now more "
    "most less rather often therefore thus then however , ";

static bool owns_next(const sl_document *document, int32_t word, const uint8_t *starts) {
    if ((starts[word] > 1 || sl_is_capitalized(document, word)) &&
        !sl_word_is(document, word + 1, " and or , ! ? . "))
        return true;
    if (starts[word + 1] || !sl_has_letter_or_digit(document, word + 1) ||
        document->sentence_starts[sl_sentence_from(document, word + 1)] == word + 1 ||
        sl_word_is(document, word + 1, after_object) || is_adverb(document, word + 1))
        return false;
    if (sl_word_is(document, word + 1, " home back "))
        return !sl_word_is(document, word - 1,
                           " take takes took bring brings brought send sends sent drive drove walk "
                           "walked call called want wanted pay paid follow followed welcomed ");
    return !sl_word_is(document, word - 1, " give gives gave given giving let lets letting ");
}

/* Whether the words beside "her" leave it open: "gave her book to", "made her cry", "her sad face".
 */
static bool may_be_either(const sl_document *document, int32_t word, const uint8_t *starts) {
    int32_t next = word + 1;
    if (starts[word] > 1 || sl_is_capitalized(document, word) ||
        sl_word_is(document, next, " home back "))
        return false;
    if (sl_word_is(
            document, next,
            " $ \u00a3 \u20ac \u201c \u2018 go stay leave feel happy sad angry next last ") ||
        (sl_word_is(document, next, " \" ") && sl_touches_next(document, next)) ||
        (starts[next] && sl_is_capitalized(document, next)))
        return true;
    if (!sl_has_letter_or_digit(document, next) || sl_word_is(document, next, after_object))
        return false;
    return sl_word_is(document, word - 1, " give gives gave given giving ")
               ? sl_has_word(document, next + 1, next + 2, " to away back ")
               : sl_word_is(
                     document, word - 1,
                     " make makes made making see sees saw seen hear heard watched help helped "
                     "call calls called tell tells told show showed find found keep kept sent "
                     "offered ");
}

static int32_t after_adverbs(const sl_document *document, int32_t word) {
    for (int32_t last = word + 4; word < last; word++)
        if (!sl_word_is(document, word, adverbs) && !sl_word_ends_with(document, word, "ly"))
            break;
    return word;
}

/* "It seems that", "it is hard to", "it was Ada who" and "it was raining". */
static bool is_empty_it(const sl_document *document, int32_t word) {
    if (sl_word_is(document, word - 1, " do does did done doing damn hang ") &&
        (sl_has_letter_or_digit(document, word - 2) ||
         !sl_word_is(document, word - 1, " does did ")) &&
        !sl_word_is(document, word - 2, " why how what where when nor neither "))
        return true;
    int32_t verb = after_adverbs(document, word + 1);
    for (int i = 0;
         i < 2 &&
         sl_word_is(document, verb, " will would may might can could should must has had have ");
         i++)
        verb = after_adverbs(document, verb + 1);
    bool is_object = sl_word_is(document, word - 1,
                                " make makes made making find finds found think "
                                "thought consider considered ");
    if (!is_object &&
        !sl_word_is(document, verb,
                    " is was 's be been were seems seemed seem appears appeared "
                    "became becomes remains happened follows takes took rains rained "))
        return false;
    int32_t rest = after_adverbs(document, is_object ? word + 1 : verb + 1);
    if (sl_word_is(document, rest, " a an ") && sl_word_is(document, rest + 2, " that ") &&
        !sl_word_is(document, rest + 1, " pity shame fact wonder miracle surprise mistake relief "))
        return false;
    for (int32_t next = rest; next < rest + 4 && sl_has_letter_or_digit(document, next); next++)
        if (sl_word_is(document, next, " that whether who if how raining snowing ") ||
            (sl_word_is(document, next, " to ") && next > rest &&
             !sl_word_ends_with(document, next - 1, "ed") &&
             !sl_word_is(document, next - 1, " able going likely meant due similar close ")))
            return true;
    return false;
}

/* ", isn't she?" */
static bool is_tag_question(const sl_document *document, int32_t word) {
    int32_t verb = word - 1 - sl_word_is(document, word - 1, " n't ");
    return sl_word_is(document, verb, auxiliaries) && !sl_has_letter_or_digit(document, verb - 1) &&
           sl_word_is(document, word + 1 + sl_word_is(document, word + 1, " not "), " ? , ");
}

/* "Here it is" and "off they went", where a noun would follow the verb. */
static bool is_fronted(const sl_document *document, int32_t word) {
    return sl_word_is(document, word - 1, " here there off away out in up down ") &&
           (!sl_has_letter_or_digit(document, word - 2) ||
            sl_word_is(document, word - 2, " and but so then ")) &&
           sl_word_is(document, word + 1, " is 's was are 're were go goes went come comes came ");
}

/* "made up her mind", "took his time". */
static bool is_verbs_idiom(const sl_document *document, int32_t word) {
    return sl_word_is(document, word + 1, " mind minds temper time word breath leave ") &&
           sl_word_is(document, word - 1,
                      " up change changes changed take takes took taking lose loses lost "
                      "keep keeps kept hold holds held catch caught ");
}

/* "on its own" and "at their own pace", but not "her own shop". */
static bool is_own_idiom(const sl_document *document, int32_t own) {
    return sl_word_is(document, own, " own ") &&
           (!sl_has_letter_or_digit(document, own + 1) ||
            sl_word_is(document, own - 2, " on is was be become becomes became becoming ") ||
            sl_word_is(document, own + 1, after_object) || is_adverb(document, own + 1) ||
            sl_word_is(document, own + 1,
                       " way ways right accord pace sake terms time good account part devices "
                       "merits self business "));
}

/* "his or her", "them all", "his lordship". */
static bool is_set_phrase(const sl_document *document, int32_t word) {
    for (int32_t side = -1; side <= 1; side += 2)
        if (sl_word_is(document, word + side, " / ") ||
            (sl_word_is(document, word + side, " or ") && sl_gender_of(document, word) &&
             sl_word_is(document, word + 2 * side, " he him his she her hers ")))
            return true;
    if (sl_word_is(document, word, " him them it ") &&
        sl_word_is(document, word + 1, " all both each two three "))
        return true;
    return is_own_idiom(document, word + 1) || is_verbs_idiom(document, word) ||
           is_fronted(document, word) ||
           sl_word_is(document, word + 1,
                      " best utmost entirety who whom majesty highness lordship ladyship "
                      "excellency worship holiness - ");
}

/* "" where it could be either of two. */
static const char *full_verb(const sl_document *document, int32_t word) {
    int32_t next = after_adverbs(document, word + 1);
    if (sl_word_is(document, word, " 's ") &&
        (sl_word_ends_with(document, next, "thing") || sl_word_is(document, next + 1, " lot ")))
        return "";
    if (sl_word_is(document, word, " 's "))
        return sl_word_is(document, next, " been got had ") ? "has"
               : sl_word_ends_with(document, next, "ing") ||
                       sl_word_is(document, next, sl_prepositions) ||
                       sl_word_is(document, next, " a an the my your our his her their here there ")
                   ? "is"
                   : "";
    if (sl_word_is(document, word, " 'd "))
        return sl_word_is(document, next, " been better got had ")                  ? "had"
               : sl_word_is(document, next, " be have like love prefer go do get ") ? "would"
                                                                                    : "";
    return sl_word_is(document, word, " 're ")   ? "are"
           : sl_word_is(document, word, " 've ") ? "have"
           : sl_word_is(document, word, " 'll ") ? "will"
                                                 : NULL;
}

sl_slot sl_slot_of(const sl_document *document, int32_t word, const uint8_t *starts) {
    sl_slot slot = {.is_possessive = sl_word_is(document, word, " his hers its their theirs "),
                    .verb = full_verb(document, word + 1)};
    if (!sl_word_is(document, word, " he him his she her hers it its they them their theirs ") ||
        sl_has_inner_capital(sl_word_slice(document, word)) || (slot.verb && !slot.verb[0]) ||
        is_set_phrase(document, word) || is_tag_question(document, word) ||
        (sl_word_is(document, word, " it ") && is_empty_it(document, word)))
        return slot;
    slot.takes_name = true;
    if (sl_word_is(document, word, " her ")) {
        const sl_attributes *told = sl_attribute_list_find(&document->attributes, word, word);
        slot.is_possessive = owns_next(document, word, starts);
        slot.takes_name = !told || told->form == SL_NOT_KNOWN
                              ? !may_be_either(document, word, starts)
                              : (told->form == SL_FORM_POSSESSIVE) == slot.is_possessive;
    }
    return slot;
}
