#include "predict/speaker_rules.h"

#include <stdlib.h>

#include "base/array.h"
#include "data/entities/names.h"

/* Unlike sl_word_is, this tells the shapes of an apostrophe apart. */
static bool is_mark(const sl_document *document, int32_t word, const char *mark) {
    return strcmp(sl_word(document, word), mark) == 0;
}

/* A straight single mark is mostly an apostrophe, so it opens only where speech would start. */
static bool opens_single(const sl_document *document, int32_t word) {
    return is_mark(document, word, "\u2018") || is_mark(document, word, "`") ||
           (is_mark(document, word, "'") && word + 1 < document->word_count &&
            !sl_ends_with(word ? sl_word(document, word - 1) : "", "s") &&
            sl_is_capitalized(document, word + 1));
}

/* A quotation that is never closed ends with its speaker's turn. */
static void mark_quotations(bool *quoted, const sl_document *document) {
    bool in_double = false, in_single = false;
    for (int32_t word = 0; word < document->word_count; word++) {
        if (word > 0 && document->speakers[word] != document->speakers[word - 1])
            in_double = in_single = false;
        if (is_mark(document, word, "\""))
            in_double = !in_double;
        else if (sl_word_is(document, word, " \u201c `` \u00ab "))
            in_double = true;
        else if (sl_word_is(document, word, " \u201d '' \u00bb "))
            in_double = false;
        else if (in_single)
            in_single = !sl_word_is(document, word, " ' ");
        else
            in_single = opens_single(document, word);
        quoted[word] = in_double || in_single;
    }
}

sl_status sl_speaker_rules_create(sl_speaker_rules *rules, const sl_document *document,
                                  int64_t spans, sl_error *error) {
    int64_t speakers = 0;
    for (int32_t word = 0; word < document->word_count; word++)
        speakers = sl_max(speakers, document->speakers[word] + 1);
    *rules = (sl_speaker_rules){document, sl_allocate(document->word_count, sizeof(bool)),
                                sl_allocate(speakers, sizeof(int32_t)),
                                sl_allocate(spans, sizeof(bool))};
    if (!rules->quoted || !rules->latest || !rules->claimed)
        return sl_out_of_memory(error);
    for (int64_t speaker = 0; speaker < speakers; speaker++)
        rules->latest[speaker] = -1;
    mark_quotations(rules->quoted, document);
    return SL_OK;
}

void sl_speaker_rules_free(sl_speaker_rules *rules) {
    free(rules->quoted);
    free(rules->latest);
    free(rules->claimed);
    *rules = (sl_speaker_rules){0};
}

/* As in "i . e ." and "( i )", or after a word that has a capital although it starts no sentence.
 */
static bool may_be_numeral(const sl_document *document, int32_t word) {
    if (is_mark(document, word, "i"))
        return sl_word_is(document, word + 1, " . ) ");
    return word >= 2 && sl_is_capitalized(document, word - 1) &&
           sl_has_letter_or_digit(document, word - 2) &&
           document->sentence_starts[sl_sentence_from(document, word - 1)] > word;
}

int32_t sl_speaker_rules_owner(const sl_speaker_rules *rules, int32_t word, bool found) {
    const sl_document *document = rules->document;
    if (!document || rules->quoted[word] || !sl_speaker_name(document, word))
        return -1;
    bool is_own = found ? sl_word_is(document, word, " i me my mine myself ")
                        : sl_word_is(document, word, " i ") && !may_be_numeral(document, word);
    return is_own ? document->speakers[word] : -1;
}
