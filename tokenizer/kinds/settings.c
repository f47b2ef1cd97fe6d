#include "tokenizer/kinds/settings.h"

#include <string.h>

static const struct {
    const char *key;
    bool needed;
} special_tokens[SL_SPECIAL_TOKENS] = {
    [SL_FIRST_TOKEN] = {"cls_token", true},   [SL_LAST_TOKEN] = {"sep_token", true},
    [SL_UNKNOWN_TOKEN] = {"unk_token", true}, [SL_PADDING_TOKEN] = {"pad_token", false},
    [SL_MASK_TOKEN] = {"mask_token", false},
};

sl_status sl_settings_set(sl_tokenizer *tokenizer, const char *key, json_t *value,
                          sl_error *error) {
    return json_object_set_new(tokenizer->settings, key, value) == 0 ? SL_OK
                                                                     : sl_out_of_memory(error);
}

sl_status sl_settings_take_switch(sl_tokenizer *tokenizer, const char *key, const json_t *object,
                                  const char *name, sl_error *error) {
    json_t *value = json_object_get(object, name);
    if (json_is_boolean(value))
        return sl_settings_set(tokenizer, key, json_incref(value), error);
    return value && !json_is_null(value) ? sl_fail(error, "%s must be true, false or null", name)
                                         : SL_OK;
}

bool sl_settings_switch_or(const sl_tokenizer *tokenizer, const char *key, bool otherwise) {
    const json_t *value = json_object_get(tokenizer->settings, key);
    return value ? json_is_true(value) : otherwise;
}

sl_status sl_settings_lowercase_by_normalizer(sl_tokenizer *tokenizer, sl_casing casing,
                                              sl_error *error) {
    if (casing != SL_CASE_AUTO)
        tokenizer->lowercases = casing == SL_CASE_LOWER;
    if (!tokenizer->lowercases)
        return SL_OK;
    return sl_settings_set(tokenizer, "tokenizer_class", json_string("PreTrainedTokenizerFast"),
                           error);
}

/* A special token is a string, or an object with the string under "content". */
sl_status sl_settings_take_special_tokens(sl_tokenizer *tokenizer, json_t *object,
                                          sl_error *error) {
    for (int i = 0; i < SL_SPECIAL_TOKENS; i++) {
        json_t *value = json_object_get(object, special_tokens[i].key);
        if (json_is_object(value))
            value = json_object_get(value, "content");
        if (json_is_string(value))
            SL_TRY(sl_settings_set(tokenizer, special_tokens[i].key, json_incref(value), error));
        else if (value && !json_is_null(value))
            return sl_fail(error, "%s must be a string", special_tokens[i].key);
    }
    return SL_OK;
}

/* transformers would match an ordinary added token before anything else, and so give other ids. */
static sl_status refuse_added_token(const json_t *token, sl_error *error) {
    if (!json_is_false(json_object_get(token, "special")))
        return SL_OK;
    return sl_fail(error,
                   "added tokens, such as \"%s\", are not supported; remove them from this file "
                   "to have such words cut into ordinary pieces",
                   sl_json_string_or(token, "content", ""));
}

sl_status sl_settings_take_outline(sl_tokenizer *tokenizer, const json_t *outline,
                                   sl_error *error) {
    const json_t *added = json_object_get(outline, "added_tokens");
    for (size_t i = 0; i < json_array_size(added); i++)
        SL_TRY(refuse_added_token(json_array_get(added, i), error));
    return sl_settings_take_special_tokens(tokenizer, json_object_get(outline, "model"), error);
}

sl_status sl_settings_take_config(sl_tokenizer *tokenizer, json_t *config, sl_error *error) {
    const char *id;
    json_t *token, *added = json_object_get(config, "added_tokens_decoder");
    json_object_foreach(added, id, token) {
        SL_TRY(refuse_added_token(token, error));
    }
    if (tokenizer->kind->take_config)
        SL_TRY(tokenizer->kind->take_config(tokenizer, config, error));
    return sl_settings_take_special_tokens(tokenizer, config, error);
}

sl_status sl_settings_find_special_ids(sl_tokenizer *tokenizer, const char *folder,
                                       sl_error *error) {
    for (int i = 0; i < SL_SPECIAL_TOKENS; i++) {
        const char *key = special_tokens[i].key;
        const char *name =
            sl_json_string_or(tokenizer->settings, key, tokenizer->kind->special_tokens[i]);
        tokenizer->special_ids[i] =
            sl_vocabulary_find(&tokenizer->vocabulary, name, (int64_t)strlen(name));
        if (tokenizer->special_ids[i] < 0 && special_tokens[i].needed)
            return sl_fail(error,
                           "%s: the vocabulary lacks %s; if it has another name there, give that "
                           "as %s in tokenizer_config.json",
                           folder, name, key);
        if (tokenizer->kind->saves_special_tokens && tokenizer->special_ids[i] >= 0)
            SL_TRY(sl_settings_set(tokenizer, key, json_string(name), error));
    }
    return SL_OK;
}

const char *sl_settings_special_difference(const sl_tokenizer *one, const sl_tokenizer *other) {
    for (int i = 0; i < SL_SPECIAL_TOKENS; i++)
        if (special_tokens[i].needed && one->special_ids[i] != other->special_ids[i])
            return special_tokens[i].key;
    return NULL;
}
