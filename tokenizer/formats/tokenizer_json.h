/* tokenizer.json, in which Hugging Face's tokenizers library keeps a whole tokenizer. */
#ifndef SL_TOKENIZER_FORMATS_TOKENIZER_JSON_H
#define SL_TOKENIZER_FORMATS_TOKENIZER_JSON_H

#include <jansson.h>

#include "tokenizer/formats/json_cursor.h"

/* Start from {0}, and close it even after a failure. */
typedef struct {
    sl_text text;
    json_t *outline;                   /* the file with null for the vocabulary and the merges */
    sl_json_cursor vocabulary, merges; /* failed, if the file has none */
    const char *model_type;            /* such as "WordPiece" */
} sl_tokenizer_json;

sl_status sl_tokenizer_json_open(sl_tokenizer_json *file, const char *path, sl_error *error);

void sl_tokenizer_json_close(sl_tokenizer_json *file);

/* Fails if the model lacks the vocabulary, or the merges that it is said to need. */
sl_status sl_tokenizer_json_require(const sl_tokenizer_json *file, bool needs_merges,
                                    sl_error *error);

/* Always fails: because of `key`, the model is not as that family of encoders has it. */
sl_status sl_tokenizer_json_refuse(const sl_tokenizer_json *file, const char *key,
                                   const char *family, sl_error *error);

const char *sl_json_string_or(const json_t *object, const char *key, const char *otherwise);

bool sl_json_has_type(const json_t *object, const char *type);

#endif
