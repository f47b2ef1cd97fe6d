#include "data/entities/names.h"

#include <utf8proc.h>

#include "base/array.h"

enum { MOST_NAME_BYTES = 400 };

static const char pronouns[] =
    " i me my mine myself we us 's our ours ourselves you your yours yourself yourselves thou thee "
    "thy thine thyself ye he him his himself she her hers herself it its itself they them 'em "
    "their theirs themselves themself one oneself this that these those who whom whose which what "
    "here there both each either all ";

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

/* The last word of the name in a mention, which may be more than SL_MOST_NAME_WORDS away. */
static int32_t name_end(const sl_document *document, sl_mention mention) {
    int32_t end = mention.end, seen = (int32_t)sl_min(end, mention.start + SL_MOST_NAME_WORDS);
    int32_t comma = 0;
    for (int32_t word = mention.start + 1; word <= seen; word++) {
        if (sl_word_is(document, word, " who whom whose which ( -lrb- ")) {
            end = word - 1 - sl_word_is(document, word - 1, " of in on at to by for with from ");
            break;
        }
        if (sl_word_is(document, word, " and or "))
            comma = -1; /* the commas belong to a list */
        else if (!comma && sl_word_is(document, word, " , ") &&
                 sl_is_capitalized(document, word - 1) &&
                 sl_word_is(document, word + 1, " the a an "))
            comma = word;
    }
    end = comma > 0 ? comma - 1 : (int32_t)sl_max(end, mention.start);
    while (end > mention.start && end <= seen &&
           (sl_word_is(document, end, " , 's ") ||
            (sl_word_is(document, end, " ' ") && sl_ends_with(sl_word(document, end - 1), "s"))))
        end--;
    return end;
}

sl_name_kind sl_kind_of_name(const sl_document *document, int32_t start, int32_t end) {
    if (end - start >= SL_MOST_NAME_WORDS ||
        document->word_offsets[end + 1] - document->word_offsets[start] > MOST_NAME_BYTES)
        return SL_TOO_LONG;
    bool proper = sl_is_capitalized(document, end), all_pronouns = true;
    for (int32_t word = start; word <= end; word++) {
        bool alphanumeric = sl_has_letter_or_digit(document, word);
        /* "US" and "IT" are names. */
        bool pronoun = sl_word_is(document, word, pronouns) &&
                       strcmp(sl_word(document, word), "US") != 0 &&
                       strcmp(sl_word(document, word), "IT") != 0;
        all_pronouns &= !alphanumeric || pronoun || sl_word_is(document, word, " of and own ");
        proper &= !pronoun && (!alphanumeric || sl_is_capitalized(document, word) ||
                               sl_word_is(document, word, " the of and de la van von "));
    }
    return all_pronouns ? SL_PRONOUN : proper ? SL_PROPER_NAME : SL_DESCRIPTION;
}

sl_status sl_name_entities(const sl_document *document, sl_entity **entities, sl_error *error) {
    const sl_clusters *clusters = &document->clusters;
    *entities = sl_allocate(clusters->count, sizeof **entities);
    if (!*entities)
        return sl_out_of_memory(error);
    sl_name_kind best = SL_PRONOUN;
    for (int64_t i = 0; i < clusters->mention_count; i++) {
        sl_mention mention = clusters->mentions[i];
        sl_entity *entity = &(*entities)[mention.cluster];
        if (entity->mention_count++ > 0 && best == SL_PROPER_NAME)
            continue;
        int32_t end = name_end(document, mention);
        sl_name_kind kind = sl_kind_of_name(document, mention.start, end);
        if (entity->mention_count > 1 && kind <= best)
            continue;
        best = kind;
        entity->start = mention.start;
        entity->end = (int32_t)sl_min(end, mention.start + SL_MOST_NAME_WORDS - 1);
        entity->replaces_pronouns = kind >= SL_DESCRIPTION;
    }
    return SL_OK;
}

void sl_append_name(sl_text *text, const sl_document *document, sl_entity entity) {
    for (int32_t word = entity.start; word <= entity.end; word++) {
        sl_text_append(text, sl_word(document, word), sl_word_length(document, word));
        if (word < entity.end && !sl_touches_next(document, word))
            sl_text_add(text, " ");
    }
}
