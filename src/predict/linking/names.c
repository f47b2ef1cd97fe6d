#include "predict/linking/names.h"

#include <stdlib.h>

#include "base/array.h"

static sl_slice bytes_of(const sl_name *name) {
    return (sl_slice){(const char *)name, sizeof *name};
}

/* A sum, so that "Sue and Tom" is "Tom and Sue". */
static sl_name name_of_list(const sl_document *document, const sl_phrase *phrase) {
    sl_name name = {.count = 1};
    for (int32_t word = phrase->start; word <= phrase->end; word++)
        if (sl_is_capitalized(document, word))
            name.words[0] += sl_hash_words(document, word, word);
    return name;
}

/* Its `count` is 0 if nothing is left of it, or too much. */
static sl_known_name take_apart(const sl_document *document, const sl_phrase *phrase) {
    sl_known_name known = {.title_word = -1, .first_word = phrase->start};
    if (phrase->is_list) {
        known.name = name_of_list(document, phrase);
        return known;
    }
    sl_name *name = &known.name;
    int32_t word = phrase->start;
    while (word < phrase->end && sl_word_is(document, word, sl_epithets))
        word++;
    for (; word <= phrase->end && sl_is_title(document, word); word++) {
        known.title_word = word;
        name->title = sl_hash_words(document, word, word);
    }
    for (known.first_word = word; word <= phrase->end; word++) {
        if (!sl_has_letter_or_digit(document, word) || sl_word_is(document, word, " 's "))
            continue;
        if (name->count == SL_NAME_WORDS)
            return (sl_known_name){0};
        name->words[name->count++] = sl_hash_words(document, word, word);
    }
    return known;
}

int32_t sl_names_find(const sl_names *names, const sl_name *name) {
    return sl_string_table_find(&names->numbers, bytes_of(name));
}

sl_status sl_names_note(sl_names *names, const sl_document *document, const sl_phrase *phrase,
                        int32_t span, int32_t *number, sl_error *error) {
    *number = -1;
    if (phrase->kind != SL_PROPER_NAME)
        return SL_OK;
    sl_known_name known = take_apart(document, phrase);
    known.name.is_thing = phrase->type[0] && !sl_is_person(phrase->type);
    bool is_doubtful = !phrase->is_tagged && phrase->start == phrase->end &&
                       !sl_is_in_mid_sentence(document, phrase->start);
    *number = sl_names_find(names, &known.name);
    if (*number >= 0 || !known.name.count || is_doubtful)
        return SL_OK;
    SL_TRY(SL_RESERVE(names->items, names->capacity, names->numbers.count + 1, error));
    SL_TRY(sl_string_table_number(&names->numbers, bytes_of(&known.name), number, error));
    known.span = span;
    names->items[*number] = known;
    return SL_OK;
}

void sl_names_free(sl_names *names) {
    sl_string_table_free(&names->numbers);
    free(names->items);
    *names = (sl_names){0};
}
