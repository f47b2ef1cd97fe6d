#include "data/entities/doubts.h"

#include <math.h>

#include "base/array.h"

/* In parts of 10,000, as JSON Lines has them, so that a saved prediction gives the same text. A
 * mention is no surer than the one before it, but for the chance that it also links past that. */
enum { CERTAIN = 10000, LEAST_TRUST = 6000, RECOVERY = 1000 };

static int64_t confidence_of(const sl_document *document, int64_t mention) {
    return document->has_confidences
               ? lroundf(document->clusters.mentions[mention].confidence * CERTAIN)
               : CERTAIN;
}

/* Whether the two have a head, or two names any word, in common. */
static bool is_akin(const sl_document *document, const sl_phrase *a, const sl_phrase *b) {
    if (a->kind <= SL_NO_NAME || a->is_list != b->is_list)
        return false;
    bool are_names = a->kind == SL_PROPER_NAME && b->kind == SL_PROPER_NAME;
    for (int32_t i = are_names ? a->start : a->head; i <= (are_names ? a->end : a->head); i++)
        for (int32_t j = are_names ? b->start : b->head; j <= (are_names ? b->end : b->head); j++)
            if (sl_hash_words(document, i, i) == sl_hash_words(document, j, j) &&
                (!are_names || (!sl_is_title(document, i) && sl_is_capitalized(document, i) &&
                                !sl_word_is(document, i, " the "))))
                return true;
    return false;
}

/* That of the name, or else of two in three of the pronouns. */
static sl_gender gender_of(const sl_entities *entities, int32_t cluster) {
    const sl_document *document = entities->document;
    const sl_entity *entity = &entities->items[cluster];
    const sl_phrase *name = sl_name_of(entities, cluster);
    bool is_titled = name->kind == SL_PROPER_NAME && name->start < name->end;
    sl_gender own = name->kind == SL_PROPER_NAME && !is_titled
                        ? SL_NO_GENDER
                        : sl_gender_of(document, is_titled ? name->start : name->head);
    int64_t votes[SL_GENDERS] = {0};
    for (int64_t i = entity->first; i < entity->first + entity->mention_count; i++)
        if (entities->phrases[i].kind == SL_PRONOUN)
            votes[sl_gender_of(document, entities->phrases[i].start)]++;
    return own                                     ? own
           : votes[SL_MALE] > 2 * votes[SL_FEMALE] ? SL_MALE
           : votes[SL_FEMALE] > 2 * votes[SL_MALE] ? SL_FEMALE
                                                   : SL_NO_GENDER;
}

static bool is_lifeless(const char *type) {
    static const char *const types[] = {"place",     "organization", "event",    "time",
                                        "substance", "abstract",     "facility", "location"};
    for (int i = 0; i < SL_COUNT(types); i++)
        if (strcmp(type, types[i]) == 0)
            return true;
    return false;
}

static bool agrees(const sl_entities *entities, int32_t cluster, sl_gender gender,
                   const sl_phrase *mention) {
    const sl_document *document = entities->document;
    const sl_phrase *name = sl_name_of(entities, cluster);
    const char *type = entities->items[cluster].type;
    bool is_plural = name->number == SL_PLURAL;
    if (mention->kind != SL_PRONOUN)
        return (mention->number == SL_PLURAL) == is_plural;
    if (sl_word_is(document, mention->start, " they them their theirs "))
        return is_plural || strcmp(type, "organization") == 0 ||
               (name->kind == SL_DESCRIPTION && sl_is_person(type) && gender == SL_NO_GENDER);
    if (name->is_list || (is_plural && name->kind != SL_PROPER_NAME))
        return false;
    sl_gender own = sl_gender_of(document, mention->start);
    return own ? own == gender && !is_plural && !is_lifeless(type) : !sl_is_person(type);
}

void sl_find_sure_mentions(sl_entities *entities, int32_t cluster) {
    const sl_document *document = entities->document;
    const sl_entity *entity = &entities->items[cluster];
    const sl_phrase *name = sl_name_of(entities, cluster), *phrases = entities->phrases;
    sl_gender gender = gender_of(entities, cluster);
    int64_t first_named = entity->first, trust = CERTAIN;
    while (first_named < entity->name && !is_akin(document, &phrases[first_named], name))
        first_named++;
    for (int64_t i = first_named - 1; i >= entity->first; i--) {
        trust = sl_min(trust + RECOVERY, confidence_of(document, i + 1));
        entities->is_sure[i] = trust >= LEAST_TRUST;
    }
    for (int64_t i = first_named; i < entity->first + entity->mention_count; i++) {
        trust = i == entity->name || is_akin(document, &phrases[i], name)
                    ? CERTAIN
                    : sl_min(trust + RECOVERY, confidence_of(document, i));
        entities->is_sure[i] = trust >= LEAST_TRUST && confidence_of(document, i) >= LEAST_TRUST;
    }
    for (int64_t i = entity->first; i < entity->first + entity->mention_count; i++)
        entities->is_sure[i] &= agrees(entities, cluster, gender, &phrases[i]);
}
