/* Tests of a document's words, for the rules for English. Those that say yes or no say no outside
 * the document. */
#ifndef SL_DATA_ENTITIES_WORDS_H
#define SL_DATA_ENTITIES_WORDS_H

#include "base/text.h"
#include "data/document.h"

/* Whether the word is in the list, which is in lower case with a space before and after each
 * item. Case is ignored, and so is the shape of an apostrophe. */
bool sl_word_is(const sl_document *document, int32_t word, const char *list);

/* Whether any from `start` to `end` is. Both are inclusive. */
bool sl_has_word(const sl_document *document, int32_t start, int32_t end, const char *list);

extern const char sl_prepositions[], sl_numerals[];
extern const char sl_epithets[]; /* which go before a name, and are no part of it */

bool sl_word_ends_with(const sl_document *document, int32_t word, const char *ending);
bool sl_is_capitalized(const sl_document *document, int32_t word);
bool sl_is_past_tense(const sl_document *document, int32_t word);
bool sl_has_letter_or_digit(const sl_document *document, int32_t word);

/* Whether a capital there would be the word's own. */
bool sl_is_in_mid_sentence(const sl_document *document, int32_t word);

/* Of a noun, by its spelling: an sl_number, or SL_NOT_KNOWN. */
int8_t sl_guess_number(const sl_document *document, int32_t head);

/* Such as "Mrs.", "Captain" or "Aunt". */
bool sl_is_title(const sl_document *document, int32_t word);

typedef enum { SL_NO_GENDER, SL_MALE, SL_FEMALE, SL_GENDERS } sl_gender;

/* Of a pronoun, a title, or a noun such as "wife". */
sl_gender sl_gender_of(const sl_document *document, int32_t word);

/* Ignores case and periods, so that "MR SMITH" is "Mr. Smith". Both ends are inclusive. */
uint64_t sl_hash_words(const sl_document *document, int32_t start, int32_t end);

/* As in "iPhone" or "p53", whose first letter never changes. A digit counts. */
bool sl_has_inner_capital(sl_slice word);

/* Of the character at that byte. */
void sl_change_case(sl_text *text, int64_t at, bool upper);

/* Appends them on one line. Both ends are inclusive. */
void sl_append_words(sl_text *text, const sl_document *document, int32_t start, int32_t end);

/* How the document writes a capitalised word where the place does not force a capital. */
typedef enum { SL_NOT_SEEN, SL_SEEN_AS_NAME, SL_SEEN_IN_LOWER_CASE } sl_usage;

/* Gives an sl_usage for each word. The caller frees them, even after a failure. */
sl_status sl_find_usage(const sl_document *document, uint8_t **usage, sl_error *error);

#endif
