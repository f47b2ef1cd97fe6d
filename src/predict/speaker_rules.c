#include "predict/speaker_rules.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/array.h"
#include "data/entities/names.h"

/* Unlike sl_word_is, this tells the shapes of an apostrophe apart. */
static bool is_mark(const sl_document *document, int32_t word, const char *mark) {
    return strcmp(sl_word(document, word), mark) == 0;
}

/* A straight single mark is mostly an apostrophe. It opens a quotation only if another follows to
 * close it, and after a plural only before a capital. */
static bool opens_single(const sl_document *document, int32_t word, int32_t last_single) {
    if (is_mark(document, word, "\u2018") || is_mark(document, word, "`"))
        return true;
    return word < last_single && is_mark(document, word, "'") &&
           (!sl_ends_with(word ? sl_word(document, word - 1) : "", "s") ||
            sl_is_capitalized(document, word + 1));
}

/* A quotation that is never closed ends with the turn. If the straight double marks do not pair
 * up, nothing tells which of them open, and the whole turn counts as quoted. */
static void mark_quotations(bool *quoted, const sl_document *document, int32_t first, int32_t end) {
    bool unpaired = false, in_double = false, in_single = false;
    int32_t last_single = -1;
    for (int32_t word = first; word < end; word++) {
        unpaired ^= is_mark(document, word, "\"");
        last_single = is_mark(document, word, "'") ? word : last_single;
    }
    for (int32_t word = first; word < end; word++) {
        if (is_mark(document, word, "\""))
            in_double = !in_double;
        else if (sl_word_is(document, word, " \u201c `` \u00ab "))
            in_double = true;
        else if (sl_word_is(document, word, " \u201d '' \u00bb "))
            in_double = false;
        else if (in_single)
            in_single = !sl_word_is(document, word, " ' ");
        else
            in_single = opens_single(document, word, last_single);
        quoted[word] = unpaired || in_double || in_single;
    }
}

static int32_t end_of_turn(const sl_document *document, int32_t first) {
    int32_t end = first + 1;
    while (end < document->word_count && document->speakers[end] == document->speakers[first])
        end++;
    return end;
}

sl_status sl_speaker_rules_create(sl_speaker_rules *rules, const sl_document *document,
                                  int64_t spans, sl_error *error) {
    int64_t speakers = 0;
    for (int32_t word = 0; word < document->word_count; word++)
        speakers = sl_max(speakers, document->speakers[word] + 1);
    *rules = (sl_speaker_rules){document, sl_allocate(document->word_count, sizeof(bool)),
                                sl_allocate(speakers, sizeof(int32_t)),
                                sl_allocate(spans, sizeof(int32_t))};
    if (!rules->quoted || !rules->latest || !rules->claimant)
        return sl_out_of_memory(error);
    for (int64_t speaker = 0; speaker < speakers; speaker++)
        rules->latest[speaker] = -1;
    for (int64_t cluster = 0; cluster < spans; cluster++)
        rules->claimant[cluster] = -1;
    for (int32_t first = 0, end; first < document->word_count; first = end) {
        end = end_of_turn(document, first);
        mark_quotations(rules->quoted, document, first, end);
    }
    return SL_OK;
}

void sl_speaker_rules_free(sl_speaker_rules *rules) {
    free(rules->quoted);
    free(rules->latest);
    free(rules->claimant);
    *rules = (sl_speaker_rules){0};
}

/* As in "World War I", "phase I" or "I - 95". Only the model can tell "Elizabeth I" from "Then I".
 */
static bool may_be_numeral(const sl_document *document, int32_t word) {
    if (word + 2 < document->word_count && is_mark(document, word + 1, "-") &&
        isdigit((unsigned char)sl_word(document, word + 2)[0]))
        return true;
    return document->sentence_starts[sl_sentence_from(document, word)] != word &&
           (sl_is_capitalized(document, word - 1) ||
            sl_word_is(document, word - 1,
                       " act book chapter class grade level part phase stage title type volume "));
}

/* CoNLL files fill an empty column with "_" or "*", which their JSON may keep. */
static bool has_known_speaker(const sl_document *document, int32_t word) {
    const char *name = sl_speaker_name(document, word);
    return name && strcmp(name, "_") != 0 && strcmp(name, "*") != 0;
}

int32_t sl_speaker_rules_owner(const sl_speaker_rules *rules, int32_t word, bool found) {
    const sl_document *document = rules->document;
    if (!document || rules->quoted[word] || !has_known_speaker(document, word))
        return -1;
    bool is_own = found ? sl_word_is(document, word, " i me my mine myself ")
                        : is_mark(document, word, "I") && !may_be_numeral(document, word);
    return is_own ? document->speakers[word] : -1;
}
