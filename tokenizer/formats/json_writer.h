/* The parts of a tokenizer.json that every kind writes alike. */
#ifndef SL_TOKENIZER_FORMATS_JSON_WRITER_H
#define SL_TOKENIZER_FORMATS_JSON_WRITER_H

#include "tokenizer/models/vocabulary.h"

/* Appends a piece as it stands in a JSON string, between two texts. */
void sl_json_add_piece(sl_text *text, const char *before, const sl_vocabulary *vocabulary,
                       int32_t id, const char *after);

/* Appends the members added_tokens and post_processor. `ids` starts with the first and the last
 * piece of a sequence. A negative id is left out. */
void sl_json_add_special_tokens(sl_text *text, const sl_vocabulary *vocabulary, const int32_t *ids,
                                int64_t count);

/* Writes the text as the folder's tokenizer.json, and frees it. */
sl_status sl_json_write_tokenizer(sl_text *text, const char *folder, sl_error *error);

#endif
