#include "predict/name_rules.h"

#include "data/entities/phrases.h"

static bool in_mid_sentence(const sl_document *document, int32_t word) {
    return sl_has_letter_or_digit(document, word - 1) || sl_word_is(document, word - 1, " , ; ");
}

static bool same_name(const sl_name *a, const sl_name *b) {
    return a->title == b->title && memcmp(a->words, b->words, sizeof a->words) == 0;
}

static int place_of(const sl_name_rules *names, const sl_name *name) {
    for (int i = 0; name->count && i < names->count; i++)
        if (same_name(&names->members[i].name, name))
            return i;
    return -1;
}

sl_name sl_name_rules_name(const sl_name_rules *names, sl_mention mention) {
    const sl_document *document = names->document;
    const sl_name none = {0};
    sl_name name = none;
    int32_t word = mention.start, last = mention.end - sl_word_is(document, mention.end, " 's ' ");
    while (word < last && sl_word_is(document, word, sl_epithets))
        word++;
    if (word > last || sl_kind_of_name(document, word, last) != SL_PROPER_NAME)
        return none;
    bool doubtful = word == last && !in_mid_sentence(document, word);
    if (sl_is_title(document, word))
        name.title = sl_hash_words(document, word, word);
    word += name.title != 0;
    for (; word <= last; word++) {
        if (name.count == SL_NAME_WORDS || sl_word_is(document, word, " and & , "))
            return none;
        if (sl_has_letter_or_digit(document, word))
            name.words[name.count++] = sl_hash_words(document, word, word);
    }
    return doubtful && place_of(names, &name) < 0 ? none : name;
}

int32_t sl_name_rules_find(const sl_name_rules *names, sl_name name) {
    int place = place_of(names, &name);
    return place < 0 ? -1 : names->members[place].latest;
}

static bool is_part_of(const sl_name *part, const sl_name *whole) {
    int found = 0;
    for (int i = 0; i < whole->count && found < part->count; i++)
        found += whole->words[i] == part->words[found];
    return found == part->count;
}

bool sl_name_rules_admits(const sl_name_rules *names, sl_name name, int32_t cluster) {
    bool named = false, akin = false;
    for (int i = 0; name.count && i < names->count; i++) {
        const sl_name *other = &names->members[i].name;
        if (names->members[i].cluster != cluster)
            continue;
        if (name.title && other->title && !same_name(&name, other))
            return false;
        named = true;
        akin |= is_part_of(&name, other) || is_part_of(other, &name);
    }
    return akin || !named;
}

static int free_place(sl_name_rules *names) {
    if (names->count < SL_MOST_NAMES)
        return names->count++;
    int oldest = 0;
    for (int i = 1; i < names->count; i++)
        if (names->members[i].latest < names->members[oldest].latest)
            oldest = i;
    return oldest;
}

void sl_name_rules_note(sl_name_rules *names, sl_name name, int32_t span, int32_t cluster) {
    int place = place_of(names, &name);
    if (place < 0 && name.count)
        names->members[free_place(names)] = (sl_known_name){name, cluster, span};
    else if (place >= 0 && names->members[place].cluster == cluster)
        names->members[place].latest = span;
}
