#include "predict/linking/name_facts.h"

#include <stdlib.h>

#include "base/array.h"

/* One pronoun may be a wrong link. */
static const float least_lead = 1.5F, least_ratio = 2;

sl_gender sl_leading_gender(const float pronouns[SL_GENDERS]) {
    sl_gender more = pronouns[SL_MALE] > pronouns[SL_FEMALE] ? SL_MALE : SL_FEMALE;
    float fewer = pronouns[more == SL_MALE ? SL_FEMALE : SL_MALE];
    bool leads = pronouns[more] >= fewer + least_lead && pronouns[more] >= least_ratio * fewer;
    return leads ? more : SL_NO_GENDER;
}

/* The name whose cluster the span got when it was read, or -1. */
static int32_t name_behind(const sl_linked_spans *spans, int32_t span) {
    return spans->evidence[spans->mentions[span].cluster].name;
}

static sl_status count_mention(sl_name_survey *survey, const sl_linked_spans *spans, int32_t span,
                               sl_error *error) {
    const sl_evidence *evidence = &spans->evidence[span];
    const sl_attributes *attributes = sl_attributes_of(spans, span);
    sl_name_facts *facts = &survey->names[evidence->name];
    facts->count++;
    facts->persons += attributes && sl_is_one_person(attributes);
    facts->elsewhere += 1;
    for (int i = 0; i < SL_CANDIDATES; i++) {
        sl_candidate candidate = evidence->candidates[i];
        int32_t other = candidate.probability > 0 ? name_behind(spans, candidate.span) : -1;
        if (other == evidence->name)
            facts->elsewhere -= candidate.probability;
        else if (other >= 0 && candidate.is_link)
            SL_TRY(
                sl_ties_add(&survey->links, evidence->name, other, candidate.probability, error));
    }
    return SL_OK;
}

/* Whether one mention is the two with an "and" between them. */
static bool are_listed(const sl_linked_spans *spans, int32_t first, int32_t second) {
    const sl_mention *mentions = spans->mentions;
    int32_t between = mentions[first].end + 1;
    if (between + 1 != mentions[second].start || !sl_word_is(spans->document, between, " and "))
        return false;
    for (int32_t both = first + 1; mentions[both].start == mentions[first].start; both++)
        if (mentions[both].end == mentions[second].end)
            return spans->evidence[both].mention_score > 0;
    return false;
}

static sl_status count_spans(sl_name_survey *survey, const sl_linked_spans *spans,
                             sl_error *error) {
    for (int32_t span = 0, latest = -1; span < spans->count; span++) {
        const sl_evidence *evidence = &spans->evidence[span];
        int32_t behind = name_behind(spans, span);
        if (evidence->name < 0) {
            if (behind >= 0)
                survey->names[behind].pronouns[sl_span_gender(spans, span)] +=
                    evidence->candidates[0].probability;
            continue;
        }
        SL_TRY(count_mention(survey, spans, span, error));
        if (latest >= 0 && are_listed(spans, latest, span)) {
            int32_t other = spans->evidence[latest].name;
            SL_TRY(sl_ties_add(&survey->listed, evidence->name, other, 1, error));
            SL_TRY(sl_ties_add(&survey->listed, other, evidence->name, 1, error));
        }
        if (!sl_has_word(spans->document, spans->mentions[span].start, spans->mentions[span].end,
                         " and "))
            latest = span;
    }
    sl_ties_sum(&survey->links);
    sl_ties_sum(&survey->listed);
    return SL_OK;
}

/* Of "Mara" for "Mara Quill", if the document has it. */
static const sl_name_facts *first_word_alone(const sl_name_survey *survey,
                                             const sl_linked_spans *spans,
                                             const sl_name_facts *facts) {
    const sl_name *name = &facts->known.name, alone = {.words = {name->words[0]}, .count = 1};
    int32_t number = name->count > 1 ? sl_names_find(spans->names, &alone) : -1;
    return number < 0 ? NULL : &survey->names[number];
}

static sl_slice bytes_of(const uint64_t *hash) {
    return (sl_slice){(const char *)hash, sizeof *hash};
}

/* "Inspector" in "Inspector Hale" is a title if the document also calls someone an inspector, and
 * never has it as a name by itself. */
static sl_status find_titles(sl_name_survey *survey, const sl_linked_spans *spans,
                             sl_error *error) {
    const sl_document *document = spans->document;
    sl_string_table common = {0};
    sl_status status = SL_OK;
    for (int32_t span = 0; spans->attributes && span < spans->count; span++) {
        const sl_attributes *own = &spans->attributes[span];
        if (!sl_is_person(own->type) || own->form != SL_FORM_DESCRIPTION ||
            spans->evidence[span].mention_score <= 0 || sl_is_capitalized(document, own->head))
            continue;
        uint64_t noun = sl_hash_words(document, own->head, own->head);
        SL_CHECK(sl_string_table_number(&common, bytes_of(&noun), &(int32_t){0}, error));
    }
    for (sl_name_facts *facts = survey->names; facts < survey->names + survey->count; facts++) {
        sl_name *name = &facts->known.name;
        const sl_name_facts *alone = first_word_alone(survey, spans, facts);
        if (!facts->is_person || name->title || name->count < 2 ||
            (alone && !sl_word_is(document, alone->known.first_word - 1, " the ")) ||
            sl_string_table_find(&common, bytes_of(name->words)) < 0)
            continue;
        name->title = name->words[0];
        memmove(name->words, name->words + 1, (size_t)--name->count * sizeof *name->words);
        name->words[name->count] = 0;
        facts->known.title_word = facts->known.first_word++;
    }
done:
    sl_string_table_free(&common);
    return status;
}

static void conclude(sl_name_facts *facts, const sl_linked_spans *spans) {
    sl_gender by_title = sl_gender_of(spans->document, facts->known.title_word);
    facts->gender = by_title ? by_title : sl_leading_gender(facts->pronouns);
    facts->is_person = facts->known.name.title || facts->gender;
    if (!spans->attributes)
        return;
    facts->is_person = 2 * facts->persons > facts->count;
    facts->has_no_gender = facts->count >= 3 && 5 * facts->persons <= facts->count;
    if (facts->has_no_gender)
        facts->gender = SL_NO_GENDER;
}

sl_status sl_survey_names(sl_name_survey *survey, const sl_linked_spans *spans, sl_error *error) {
    int32_t count = spans->names->numbers.count;
    *survey = (sl_name_survey){.count = count, .names = sl_allocate(count, sizeof *survey->names)};
    if (!survey->names)
        return sl_out_of_memory(error);
    SL_TRY(count_spans(survey, spans, error));
    for (int32_t name = 0; name < count; name++) {
        survey->names[name].known = spans->names->items[name];
        conclude(&survey->names[name], spans);
    }
    SL_TRY(find_titles(survey, spans, error));
    for (sl_name_facts *facts = survey->names; facts < survey->names + count; facts++) {
        const sl_name_facts *first = first_word_alone(survey, spans, facts);
        if (first && !facts->gender && (facts->is_person || !spans->attributes))
            facts->gender = first->gender;
    }
    return SL_OK;
}

void sl_name_survey_free(sl_name_survey *survey) {
    free(survey->names);
    free(survey->links.items);
    free(survey->listed.items);
    *survey = (sl_name_survey){0};
}
