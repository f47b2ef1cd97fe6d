#include "data/entities/spelling.h"

enum { MOST_OWNERS = 2 };

/* Whether only its place gave the phrase's first word a capital. */
static bool is_common(sl_spelling *spelling, const sl_phrase *phrase) {
    const sl_document *document = spelling->entities->document;
    int32_t word = phrase->start;
    sl_usage usage = spelling->entities->usage[word];
    if (phrase->kind == SL_PRONOUN)
        return !sl_word_is(document, word, " i ");
    if (sl_has_inner_capital(sl_word_slice(document, word)) ||
        (word == phrase->end && sl_is_title(document, word))) /* "Mother" */
        return false;
    bool has_article = phrase->kind != SL_PROPER_NAME && phrase->determiner == SL_DEFINITE;
    if (!sl_is_capitalized(document, word) ||
        (sl_is_in_mid_sentence(document, word) && !has_article))
        return false;
    if (word < phrase->end && !sl_is_capitalized(document, word + 1) &&
        sl_word_is(document, word, " this that these those "))
        return true;
    if (phrase->determiner == SL_LACKS_THE
            ? phrase->kind != SL_PROPER_NAME && sl_word_is(document, word, sl_numerals)
            : phrase->determiner != SL_BARE)
        return true;
    /* Alone at a sentence's start, "Farmers" looks as much like a name as "Danes". */
    bool is_lone_plural = word == phrase->end && phrase->number == SL_PLURAL;
    if ((phrase->kind == SL_PROPER_NAME && !is_lone_plural) || usage == SL_SEEN_AS_NAME)
        return false;
    if (usage == SL_SEEN_IN_LOWER_CASE ||
        (phrase->is_tagged && word == phrase->head && phrase->kind != SL_PROPER_NAME))
        return true;
    spelling->doubts_capital |=
        !sl_is_capitalized(document, word + 1) && !sl_word_is(document, word + 1, " 's ' and ");
    spelling->doubts_capital |= is_lone_plural;
    return false;
}

/* The entity that the "his" of "his dog" surely is, or -1. */
static int32_t owner_of(const sl_entities *entities, const sl_phrase *phrase) {
    int64_t pronoun = entities->pronouns[phrase->start] - 1;
    if (pronoun < 0 || !entities->is_sure[pronoun])
        return -1;
    int32_t owner = entities->document->clusters.mentions[pronoun].cluster;
    const sl_phrase *name = sl_name_of(entities, owner);
    bool is_general =
        name->kind == SL_DESCRIPTION && name->determiner == SL_BARE && name->number == SL_PLURAL;
    return name->kind > SL_NO_NAME && !name->is_list && !is_general ? owner : -1;
}

static bool has_named_owners(const sl_entities *entities, const sl_phrase *phrase) {
    for (int depth = 0; phrase->determiner == SL_POSSESSED; depth++) {
        int32_t owner = owner_of(entities, phrase);
        if (owner < 0 || depth == MOST_OWNERS)
            return false;
        phrase = sl_name_of(entities, owner);
    }
    return true;
}

static void append_mark(sl_text *text, const sl_spelling *spelling, int8_t number) {
    if (sl_ends_with(sl_text_string(text), "'s") || sl_ends_with(sl_text_string(text), "\u2019s"))
        return;
    bool has_s = number == SL_PLURAL && sl_ends_with(sl_text_string(text), "s");
    sl_text_add(text, spelling->entities->apostrophe);
    sl_text_add(text, has_s ? "" : "s");
}

/* "The Philippines" and "General Motors" are one thing each, but have a plural's possessive. */
static int8_t number_in_form(const sl_document *document, const sl_phrase *name) {
    if (name->kind != SL_PROPER_NAME)
        return name->number;
    if (name->is_list)
        return SL_SINGULAR;
    bool is_thing = name->type[0] ? !sl_is_person(name->type) : name->determiner == SL_DEFINITE;
    return is_thing && name->start < name->short_end &&
                   sl_guess_number(document, name->short_end) == SL_PLURAL
               ? SL_PLURAL
               : name->number;
}

/* "The French" and "the poor" have none, and a list's last name may be one or many. */
static bool has_possessive(const sl_document *document, const sl_phrase *name) {
    int32_t last = name->short_end;
    if (name->is_list)
        return name->kind != SL_PROPER_NAME || !sl_word_ends_with(document, last, "s");
    return name->number != SL_PLURAL || sl_word_ends_with(document, last, "men") ||
           sl_word_ends_with(document, last, "children") ||
           sl_word_ends_with(document, last, "people") ||
           (sl_guess_number(document, last) != SL_SINGULAR &&
            !sl_word_ends_with(document, last, "ous"));
}

static void spell_entity(sl_text *text, sl_spelling *spelling, int32_t cluster, bool is_possessive);

static void spell_phrase(sl_text *text, sl_spelling *spelling, const sl_phrase *phrase,
                         int32_t end) {
    const sl_entities *entities = spelling->entities;
    sl_determiner determiner = phrase->kind > SL_NO_NAME ? phrase->determiner : SL_BARE;
    if (determiner == SL_BARE && spelling->is_definite)
        determiner = SL_LACKS_THE;
    int32_t start = phrase->start;
    spelling->is_personal |= phrase->is_personal;
    if (determiner == SL_POSSESSED && has_named_owners(entities, phrase)) {
        spell_entity(text, spelling, owner_of(entities, phrase), true);
        sl_text_add(text, " ");
        start++;
    } else if (determiner >= SL_INDEFINITE && determiner <= SL_LACKS_THE) {
        sl_text_add(text, "the ");
        start += determiner != SL_LACKS_THE;
    } else {
        spelling->keeps_pronoun |= determiner == SL_POSSESSED;
    }
    int64_t at = text->length;
    sl_append_words(text, entities->document, start, end);
    if (start == phrase->start && is_common(spelling, phrase))
        sl_change_case(text, at, false);
}

static void spell_entity(sl_text *text, sl_spelling *spelling, int32_t cluster,
                         bool is_possessive) {
    const sl_phrase *name = sl_name_of(spelling->entities, cluster);
    const char *given = sl_given_name(spelling->entities, cluster);
    if (given)
        sl_text_add(text, given);
    else
        spell_phrase(text, spelling, name, is_possessive ? name->short_end : name->end);
    if (!is_possessive)
        return;
    append_mark(text, spelling, number_in_form(spelling->entities->document, name));
    spelling->keeps_pronoun |= !given && !has_possessive(spelling->entities->document, name);
}

void sl_spell_name(sl_text *text, sl_spelling *spelling, int32_t cluster) {
    spell_entity(text, spelling, cluster, spelling->is_possessive);
}

sl_slice sl_spelled(sl_text *text, const sl_entities *entities, int32_t cluster, int64_t alias) {
    const sl_entity *entity = &entities->items[cluster];
    sl_spelling spelling = {.entities = entities};
    sl_text_clear(text);
    if (alias == SL_OWN_NAME) {
        sl_spell_name(text, &spelling, cluster);
    } else {
        const sl_phrase *phrase = &entities->phrases[entities->aliases[entity->first + alias]];
        spell_phrase(text, &spelling, phrase, phrase->end);
    }
    return sl_slice_of(sl_text_string(text));
}
