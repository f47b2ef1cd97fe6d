/* What tokenizer_config.json and its like say about a tokenizer. */
#ifndef SL_TOKENIZER_KINDS_SETTINGS_H
#define SL_TOKENIZER_KINDS_SETTINGS_H

#include "tokenizer/kinds/kind.h"

/* Takes over the reference to `value`, which is NULL when memory ran out. */
sl_status sl_settings_set(sl_tokenizer *tokenizer, const char *key, json_t *value, sl_error *error);

/* Sets `key` to the object's true or false under `name`, if it has one. */
sl_status sl_settings_take_switch(sl_tokenizer *tokenizer, const char *key, const json_t *object,
                                  const char *name, sl_error *error);

bool sl_settings_switch_or(const sl_tokenizer *tokenizer, const char *key, bool otherwise);

/* Settles the casing of a kind whose class has no do_lower_case. That class would drop a normalizer
 * that lowercases, so such a tokenizer is saved as transformers' general one. */
sl_status sl_settings_lowercase_by_normalizer(sl_tokenizer *tokenizer, sl_casing casing,
                                              sl_error *error);

/* The special tokens' names, from special_tokens_map.json or a tokenizer.json's model. */
sl_status sl_settings_take_special_tokens(sl_tokenizer *tokenizer, json_t *object, sl_error *error);

/* What every kind takes from tokenizer.json. */
sl_status sl_settings_take_outline(sl_tokenizer *tokenizer, const json_t *outline, sl_error *error);

/* All of tokenizer_config.json. */
sl_status sl_settings_take_config(sl_tokenizer *tokenizer, json_t *config, sl_error *error);

sl_status sl_settings_find_special_ids(sl_tokenizer *tokenizer, const char *folder,
                                       sl_error *error);

/* The key of a needed special token whose ids differ, or NULL. */
const char *sl_settings_special_difference(const sl_tokenizer *one, const sl_tokenizer *other);

#endif
