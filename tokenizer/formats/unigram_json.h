/* A unigram model and its normalization rules in tokenizer.json. */
#ifndef SL_TOKENIZER_FORMATS_UNIGRAM_JSON_H
#define SL_TOKENIZER_FORMATS_UNIGRAM_JSON_H

#include "tokenizer/formats/unigram_steps.h"
#include "tokenizer/models/unigram.h"
#include "tokenizer/normalizers/sentencepiece.h"
#include "tokenizer/splitters/metaspace.h"

/* Whether the model is a unigram one whose piece 0 is that. */
bool sl_unigram_json_starts_with(const sl_tokenizer_json *file, const char *piece);

/* Reads the pieces, the rules and the steps. `model_file` is as for sl_unigram_steps_read. */
sl_status sl_unigram_json_read(sl_tokenizer_json *file, const char *model_file, sl_unigram *unigram,
                               sl_character_map *map, sl_unigram_steps *steps, sl_error *error);

/* `first_id` and `last_id` go around a sequence. */
sl_status sl_unigram_json_write(const char *folder, const sl_unigram *unigram,
                                const sl_sentencepiece_normalization *normalization,
                                const sl_metaspace *splitting, int32_t first_id, int32_t last_id,
                                sl_error *error);

#endif
