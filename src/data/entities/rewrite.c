#include "data/entities/rewrite.h"

#include <stdlib.h>

#include "base/array.h"
#include "data/entities/in_markup.h"
#include "data/entities/names.h"
#include "data/entities/pronouns.h"
#include "data/entities/spelling.h"
#include "data/string_table.h"

enum { NEAR_WORDS = 25 };

static const char linking_verbs[] = " is 's was are were be been being as became become becomes "
                                    "remains remained called named renamed known ";

/* The latest description that a noun heads, and the latest of another entity, or -1. */
typedef struct {
    int64_t latest, rival;
} uses;

/* What the text has said of an entity so far. Places are words, or -1. */
typedef struct {
    int32_t reach;       /* the furthest end of its mentions */
    int32_t last_named;  /* as in sl_edit */
    int32_t last_left;   /* its latest subject that stayed: a name in that sentence would seem
                            another's */
    bool is_narrowed;    /* since its latest name or description, a pronoun may mean some or any */
    bool is_beside_code; /* which the model did not read, and which a pronoun may mean */
} history;

typedef struct {
    const sl_entities *entities;
    const sl_document *document;
    int64_t *order;     /* the mentions by start, the longest first */
    history *histories; /* [clusters] */
    uint8_t *starts;    /* [word_count + 1], for sl_slot_of */
    int32_t *voices;    /* [word_count] changes at each quotation mark, and with the speaker */
    sl_string_table nouns;
    uses *uses;                   /* for each of those */
    int32_t searched, after_code; /* the next word to look at, and the latest after code or -1 */
    sl_text replacement;
} rewriter;

static int by_opening(const void *first, const void *second, void *mentions) {
    const sl_mention *all = mentions;
    return sl_by_opening(&all[*(const int64_t *)first], &all[*(const int64_t *)second]);
}

static sl_status prepare(rewriter *state, sl_error *error) {
    const sl_document *document = state->document;
    const sl_clusters *clusters = &document->clusters;
    state->order = sl_allocate(clusters->mention_count, sizeof *state->order);
    state->uses = sl_allocate(clusters->mention_count, sizeof *state->uses);
    state->histories = sl_allocate(clusters->count, sizeof *state->histories);
    state->starts = sl_allocate(document->word_count + 1, sizeof *state->starts);
    state->voices = sl_allocate(document->word_count, sizeof *state->voices);
    if (!state->order || !state->uses || !state->histories || !state->starts || !state->voices)
        return sl_out_of_memory(error);
    for (int64_t i = 0; i < clusters->mention_count; i++) {
        sl_mention mention = clusters->mentions[i];
        state->order[i] = i;
        state->starts[mention.start] |= mention.end > mention.start ? 2 : 1;
        state->histories[mention.cluster] = (history){-1, -1, -1, false, false};
    }
    qsort_r(state->order, (size_t)clusters->mention_count, sizeof *state->order, by_opening,
            clusters->mentions);
    for (int32_t word = 1; word < document->word_count; word++)
        state->voices[word] =
            state->voices[word - 1] +
            (sl_word_is(document, word, " \" \u201c \u201d \u2018 ' `` '' ") ||
             (document->speakers && document->speakers[word] != document->speakers[word - 1]));
    return SL_OK;
}

/* "The man" would mislead just after another man has come up, or if one has since this one. */
static bool is_ambiguous(const rewriter *state, sl_mention mention, bool is_possessive) {
    const sl_document *document = state->document;
    const sl_mention *mentions = document->clusters.mentions;
    const sl_phrase *name = sl_name_of(state->entities, mention.cluster);
    int32_t noun = sl_string_table_find(&state->nouns, sl_word_slice(document, name->head));
    if (name->kind != SL_DESCRIPTION || noun < 0)
        return false;
    uses own = state->uses[noun];
    bool is_latest = mentions[own.latest].cluster == mention.cluster;
    int64_t rival = is_latest ? own.rival : own.latest;
    if (rival < 0 || (is_latest && mention.start - mentions[rival].end > NEAR_WORDS))
        return false;
    bool is_plain = name->head == name->start + 1 && name->determiner != SL_POSSESSED &&
                    (is_possessive || name->end == name->head);
    return is_plain || sl_phrase_key(document, name) ==
                           sl_phrase_key(document, &state->entities->phrases[rival]);
}

/* Whether the text says that the one is the other: "She is Ada", "Quill, then the mayor". */
static bool equates(const sl_document *document, sl_mention a, sl_mention b) {
    if (a.cluster != b.cluster || b.start <= a.end || b.start - a.end > 5)
        return false;
    bool has_only_marks = true;
    for (int32_t word = a.end + 1; word < b.start; word++) {
        if (sl_word_is(document, word, " . ? ! ; "))
            return false;
        has_only_marks &= !sl_has_letter_or_digit(document, word) ||
                          sl_word_is(document, word, " then now formerly or ");
    }
    return has_only_marks || sl_has_word(document, a.end + 1, b.start - 1, linking_verbs);
}

static bool is_explained(const rewriter *state, int64_t index) {
    const sl_clusters *clusters = &state->document->clusters;
    const sl_mention *own = &clusters->mentions[index];
    const sl_phrase *phrase = &state->entities->phrases[index];
    return (index + 1 < clusters->mention_count && phrase[1].kind != SL_PRONOUN &&
            equates(state->document, *own, own[1])) ||
           (index > 0 && phrase->kind != SL_PRONOUN && equates(state->document, own[-1], *own));
}

static bool is_in_sentence_of(const sl_document *document, int32_t word, int32_t other) {
    return sl_sentence_from(document, word + 1) == sl_sentence_from(document, other + 1);
}

/* Whether the pronoun stands for a plural without "the" that is in its own sentence, or follows
 * "of". A second bare "students" would be other students. */
static bool is_bound(const rewriter *state, sl_mention mention) {
    const sl_document *document = state->document;
    const sl_phrase *name = sl_name_of(state->entities, mention.cluster);
    int32_t reach = state->histories[mention.cluster].reach;
    for (int32_t word = name->start; word < name->head; word++)
        if (sl_word_is(document, word + 1, " 's ' ") && sl_is_capitalized(document, word) &&
            state->entities->usage[word] == SL_SEEN_AS_NAME)
            return false; /* "Ida's parents" */
    return (name->kind == SL_DESCRIPTION || !name->is_list) && name->number == SL_PLURAL &&
           (name->determiner == SL_BARE || name->determiner == SL_PARTIAL) &&
           ((sl_word_is(document, mention.start - 1, " of ") &&
             sl_word_is(document, mention.start, " them ")) ||
            is_in_sentence_of(document, reach, mention.start));
}

static sl_slot slot_of_pronoun(const rewriter *state, sl_mention mention) {
    const sl_document *document = state->document;
    const sl_phrase *name = sl_name_of(state->entities, mention.cluster);
    sl_slot slot = sl_slot_of(document, mention.start, state->starts);
    bool is_plural = name->number == SL_PLURAL;
    bool verb_agrees = is_plural || !sl_word_is(document, mention.start, " they ");
    bool is_definite = name->kind == SL_PROPER_NAME || name->determiner < SL_INDEFINITE ||
                       name->determiner == SL_POSSESSED;
    /* In "Students bring their books" each brings their own, which no name can say. */
    bool bound = is_bound(state, mention);
    bool is_each = state->histories[mention.cluster].is_narrowed ||
                   (bound && (slot.is_possessive || name->is_list ||
                              sl_word_is(document, name->head, " people ") ||
                              sl_word_is(document, name->start + 1, " 's ' ")));
    /* One that starts its sentence is of all its kind, and "the" would make it some. */
    slot.needs_the = bound && (sl_is_in_mid_sentence(document, name->start) ||
                               sl_word_is(document, mention.start - 1, " of "));
    bool is_awkward = slot.is_possessive ? name->end - name->start > 4
                                         : sl_word_is(document, mention.start - 1, " of ");
    slot.takes_name &=
        mention.start == mention.end && verb_agrees &&
        (is_definite || name->start < mention.start) && !(name->is_list && is_awkward) &&
        !is_each &&
        !(slot.is_possessive && sl_word_is(document, name->short_end, sl_numerals) &&
          name->kind == SL_DESCRIPTION) &&
        !is_in_sentence_of(document, state->histories[mention.cluster].last_left, mention.start);
    return slot;
}

/* Just "the company", since a longer one says something of its own. Not after "is" or beside the
 * name, where it explains that. */
static sl_slot slot_of_description(const rewriter *state, sl_mention mention,
                                   const sl_phrase *phrase) {
    const sl_document *document = state->document;
    bool is_possessive = sl_word_is(document, mention.end, " 's ' ");
    bool is_apposed = !is_possessive && state->starts[mention.end + 1];
    int32_t before = mention.start - 1;
    int32_t verb = before - sl_word_is(document, before, " now still not n't also ");
    bool is_plain = phrase->kind == SL_DESCRIPTION &&
                    mention.end - is_possessive == mention.start + 1 &&
                    sl_word_is(document, mention.start, " the this ") &&
                    !sl_word_is(document, mention.end + 1, " of that who which ");
    bool explains = is_apposed || sl_has_word(document, verb, before, linking_verbs);
    bool has_name = sl_name_of(state->entities, mention.cluster)->kind >= SL_TERM;
    return (sl_slot){.takes_name = has_name && is_plain && !explains,
                     .is_possessive = is_possessive};
}

/* Writes the replacement, and returns whether it will do. */
static bool spell(rewriter *state, sl_edit edit, sl_slot slot) {
    const sl_document *document = state->document;
    sl_text *text = &state->replacement;
    sl_spelling spelling = {.entities = state->entities,
                            .is_possessive = slot.is_possessive,
                            .is_definite = slot.needs_the};
    sl_text_clear(text);
    sl_spell_name(text, &spelling, edit.cluster);
    bool starts_sentence =
        sl_is_capitalized(document, edit.first) && !sl_is_in_mid_sentence(document, edit.first);
    sl_slice rest = sl_slice_of(sl_text_string(text));
    if (starts_sentence && !sl_has_inner_capital(sl_slice_until(&rest, " -")))
        sl_change_case(text, 0, true);
    if (slot.verb)
        sl_text_printf(text, " %s", slot.verb);
    if (sl_word_is(document, edit.last + 1, " . ") && sl_ends_with(sl_text_string(text), ".") &&
        sl_touches_next(document, edit.last) && text->length > 1)
        text->data[--text->length] = '\0';
    if (sl_is_markup(document->text_form) && !text->failed)
        sl_escape_markup(text, document->text_form);
    int32_t source = sl_name_of(state->entities, edit.cluster)->start;
    return !spelling.keeps_pronoun && (starts_sentence || !spelling.doubts_capital) &&
           (!spelling.is_personal || state->voices[source] == state->voices[edit.first]);
}

static bool find_edit(rewriter *state, int64_t index, sl_edit *edit) {
    const sl_entities *entities = state->entities;
    sl_mention mention = state->document->clusters.mentions[index];
    const sl_phrase *phrase = &entities->phrases[index];
    const history *own = &state->histories[mention.cluster];
    if (!entities->is_sure[index] || (own->is_beside_code && phrase->kind == SL_PRONOUN) ||
        own->reach >= mention.start || is_explained(state, index) ||
        sl_name_of(entities, mention.cluster)->kind <= SL_NO_NAME)
        return false;
    bool is_description = phrase->kind != SL_PRONOUN;
    sl_slot slot = is_description ? slot_of_description(state, mention, phrase)
                                  : slot_of_pronoun(state, mention);
    *edit = (sl_edit){.first = mention.start,
                      .last = mention.end + (slot.verb != NULL),
                      .cluster = mention.cluster,
                      .last_named = own->last_named,
                      .is_description = is_description};
    return slot.takes_name && sl_can_change(state->document, edit->first, edit->last) &&
           !is_ambiguous(state, mention, slot.is_possessive) && spell(state, *edit, slot);
}

/* Whether a quantified mention stands for just what the name does: "both of them" for "Ida and Bo",
 * or "one of the pilots" for "Ida". */
static bool is_all_of_it(const rewriter *state, sl_mention mention) {
    const sl_phrase *name = sl_name_of(state->entities, mention.cluster);
    return name->number == SL_PLURAL
               ? (name->determiner == SL_DEFINITE || name->kind == SL_PROPER_NAME) &&
                     sl_word_is(state->document, mention.start, " both all ")
               : name->kind == SL_PROPER_NAME &&
                     sl_word_is(state->document, mention.start, " one another ");
}

/* "Either Tom or Bill", and "we don't have a printer". */
static bool is_only_supposed(const sl_document *document, sl_mention mention,
                             const sl_phrase *phrase) {
    int32_t before = mention.start - 1;
    bool is_denied = phrase->determiner == SL_INDEFINITE &&
                     sl_is_in_mid_sentence(document, mention.start) &&
                     sl_has_word(document, before - 1, before, " not n't never without ");
    return is_denied || sl_word_is(document, before, " either neither nor ") ||
           (sl_word_is(document, before, " or ") &&
            sl_has_word(document, before - 4, before, " either "));
}

/* After "two of them", "they" may be the two. */
static bool is_divided(const sl_document *document, sl_mention mention) {
    return sl_word_is(document, mention.start, " them ") &&
           sl_word_is(document, mention.start - 1, " of ") &&
           (sl_word_is(document, mention.start - 2, sl_numerals) ||
            sl_word_is(document, mention.start - 2, " some many most several few half "));
}

/* A model's link from "it" or "they" is in doubt if code has come up since the entity's last
 * mention began. */
static void note_code(rewriter *state, int64_t index) {
    const sl_document *document = state->document;
    const sl_mention *own = &document->clusters.mentions[index];
    const sl_entity *entity = &state->entities->items[own->cluster];
    for (; state->searched <= own->start; state->searched++)
        if (sl_follows_code(document, state->searched))
            state->after_code = state->searched;
    state->histories[own->cluster].is_beside_code |=
        document->has_confidences && index > entity->first && state->after_code > own[-1].start &&
        !sl_is_person(entity->type) && sl_word_is(document, own->start, " it its they them their ");
}

static sl_status note_mention(rewriter *state, int64_t index, bool is_edited, sl_error *error) {
    sl_mention mention = state->document->clusters.mentions[index];
    const sl_phrase *phrase = &state->entities->phrases[index];
    history *own = &state->histories[mention.cluster];
    own->reach = (int32_t)sl_max(own->reach, mention.end);
    const sl_phrase *name = sl_name_of(state->entities, mention.cluster);
    bool names_it =
        phrase->kind >= SL_TERM ||
        (name->kind < SL_TERM && sl_slices_match(sl_word_slice(state->document, phrase->head),
                                                 sl_word_slice(state->document, name->head)));
    if (is_edited || names_it)
        own->last_named = mention.start;
    if (!is_edited && sl_word_is(state->document, mention.start, " he she it they "))
        own->last_left = mention.start;
    if (phrase->kind != SL_PRONOUN) {
        own->is_narrowed = (phrase->determiner == SL_QUANTIFIED && !is_all_of_it(state, mention)) ||
                           is_only_supposed(state->document, mention, phrase);
        own->is_beside_code = false;
    }
    own->is_narrowed |= is_divided(state->document, mention);
    if (phrase->kind != SL_DESCRIPTION)
        return SL_OK;
    int32_t noun, known = state->nouns.count;
    SL_TRY(sl_string_table_number(&state->nouns, sl_word_slice(state->document, phrase->head),
                                  &noun, error));
    uses *used = &state->uses[noun];
    bool is_same =
        noun < known && state->document->clusters.mentions[used->latest].cluster == mention.cluster;
    *used = (uses){index, noun == known ? -1 : is_same ? used->rival : used->latest};
    return SL_OK;
}

sl_status sl_rewrite(const sl_entities *entities, bool descriptions, sl_edit_consumer *consume,
                     void *context, sl_error *error) {
    rewriter state = {.entities = entities, .document = entities->document, .after_code = -1};
    sl_status status;
    SL_CHECK(prepare(&state, error));
    for (int64_t i = 0, last = -1; i < state.document->clusters.mention_count; i++) {
        sl_edit edit;
        note_code(&state, state.order[i]);
        bool is_edited = find_edit(&state, state.order[i], &edit) && edit.first > last;
        SL_CHECK(state.replacement.failed ? sl_out_of_memory(error) : SL_OK);
        SL_CHECK(note_mention(&state, state.order[i], is_edited, error));
        if (!is_edited)
            continue;
        last = edit.last;
        edit.replacement = (sl_slice){state.replacement.data, state.replacement.length};
        if (descriptions || !edit.is_description)
            consume(context, edit);
    }
done:
    free(state.order);
    free(state.histories);
    free(state.starts);
    free(state.voices);
    free(state.uses);
    sl_string_table_free(&state.nouns);
    sl_text_free(&state.replacement);
    return status;
}
