/* Chooses the mention that best names each cluster, by rules for English. */
#ifndef SL_DATA_ENTITIES_NAMES_H
#define SL_DATA_ENTITIES_NAMES_H

#include "base/text.h"
#include "data/document.h"

enum { SL_MOST_NAME_WORDS = 20 };

typedef struct {
    int32_t start, end;     /* the name: at most SL_MOST_NAME_WORDS words, both ends inclusive */
    bool replaces_pronouns; /* it could replace a pronoun */
    int64_t mention_count;
} sl_entity;

/* Gives one entity for each cluster, in an array that the caller frees. A proper name is best,
 * then the first mention that is no pronoun. A name loses its 's and a clause after a comma. */
sl_status sl_name_entities(const sl_document *document, sl_entity **entities, sl_error *error);

/* From the worst name to the best. */
typedef enum { SL_PRONOUN, SL_TOO_LONG, SL_DESCRIPTION, SL_PROPER_NAME } sl_name_kind;

/* Of the words from `start` to `end`, both inclusive. */
sl_name_kind sl_kind_of_name(const sl_document *document, int32_t start, int32_t end);

/* Appends the name on one line. */
void sl_append_name(sl_text *text, const sl_document *document, sl_entity entity);

/* Whether the word is in the list, which is in lower case with a space before and after each
 * item. Case is ignored, and so is the shape of an apostrophe. False outside the document. */
bool sl_word_is(const sl_document *document, int32_t word, const char *list);

bool sl_is_capitalized(const sl_document *document, int32_t word);

/* Whether the word has a letter or a digit. False outside the document. */
bool sl_has_letter_or_digit(const sl_document *document, int32_t word);

#endif
