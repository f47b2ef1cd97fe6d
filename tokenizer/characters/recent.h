/* Characters as Hugging Face's tokenizers library sees them, except for BERT. It has the categories
 * of Unicode 16 and the cases and marks of Unicode 17, so these do too, given ICU with Unicode 14
 * or later.
 */
#ifndef SL_TOKENIZER_CHARACTERS_RECENT_H
#define SL_TOKENIZER_CHARACTERS_RECENT_H

#include <stdbool.h>
#include <stdint.h>

typedef enum { SL_LETTER, SL_NUMBER, SL_WHITE_SPACE, SL_OTHER_CHARACTER } sl_character_class;

sl_character_class sl_character_class_of(int32_t code);

/* Writes the lowercase form, and returns its length. */
int sl_character_lowercase(int32_t code, int32_t parts[2]);

/* Whether it is a mark that utf8proc may be too old to join to the character before it. */
bool sl_character_is_later_mark(int32_t code);

#endif
