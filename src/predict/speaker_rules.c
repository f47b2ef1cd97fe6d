#include "predict/speaker_rules.h"

#include <stdlib.h>

#include "base/array.h"
#include "data/entities/words.h"
#include "data/text/language.h"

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
static void mark_quotations(sl_speaker_claim *claims, const sl_document *document, int32_t first,
                            int32_t end) {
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
        claims[word].is_quoted = unpaired || in_double || in_single;
    }
}

static int32_t end_of_turn(const sl_document *document, int32_t first) {
    int32_t end = first + 1;
    while (end < document->word_count && document->speakers[end] == document->speakers[first])
        end++;
    return end;
}

/* As in "World War I", "phase I" or "I - 95". Only the model can tell "Elizabeth I" from "Then I".
 */
static bool may_be_numeral(const sl_document *document, int32_t word) {
    if (word + 2 < document->word_count && is_mark(document, word + 1, "-") &&
        sl_is_digit(sl_word(document, word + 2)[0]))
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

static void claim_first_persons(sl_speaker_claim *claims, const sl_document *document) {
    for (int32_t first = 0, end; first < document->word_count; first = end) {
        end = end_of_turn(document, first);
        mark_quotations(claims, document, first, end);
    }
    for (int32_t word = 0; word < document->word_count; word++) {
        bool is_own = !claims[word].is_quoted && has_known_speaker(document, word) &&
                      sl_word_is(document, word, " i me my mine myself ");
        claims[word].speaker = is_own ? document->speakers[word] : -1;
        claims[word].end = word;
        claims[word].is_certain = is_mark(document, word, "I") && !may_be_numeral(document, word);
    }
}

static int32_t *list_of_none(int64_t count) {
    int32_t *list = sl_allocate(count, sizeof *list);
    return list ? memset(list, 0xff, (size_t)count * sizeof *list) : NULL;
}

sl_status sl_speaker_rules_create(sl_speaker_rules *rules, const sl_document *document,
                                  int64_t spans, bool for_transcripts_only, sl_error *error) {
    *rules = (sl_speaker_rules){0};
    if (sl_is_not_english(document))
        return SL_OK;
    int64_t speakers = 0;
    for (int32_t word = 0; word < document->word_count; word++)
        speakers = sl_max(speakers, document->speakers[word] + 1);
    *rules = (sl_speaker_rules){sl_allocate(document->word_count, sizeof *rules->claims),
                                document->word_count, list_of_none(speakers), list_of_none(spans)};
    if (!rules->claims || !rules->latest || !rules->claimant)
        return sl_out_of_memory(error);
    bool is_transcript = false;
    claim_first_persons(rules->claims, document);
    SL_TRY(sl_claim_transcript(rules->claims, document, &is_transcript, error));
    if (for_transcripts_only && !is_transcript)
        sl_speaker_rules_free(rules);
    return SL_OK;
}

void sl_speaker_rules_free(sl_speaker_rules *rules) {
    free(rules->claims);
    free(rules->latest);
    free(rules->claimant);
    *rules = (sl_speaker_rules){0};
}

int32_t sl_speaker_rules_owner(const sl_speaker_rules *rules, sl_mention span, bool found) {
    if (!rules->claims)
        return -1;
    sl_speaker_claim claim = rules->claims[span.start];
    return claim.end == span.end && (found || claim.is_certain) ? claim.speaker : -1;
}

bool sl_speaker_rules_exclude(const sl_speaker_rules *rules, sl_mention span) {
    return rules->claims && rules->claims[span.start].is_in_label &&
           sl_speaker_rules_owner(rules, span, true) < 0;
}
