/* The kinds of tokenizer, and the files that hold them. */
#ifndef SL_TOKENIZER_KINDS_TABLE_H
#define SL_TOKENIZER_KINDS_TABLE_H

#include "tokenizer/kinds/kind.h"

enum { SL_MOST_VOCABULARY_FILES = 2 };

typedef struct {
    const char *files[SL_MOST_VOCABULARY_FILES + 1]; /* ends in NULL */
    const sl_tokenizer_kind *kind; /* NULL for tokenizer.json, which may hold any */
} sl_tokenizer_source;

/* From 0 on, the first preferred; then NULL. */
const sl_tokenizer_source *sl_tokenizer_source_at(int index);

/* NULL if no kind recognizes the file. */
const sl_tokenizer_kind *sl_tokenizer_kind_of_json(const sl_tokenizer_json *file);

#endif
