#include "data/entities/names.h"

#include <stdlib.h>

#include "base/array.h"

enum {
    MOST_RIVALS = 16,
    MOST_TYPES = 32,
    MOST_ADDED_WORDS = 2,
    RAREST_FULL_NAME = 50 /* for each of so many uses of the commonest, one must be of it */
};

/* One way in which an entity is referred to. */
typedef struct {
    uint64_t key;
    int64_t mention, count;
    sl_name_kind kind;
} variant;

uint64_t sl_phrase_key(const sl_document *document, const sl_phrase *phrase) {
    bool has_article =
        phrase->start < phrase->end &&
        sl_word_is(document, phrase->start, " the a an this that these those some several many ");
    return sl_hash_words(document, phrase->start + has_article, phrase->end);
}

static int compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

static int by_key(const void *first, const void *second) {
    const variant *a = first, *b = second;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key)
                            : compare(a->mention, b->mention);
}

static int best_first(const void *first, const void *second) {
    const variant *a = first, *b = second;
    return a->kind != b->kind     ? compare(b->kind, a->kind)
           : a->count != b->count ? compare(b->count, a->count)
                                  : compare(a->mention, b->mention);
}

/* Among mentions with the same words. Before a noun a name loses its article, and in a heading its
 * case. A person's has none, but in "the Ida Moss whom we knew". */
static int fitness(const sl_document *document, const sl_phrase *phrase) {
    bool has_the = sl_word_is(document, phrase->start, " the ");
    int article =
        phrase->kind == SL_PROPER_NAME && sl_is_person(phrase->type) && phrase->number != SL_PLURAL
            ? 2 * !has_the
            : has_the;
    return 16 * (phrase->kind > SL_NO_NAME) + 4 * article +
           2 * !sl_has_inner_capital(sl_word_slice(document, phrase->head)) +
           sl_is_in_mid_sentence(document, phrase->start);
}

/* Returns their number. */
static int64_t list_variants(const sl_entities *entities, const sl_entity *entity, variant *all) {
    const sl_document *document = entities->document;
    const sl_phrase *phrases = entities->phrases;
    int64_t count = 0, distinct = 0;
    for (int64_t i = entity->first; i < entity->first + entity->mention_count; i++)
        if (phrases[i].kind > SL_PRONOUN)
            all[count++] = (variant){sl_phrase_key(document, &phrases[i]), i, 1, phrases[i].kind};
    qsort(all, (size_t)count, sizeof *all, by_key);
    for (int64_t i = 0; i < count; i++) {
        if (i == 0 || all[i].key != all[distinct - 1].key) {
            all[distinct++] = all[i];
            continue;
        }
        variant *same = &all[distinct - 1];
        same->count++;
        if (fitness(document, &phrases[all[i].mention]) >
            fitness(document, &phrases[same->mention]))
            *same = (variant){same->key, all[i].mention, same->count, all[i].kind};
    }
    qsort(all, (size_t)distinct, sizeof *all, best_first);
    return distinct;
}

static int32_t after_titles(const sl_document *document, const sl_phrase *name) {
    int32_t word = name->start;
    while (word < name->end &&
           (sl_is_title(document, word) || sl_word_is(document, word, sl_epithets)))
        word++;
    return word;
}

/* "Harriet Smith" holds "Harriet" and "Miss Smith". What adds more, or adds to a full name, is
 * likely a heading or a description that ran into it. */
static bool holds(const sl_document *document, const sl_phrase *whole, const sl_phrase *part) {
    int32_t next = after_titles(document, part), first = after_titles(document, whole);
    int32_t added = (whole->end - first) - (part->end - next);
    bool starts_alike =
        sl_hash_words(document, first, first) == sl_hash_words(document, next, next);
    bool ends_alike = sl_hash_words(document, whole->end, whole->end) ==
                      sl_hash_words(document, part->end, part->end);
    if (whole->is_list || added > MOST_ADDED_WORDS || added <= 0 ||
        (next == part->end ? starts_alike && ends_alike : !starts_alike))
        return false;
    for (int32_t word = whole->start; word <= whole->end && next <= part->end; word++)
        next += sl_hash_words(document, word, word) == sl_hash_words(document, next, next);
    return next > part->end;
}

/* The name that stands for the most mentions, unless it is rare. */
static int64_t fullest_name(const sl_entities *entities, const variant *all, int64_t count) {
    int64_t best = 0, most = 0;
    for (int64_t i = 0; i < count && all[i].count * RAREST_FULL_NAME >= all[0].count; i++) {
        const sl_phrase *whole = &entities->phrases[all[i].mention];
        int64_t covered = 0;
        for (int64_t j = 0; j < count; j++)
            if (i == j || holds(entities->document, whole, &entities->phrases[all[j].mention]))
                covered += all[j].count;
        if (covered > most) {
            most = covered;
            best = i;
        }
    }
    return best;
}

/* A description that stands on no pronoun, and needs no change, goes before an equally common one.
 * But a later "the problem" says less than what it refers to. */
static int64_t plainest_description(const sl_entities *entities, const variant *all,
                                    int64_t count) {
    const sl_document *document = entities->document;
    int32_t first_head = entities->phrases[all[0].mention].head;
    int64_t best = 0, highest = 0;
    for (int64_t i = 0; i < count; i++) {
        const sl_phrase *own = &entities->phrases[all[i].mention];
        bool is_same_noun = sl_hash_words(document, own->head, own->head) ==
                            sl_hash_words(document, first_head, first_head);
        bool is_dependent = own->is_personal || own->determiner == SL_POSSESSED;
        int64_t score = (is_dependent ? 2 : 4) * all[i].count +
                        (is_same_noun && sl_word_is(document, own->start, " the "));
        if (score > highest) {
            highest = score;
            best = i;
        }
    }
    return best;
}

/* Of the variant with just these words, or -1. */
static int64_t place_of(const sl_entities *entities, const variant *all, int64_t count,
                        const char *name) {
    sl_text words = {0};
    int64_t found = -1;
    for (int64_t i = 0; i < count && found < 0; i++) {
        const sl_phrase *phrase = &entities->phrases[all[i].mention];
        sl_text_clear(&words);
        sl_append_words(&words, entities->document, phrase->start, phrase->end);
        found = strcasecmp(sl_text_string(&words), name) == 0 ? i : -1;
    }
    sl_text_free(&words);
    return found;
}

/* For an entity that has only pronouns. */
static int64_t subject_form(const sl_entities *entities, const sl_entity *entity) {
    for (int64_t i = entity->first; i < entity->first + entity->mention_count; i++)
        if (sl_word_is(entities->document, entities->phrases[i].start, " i we you he she it they "))
            return i;
    return entity->first;
}

static void choose_name(sl_entities *entities, sl_entity *entity, variant *all) {
    int64_t count = list_variants(entities, entity, all), rivals = 0;
    if (count == 0) {
        entity->name = subject_form(entities, entity);
        return;
    }
    while (rivals < sl_min(count, MOST_RIVALS) && all[rivals].kind == all[0].kind)
        rivals++;
    int64_t best = all[0].kind == SL_PROPER_NAME ? fullest_name(entities, all, rivals)
                                                 : plainest_description(entities, all, rivals);
    const char *given = sl_given_name(entities, (int32_t)(entity - entities->items));
    entity->name = all[best].mention;
    if (given)
        best = place_of(entities, all, count, given);
    for (int64_t i = 0; i < count && all[i].kind > SL_NO_NAME; i++)
        if (i != best)
            entities->aliases[entity->first + entity->alias_count++] = all[i].mention;
}

/* A pronoun tells less of the type than a noun does. */
static const char *commonest_type(const sl_entities *entities, const sl_entity *entity) {
    const char *types[MOST_TYPES] = {""};
    int64_t votes[MOST_TYPES] = {0}, count = 1, best = 0;
    for (int64_t i = entity->first; i < entity->first + entity->mention_count; i++) {
        const sl_phrase *phrase = &entities->phrases[i];
        int64_t own = 0;
        while (own < count && strcmp(types[own], phrase->type) != 0)
            own++;
        if (own == 0 || own == MOST_TYPES)
            continue;
        types[own] = phrase->type;
        count = sl_max(count, own + 1);
        votes[own] += phrase->kind == SL_PRONOUN ? 1 : 3;
        best = votes[own] > votes[best] ? own : best;
    }
    return types[best];
}

sl_status sl_choose_names(sl_entities *entities, sl_error *error) {
    const sl_clusters *clusters = &entities->document->clusters;
    variant *variants = sl_allocate(clusters->mention_count, sizeof *variants);
    if (!variants)
        return sl_out_of_memory(error);
    for (sl_entity *entity = entities->items; entity < entities->items + clusters->count;
         entity++) {
        choose_name(entities, entity, variants);
        entity->type = commonest_type(entities, entity);
    }
    free(variants);
    return SL_OK;
}
