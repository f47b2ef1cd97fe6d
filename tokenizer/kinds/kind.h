/* A kind of tokenizer: how a family of encoders keeps its files, and which normalizer, splitter and
 * model it has. To add one, write its file in this folder and list it in table.c. */
#ifndef SL_TOKENIZER_KINDS_KIND_H
#define SL_TOKENIZER_KINDS_KIND_H

#include "base/files.h"
#include "tokenizer/formats/tokenizer_json.h"
#include "tokenizer/models/vocabulary.h"
#include "tokenizer/pipeline.h"

typedef struct sl_tokenizer sl_tokenizer;

enum {
    SL_FIRST_TOKEN,
    SL_LAST_TOKEN,
    SL_UNKNOWN_TOKEN,
    SL_PADDING_TOKEN,
    SL_MASK_TOKEN,
    SL_SPECIAL_TOKENS
};

typedef struct {
    const char *class_name; /* in transformers */
    int format_version;     /* the lowest of a model folder that can have it */
    size_t state_size;
    const char *special_tokens[SL_SPECIAL_TOKENS]; /* their usual names */
    bool saves_special_tokens; /* even usual ones, as its saved class may have no names for them */

    /* One of these two reads the vocabulary and the state: from the kind's own files, whose paths
     * it puts in its messages, or from a tokenizer.json that it recognizes. */
    sl_status (*read_files)(sl_tokenizer *tokenizer, const sl_path *paths, sl_error *error);
    sl_status (*read_json)(sl_tokenizer *tokenizer, sl_tokenizer_json *file, sl_error *error);
    bool (*recognizes)(const sl_tokenizer_json *file);

    /* Then, if it is not NULL, this takes the kind's own keys from tokenizer_config.json. */
    sl_status (*take_config)(sl_tokenizer *tokenizer, const json_t *config, sl_error *error);

    /* Last, with the special ids known, this settles the casing and sets the pipeline. */
    sl_status (*assemble)(sl_tokenizer *tokenizer, sl_casing casing, sl_error *error);

    /* Writes all but tokenizer_config.json. */
    sl_status (*save)(const sl_tokenizer *tokenizer, const char *folder, sl_error *error);

    /* These may be NULL. The first folds the state into the vocabulary's fingerprint. */
    uint64_t (*fingerprint)(const void *state, uint64_t of_vocabulary);
    const char *(*difference)(const void *state, const void *other); /* as sl_tokenizer's */
    void (*free)(void *state);                                       /* what it points to */
} sl_tokenizer_kind;

struct sl_tokenizer {
    const sl_tokenizer_kind *kind;
    void *state; /* the kind's, zeroed at first */
    sl_vocabulary vocabulary;
    json_t *settings; /* the switches and special tokens, as tokenizer_config.json has them */
    int32_t special_ids[SL_SPECIAL_TOKENS]; /* -1 for one that is not needed and not there */
    sl_pipeline pipeline;
    struct sl_tokenizer_scratch *scratch; /* what encoding writes to */
    bool lowercases, casing_was_guessed;
    const char *warning; /* a constant, or NULL */
    /* `assemble` may change these. They are what the functions of tokenizer.h say. */
    int64_t bytes, most_pieces_a_byte;
};

#endif
