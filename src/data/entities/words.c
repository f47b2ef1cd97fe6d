#include "data/entities/words.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/array.h"
#include "base/random.h"
#include "data/string_table.h"

const char sl_prepositions[] =
    " of to in on at by for from with without into onto about above across after against along "
    "among around before behind below beside between beyond during like near off over through "
    "throughout toward towards under upon via within per than as ";

const char sl_epithets[] = " the my our own dear dearest poor little old young good ";

const char sl_numerals[] =
    " two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety ";

static const char male_titles[] =
    " mr mr. sir monsieur lord king prince duke count earl baron emperor master uncle father "
    "brother papa dad daddy grandpa grandfather ";
static const char female_titles[] =
    " mrs mrs. ms ms. miss madam madame mademoiselle ma'am dame lady queen princess duchess "
    "countess baroness empress mistress aunt mother sister mama mamma mom grandma grandmother ";
static const char other_titles[] =
    " dr dr. doctor prof. professor captain colonel major general admiral sergeant lieutenant "
    "president senator judge rev. reverend squire cousin ";

bool sl_word_is(const sl_document *document, int32_t word, const char *list) {
    char wanted[24] = " ";
    size_t length = 1;
    if (word < 0 || word >= document->word_count ||
        sl_word_length(document, word) > (int)sizeof wanted - 3)
        return false;
    for (sl_slice rest = sl_word_slice(document, word); rest.length > 0;) {
        char c = rest.bytes[0];
        if (c == ' ' || !c)
            return false;
        if (sl_slice_skip(&rest, "\u2019"))
            c = '\'';
        else
            rest = sl_slice_from(rest, 1);
        wanted[length++] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    }
    wanted[length] = ' ';
    return strstr(list, wanted) != NULL;
}

bool sl_is_capitalized(const sl_document *document, int32_t word) {
    int32_t point;
    if (word < 0 || word >= document->word_count)
        return false;
    utf8proc_iterate((const uint8_t *)sl_word(document, word), sl_word_length(document, word),
                     &point);
    return point > 0 && utf8proc_tolower(point) != point;
}

bool sl_has_letter_or_digit(const sl_document *document, int32_t word) {
    if (word < 0 || word >= document->word_count)
        return false;
    for (sl_slice rest = sl_word_slice(document, word); rest.length > 0;) {
        int32_t point;
        int64_t size = utf8proc_iterate((const uint8_t *)rest.bytes, rest.length, &point);
        char kind = utf8proc_category_string(point)[0];
        if (kind == 'L' || kind == 'N')
            return true;
        rest = sl_slice_from(rest, sl_max(size, 1));
    }
    return false;
}

bool sl_is_in_mid_sentence(const sl_document *document, int32_t word) {
    return document->sentence_starts[sl_sentence_from(document, word)] != word &&
           (sl_has_letter_or_digit(document, word - 1) ||
            sl_word_is(document, word - 1, " , ; 's "));
}

bool sl_word_ends_with(const sl_document *document, int32_t word, const char *ending) {
    return word >= 0 && word < document->word_count &&
           sl_ends_with(sl_word(document, word), ending);
}

bool sl_has_word(const sl_document *document, int32_t start, int32_t end, const char *list) {
    for (int32_t word = start; word <= end; word++)
        if (sl_word_is(document, word, list))
            return true;
    return false;
}

bool sl_is_past_tense(const sl_document *document, int32_t word) {
    return (sl_word_ends_with(document, word, "ed") && !sl_word_ends_with(document, word, "eed")) ||
           sl_word_is(document, word,
                      " was were had did said saw took made gave got bought sold sent found met "
                      "came went left broke fell ran wrote told brought began won lost paid held "
                      "grew rose ate agreed freed ");
}

int8_t sl_guess_number(const sl_document *document, int32_t head) {
    if (sl_word_is(document, head, " men women children people police feet teeth mice cattle "))
        return SL_PLURAL;
    if (!sl_word_ends_with(document, head, "s") || sl_word_ends_with(document, head, "ss"))
        return SL_SINGULAR;
    bool is_unclear = sl_word_ends_with(document, head, "us") ||
                      sl_word_ends_with(document, head, "is") ||
                      sl_word_ends_with(document, head, "ics") ||
                      sl_word_is(document, head, " news series species means gas lens ");
    return is_unclear ? SL_NOT_KNOWN : SL_PLURAL;
}

bool sl_is_title(const sl_document *document, int32_t word) {
    return sl_word_is(document, word, male_titles) || sl_word_is(document, word, female_titles) ||
           sl_word_is(document, word, other_titles);
}

sl_gender sl_gender_of(const sl_document *document, int32_t word) {
    if (sl_word_is(document, word, " he him his himself man boy son husband gentleman nephew ") ||
        sl_word_is(document, word, male_titles))
        return SL_MALE;
    if (sl_word_is(document, word, " she her hers herself woman girl daughter wife niece widow ") ||
        sl_word_is(document, word, female_titles))
        return SL_FEMALE;
    return SL_NO_GENDER;
}

uint64_t sl_hash_words(const sl_document *document, int32_t start, int32_t end) {
    uint64_t hash = 1;
    for (int32_t word = start; word <= end; word++)
        for (const char *c = sl_word(document, word); *c; c++)
            if (*c != '.')
                hash = sl_seed_with(hash, (uint64_t)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c));
    return hash;
}

void sl_change_case(sl_text *text, int64_t at, bool upper) {
    int32_t point;
    uint8_t changed[4];
    if (text->failed || at == text->length)
        return;
    int64_t size = utf8proc_iterate((const uint8_t *)text->data + at, text->length - at, &point);
    if (size > 0 && utf8proc_encode_char(upper ? utf8proc_totitle(point) : utf8proc_tolower(point),
                                         changed) == size)
        memcpy(text->data + at, changed, (size_t)size);
}

bool sl_has_inner_capital(sl_slice word) {
    for (int64_t at = 1; at < word.length; at++)
        if ((word.bytes[at] >= 'A' && word.bytes[at] <= 'Z') || sl_is_digit(word.bytes[at]))
            return true;
    return false;
}

void sl_append_words(sl_text *text, const sl_document *document, int32_t start, int32_t end) {
    for (int32_t word = start; word <= end; word++) {
        sl_text_append(text, sl_word(document, word), sl_word_length(document, word));
        if (word < end && !sl_touches_next(document, word))
            sl_text_add(text, " ");
    }
}

sl_status sl_find_usage(const sl_document *document, uint8_t **usage, sl_error *error) {
    sl_string_table inner = {0};
    sl_text lowered = {0};
    sl_status status;
    *usage = sl_allocate(document->word_count, 1);
    SL_CHECK(*usage ? SL_OK : sl_out_of_memory(error));
    for (int32_t word = 0; word < document->word_count; word++)
        if (!sl_is_capitalized(document, word) || sl_is_in_mid_sentence(document, word))
            SL_CHECK(sl_string_table_number(&inner, sl_word_slice(document, word), &(int32_t){0},
                                            error));
    for (int32_t word = 0; word < document->word_count; word++) {
        if (!sl_is_capitalized(document, word))
            continue;
        sl_text_clear(&lowered);
        sl_text_append(&lowered, sl_word(document, word), sl_word_length(document, word));
        sl_change_case(&lowered, 0, false);
        SL_CHECK(lowered.failed ? sl_out_of_memory(error) : SL_OK);
        if (sl_string_table_find(&inner, sl_word_slice(document, word)) >= 0)
            (*usage)[word] = SL_SEEN_AS_NAME;
        else if (sl_string_table_find(&inner, (sl_slice){lowered.data, lowered.length}) >= 0 &&
                 !sl_word_is(document, word, " i will may mark bill rose miss "))
            (*usage)[word] = SL_SEEN_IN_LOWER_CASE;
    }
done:
    sl_string_table_free(&inner);
    sl_text_free(&lowered);
    return status;
}
