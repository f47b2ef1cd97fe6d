/* tokenizer.json, in which Hugging Face's tokenizers library keeps a whole tokenizer. */
#ifndef SL_TOKENIZER_FORMATS_TOKENIZER_JSON_H
#define SL_TOKENIZER_FORMATS_TOKENIZER_JSON_H

#include <jansson.h>

#include "tokenizer/models/bpe.h"

/* Start from {0}, and close it even after a failure. */
typedef struct {
    sl_text text;
    json_t *outline; /* the file with null for the vocabulary and the merges */
    sl_json_cursor vocabulary, merges;
    bool is_bpe, lowercases_for_bpe;
} sl_tokenizer_json;

/* Refuses any tokenizer but BERT's WordPiece and RoBERTa's BPE. */
sl_status sl_tokenizer_json_open(sl_tokenizer_json *file, const char *path, sl_error *error);

void sl_tokenizer_json_close(sl_tokenizer_json *file);

/* `special_ids` starts with the first and the last piece of a sequence. A negative id is left out.
 */
sl_status sl_tokenizer_json_write(const char *path, const sl_vocabulary *vocabulary,
                                  const sl_bpe *bpe, const int32_t *special_ids, int special_count,
                                  sl_error *error);

#endif
