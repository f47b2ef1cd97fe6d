#include "predict/linking/characters.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "predict/linking/name_facts.h"

/* Of the names that share a word, only the commonest are tried, so that time stays linear. */
enum { MOST_HOSTS = 64 };

/* Values of share_of: that which joins names that may be akin, and unlike ones; and that which is
 * assumed of two names that the model has never compared. */
static const double kin_share = 0.2, sure_share = 0.7, share_unseen = 0.05;

/* What a name's words say of its being a shorter form of another. */
typedef enum { NEVER, IF_SURE, IF_LINKED, LIKELY } kinship;

typedef struct {
    uint64_t word;
    int32_t name, count;
} entry;

/* Of the entity whose first name this is. */
typedef struct {
    int32_t title_word; /* one with a gender, or -1 */
    int32_t count;
    float pronouns[SL_GENDERS];
} character;

typedef struct {
    const sl_linked_spans *spans;
    sl_set *sets;
    sl_name_survey survey;
    entry *index; /* of each name's words */
    int64_t index_size;
    character *characters; /* for each name */
} joining;

static int by_word(const void *first, const void *second) {
    const entry *a = first, *b = second;
    if (a->word != b->word)
        return a->word < b->word ? -1 : 1;
    return a->count != b->count ? b->count - a->count : a->name - b->name;
}

static int fullest_first(const void *first, const void *second, void *names) {
    int32_t i = *(const int32_t *)first, k = *(const int32_t *)second;
    const sl_name_facts *a = (sl_name_facts *)names + i, *b = (sl_name_facts *)names + k;
    if (a->known.name.count != b->known.name.count)
        return b->known.name.count - a->known.name.count;
    if (!a->known.name.title != !b->known.name.title)
        return a->known.name.title ? -1 : 1;
    return a->count != b->count ? b->count - a->count : i - k;
}

static int64_t first_entry(const joining *j, uint64_t word) {
    int64_t low = 0;
    for (int64_t high = j->index_size; low < high;) {
        int64_t middle = (low + high) / 2;
        if (j->index[middle].word < word)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int32_t root_of(const joining *j, int32_t name) {
    return sl_set_root(j->sets, j->survey.names[name].known.span);
}

static character *character_of(const joining *j, int32_t name) {
    return &j->characters[j->spans->evidence[root_of(j, name)].name];
}

static int32_t count_of(const joining *j, sl_name name) {
    int32_t number = sl_names_find(j->spans->names, &name);
    return number < 0 ? 0 : j->survey.names[number].count;
}

static bool is_part_of(const sl_name *part, const sl_name *whole) {
    int found = 0;
    for (int i = 0; i < whole->count && found < part->count; i++)
        found += whole->words[i] == part->words[found];
    return found == part->count;
}

/* An author who keeps writing "Mr. John Hale" does so because "Mr. Hale" is another. */
static bool is_told_apart(const joining *j, const sl_name *part, sl_name whole) {
    whole.title = part->title;
    int32_t with_title = count_of(j, whole);
    whole.title = 0;
    return with_title >= 3 && 3 * with_title >= count_of(j, whole);
}

/* Whether its commonest use is as in "Mr. Reed", who then is not Reed Hale. */
static bool is_family_name(const joining *j, uint64_t word) {
    const sl_known_name *commonest = &j->survey.names[j->index[first_entry(j, word)].name].known;
    return commonest->name.count == 1 &&
           sl_word_is(j->spans->document, commonest->title_word, " mr mr. mrs mrs. ");
}

/* Of "Miss Hale" and "Ann Hale". */
static kinship kinship_of_titled_surname(const joining *j, const sl_name_facts *own,
                                         const sl_name_facts *host) {
    const sl_document *document = j->spans->document;
    int32_t title = own->known.title_word;
    if (is_told_apart(j, &own->known.name, host->known.name))
        return IF_SURE;
    if (host->known.name.title)
        return LIKELY;
    /* "Mrs. Hale" is as often Ann Hale's mother, and "Miss Hale" is not Tom Hale. */
    bool is_doubtful = sl_word_is(document, title, " mrs mrs. lady madame ") ||
                       (own->gender == SL_FEMALE && !host->gender);
    return is_doubtful ? IF_LINKED : LIKELY;
}

/* Of a person's name whose words are all in the host's. */
static kinship kinship_of_persons(const joining *j, const sl_name_facts *own,
                                  const sl_name_facts *host) {
    const sl_name *part = &own->known.name, *whole = &host->known.name;
    bool ends_alike = part->words[part->count - 1] == whole->words[whole->count - 1];
    bool is_surname = ends_alike && part->count == 1 && whole->count > 1;
    if (!ends_alike && part->words[0] != whole->words[0])
        return NEVER; /* a middle name */
    if (part->count > 2 && part->count < whole->count)
        return IF_SURE; /* "Tom W. Hale" and "Tom H. W. Hale" */
    if (part->count > 1 && !ends_alike)
        return IF_LINKED; /* "Tom Hale" and "Tom Hale Jr." */
    if (part->title && whole->title && part->title != whole->title)
        return IF_LINKED; /* "Captain Hale" and "Mr. Hale" */
    if (part->title && is_surname)
        return kinship_of_titled_surname(j, own, host);
    if (part->title)
        return whole->title || ends_alike || !is_family_name(j, part->words[0]) ? LIKELY : IF_SURE;
    /* A woman seldom goes by her surname alone, and "Tom Hale" is not "Mrs. Tom Hale". */
    bool is_womans =
        sl_word_is(j->spans->document, host->known.title_word, " mrs mrs. miss madame ") ||
        (is_surname && host->gender == SL_FEMALE);
    return is_womans && !own->gender ? IF_LINKED : LIKELY;
}

static kinship kinship_of(const joining *j, const sl_name_facts *own, const sl_name_facts *host) {
    const sl_name *part = &own->known.name, *whole = &host->known.name;
    if (part->is_thing != whole->is_thing) {
        sl_name retyped = *part;
        retyped.is_thing = whole->is_thing;
        if (memcmp(&retyped, whole, sizeof retyped) != 0)
            return NEVER;
        return 10 * own->count <= host->count ? LIKELY : IF_SURE; /* a type may be wrong */
    }
    if (own == host || !is_part_of(part, whole) || (part->count == whole->count && !whole->title))
        return NEVER;
    if (j->spans->attributes && own->is_person != host->is_person)
        return NEVER;
    bool has_gender =
        !j->spans->attributes && j->sets[sl_set_root(j->sets, host->known.span)].gender;
    return own->is_person || host->is_person || has_gender ? kinship_of_persons(j, own, host)
                                                           : IF_LINKED;
}

static bool have_two_titles(const joining *j, const character *a, const character *b) {
    const sl_document *document = j->spans->document;
    return a->title_word >= 0 && b->title_word >= 0 &&
           sl_hash_words(document, a->title_word, a->title_word) !=
               sl_hash_words(document, b->title_word, b->title_word);
}

static bool could_join(const joining *j, int32_t a, int32_t b) {
    sl_gender first = j->sets[root_of(j, a)].gender, second = j->sets[root_of(j, b)].gender;
    return root_of(j, a) != root_of(j, b) && (!first || !second || first == second) &&
           !have_two_titles(j, character_of(j, a), character_of(j, b)) &&
           sl_ties_find(&j->survey.listed, a, b).weight == 0;
}

/* Of the probability that a name's mentions do not give to that name itself. */
static double share_of(const joining *j, int32_t from, int32_t to) {
    return sl_ties_find(&j->survey.links, from, to).weight /
           fmax(1, j->survey.names[from].elsewhere);
}

/* How well the name would suit the host's entity; 0 for not at all. */
static double suitability(const joining *j, int32_t name, int32_t host) {
    const sl_name_facts *own = &j->survey.names[name], *other = &j->survey.names[host];
    kinship kin = kinship_of(j, own, other);
    if (kin == NEVER || !could_join(j, name, host))
        return 0;
    double linked = fmax(share_of(j, name, host), share_of(j, host, name));
    if (linked < (kin == IF_SURE ? sure_share : kin == IF_LINKED ? kin_share : 0))
        return 0;
    double count = character_of(j, host)->count;
    if (own->known.name.title && other->known.name.count > 1) /* her first name will join her */
        count += count_of(j, (sl_name){.words = {other->known.name.words[0]}, .count = 1});
    return count * (share_unseen + linked);
}

static void join(joining *j, int32_t name, int32_t host) {
    character a = *character_of(j, name), b = *character_of(j, host);
    if (!sl_sets_join(j->sets, root_of(j, name), root_of(j, host)))
        return;
    a.title_word = (int32_t)sl_max(a.title_word, b.title_word);
    a.count += b.count;
    for (int gender = 0; gender < SL_GENDERS; gender++)
        a.pronouns[gender] += b.pronouns[gender];
    *character_of(j, name) = a;
    sl_set *set = &j->sets[root_of(j, name)];
    set->gender = set->gender ? set->gender : sl_leading_gender(a.pronouns);
}

static void join_best_host(joining *j, int32_t name) {
    uint64_t word = j->survey.names[name].known.name.words[0];
    int64_t first = first_entry(j, word), end = sl_min(j->index_size, first + MOST_HOSTS);
    int32_t best = -1;
    double highest = 0;
    for (const entry *host = j->index + first; host < j->index + end && host->word == word;
         host++) {
        double suits = suitability(j, name, host->name);
        if (suits > highest) {
            highest = suits;
            best = host->name;
        }
    }
    if (best >= 0)
        join(j, name, best);
}

/* "WHO" and "the World Health Organisation": a name joins an unlike one if that gets most of what
 * the model does not give to the name itself. It confuses people's names too often for that. */
static void join_unlike(joining *j, const sl_tie *tie) {
    const sl_name_facts *own = &j->survey.names[tie->from], *other = &j->survey.names[tie->to];
    bool is_acronym =
        own->known.name.count == 1 && !own->known.name.title &&
        sl_has_inner_capital(sl_word_slice(j->spans->document, own->known.first_word));
    if (share_of(j, tie->from, tie->to) >= sure_share && own->is_person == other->is_person &&
        (!own->is_person || is_acronym || kinship_of(j, own, other) != NEVER) &&
        could_join(j, tie->from, tie->to))
        join(j, tie->from, tie->to);
}

static void begin_character(joining *j, int32_t name) {
    const sl_name_facts *facts = &j->survey.names[name];
    character *own = &j->characters[name];
    int32_t title = facts->known.title_word;
    *own = (character){sl_gender_of(j->spans->document, title) ? title : -1, facts->count, {0}};
    memcpy(own->pronouns, facts->pronouns, sizeof own->pronouns);
    j->sets[root_of(j, name)].gender = facts->gender;
    j->sets[root_of(j, name)].has_no_gender = facts->has_no_gender;
    for (int word = 0; word < facts->known.name.count; word++)
        j->index[j->index_size++] = (entry){facts->known.name.words[word], name, facts->count};
}

sl_status sl_join_names(const sl_linked_spans *spans, sl_set *sets, sl_error *error) {
    int32_t count = spans->names->numbers.count, *order = sl_allocate(count, sizeof *order);
    joining j = {.spans = spans,
                 .sets = sets,
                 .index = sl_allocate((int64_t)count * SL_NAME_WORDS, sizeof *j.index),
                 .characters = sl_allocate(count, sizeof *j.characters)};
    sl_status status;
    SL_CHECK(order && j.index && j.characters ? SL_OK : sl_out_of_memory(error));
    SL_CHECK(sl_survey_names(&j.survey, spans, error));
    for (int32_t span = 0; span < spans->count; span++)
        if (spans->evidence[span].name >= 0)
            sl_sets_join(sets, span, spans->names->items[spans->evidence[span].name].span);
    for (int32_t name = 0; name < count; name++)
        begin_character(&j, order[name] = name);
    qsort(j.index, (size_t)j.index_size, sizeof *j.index, by_word);
    qsort_r(order, (size_t)count, sizeof *order, fullest_first, j.survey.names);
    for (int32_t i = 0; i < count; i++)
        join_best_host(&j, order[i]);
    for (int64_t i = 0; spans->attributes && i < j.survey.links.count; i++)
        join_unlike(&j, &j.survey.links.items[i]);
done:
    sl_name_survey_free(&j.survey);
    free(j.characters);
    free(j.index);
    free(order);
    return status;
}
