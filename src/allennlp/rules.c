#include "allennlp/rules.h"

#include <regex.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "config/config.h"

sl_config_key sl_config_subkey(const char *key, const char *part) {
    sl_config_key joined;
    snprintf(joined.text, sizeof joined.text, "%.170s%s%.80s", key, key[0] ? "." : "", part);
    return joined;
}

json_t *sl_config_member(const json_t *section, const char *name) {
    json_t *value = json_object_get(section, name);
    return json_is_null(value) ? NULL : value;
}

void sl_refuse_setting(sl_translation *translation, const char *key, const json_t *value,
                       const char *format, ...) {
    enum { SHOWN = 80 };
    char reason[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    sl_text_printf(&translation->refusals, "\n  %s is %.*s%s: %s", key, SHOWN,
                   dumped ? dumped : "not set", dumped && strlen(dumped) > SHOWN ? "..." : "",
                   reason);
    free(dumped);
}

static json_t *parse(sl_translation *translation, const char *json) {
    json_t *value = json_loads(json, JSON_DECODE_ANY, NULL);
    translation->refusals.failed |= !value;
    return value;
}

static bool same(const json_t *a, const json_t *b) {
    if (json_is_number(a) && json_is_number(b))
        return json_number_value(a) == json_number_value(b);
    if (!json_is_array(a) || !json_is_array(b) || json_array_size(a) != json_array_size(b))
        return json_equal(a, b);
    for (size_t i = 0; i < json_array_size(a); i++)
        if (!same(json_array_get(a, i), json_array_get(b, i)))
            return false;
    return true;
}

static bool accepts(const char *ours, json_t *value, sl_error *cause) {
    sl_config probe = {0};
    json_t *setting = json_pack("{sO}", ours, value);
    sl_status status = setting ? sl_config_apply(&probe, setting, cause) : sl_out_of_memory(cause);
    json_decref(setting);
    return status == SL_OK;
}

/* Takes over `value`. */
static void store(sl_translation *translation, const char *key, json_t *value, const char *ours) {
    char name[32];
    const char *dot = strchrnul(ours, '.');
    snprintf(name, sizeof name, "%.*s", (int)(dot - ours), ours);
    if (!json_object_get(translation->settings, name))
        json_object_set_new(translation->settings, name, json_object());
    json_t *section = json_object_get(translation->settings, name);
    const json_t *earlier = json_object_get(section, dot + 1);
    if (!earlier)
        translation->refusals.failed |=
            json_object_set(section, dot + 1, value) != 0 ||
            json_object_set_new(translation->origins, ours, json_string_nocheck(key)) != 0;
    else if (!same(earlier, value))
        sl_refuse_setting(translation, key, value, "it must equal %s, since both are our %s",
                          json_string_value(json_object_get(translation->origins, ours)), ours);
    json_decref(value);
}

void sl_translate_value(sl_translation *translation, const char *key, const json_t *value,
                        const char *ours) {
    sl_error cause;
    json_t *copy = json_deep_copy(value);
    if (json_is_string(copy) && !accepts(ours, copy, &cause)) {
        /* AllenNLP reads a number from a string, which is all that std.extVar can give. */
        json_t *number = json_loads(json_string_value(copy), JSON_DECODE_ANY, NULL);
        json_decref(number ? copy : NULL);
        copy = number ? number : copy;
    }
    if (accepts(ours, copy, &cause)) {
        store(translation, key, copy, ours);
        return;
    }
    sl_refuse_setting(translation, key, value, "%s", cause.message);
    json_decref(copy);
}

void sl_translate_literal(sl_translation *translation, const char *key, const char *json,
                          const char *ours) {
    json_t *value = parse(translation, json);
    sl_translate_value(translation, key, value, ours);
    json_decref(value);
}

static bool is_empty(const json_t *value) {
    return !value || ((json_is_array(value) || json_is_object(value)) &&
                      json_array_size(value) + json_object_size(value) == 0);
}

static bool require(sl_translation *translation, const char *key, const json_t *value,
                    const sl_rule *rule) {
    json_t *wanted = parse(translation, rule->value);
    bool met = same(value, wanted) || (rule->kind == SL_RULE_ONLY && is_empty(value));
    if (!met && json_is_null(wanted))
        sl_refuse_setting(translation, key, value, "%s", rule->text ? rule->text : "not supported");
    else if (!met)
        sl_refuse_setting(translation, key, value, "only %s is supported%s%s", rule->value,
                          rule->text ? "; " : "", rule->text ? rule->text : "");
    json_decref(wanted);
    return met;
}

static void follow(sl_translation *translation, const char *key, json_t *value,
                   const sl_rule *rule) {
    switch (rule->kind) {
    case SL_RULE_ONLY:
        require(translation, key, value, rule);
        break;
    case SL_RULE_COPY:
    case SL_RULE_MAYBE:
        if (value)
            sl_translate_value(translation, key, value, rule->text);
        else if (rule->value)
            sl_translate_literal(translation, key, rule->value, rule->text);
        else if (rule->kind == SL_RULE_COPY)
            sl_refuse_setting(translation, key, NULL, "it has no default");
        break;
    case SL_RULE_NOTED:
        if (!is_empty(value) && !json_is_false(value))
            sl_note(translation->log, "%s is not used: %s", key, rule->text);
        break;
    case SL_RULE_SECTION:
        sl_translate_section(translation, key, value, rule->rules);
        break;
    case SL_RULE_CUSTOM:
        rule->handle(translation, key, value);
        break;
    case SL_RULE_TYPE:
    case SL_RULE_HARMLESS:
        break;
    }
}

static void refuse_unknown_keys(sl_translation *translation, const char *key, json_t *section,
                                const sl_rule *rules) {
    const char *name;
    json_t *value;
    json_object_foreach(section, name, value) {
        sl_suggestion suggestion = {.wanted = name};
        const sl_rule *rule = rules;
        for (; rule->key && strcmp(rule->key, name) != 0; rule++)
            sl_suggest(&suggestion, rule->key);
        if (!rule->key)
            sl_refuse_setting(translation, sl_config_subkey(key, name).text, value,
                              "unknown key (the nearest is %s)", suggestion.nearest);
    }
}

void sl_translate_section(sl_translation *translation, const char *key, json_t *section,
                          const sl_rule *rules) {
    /* AllenNLP takes a bare string as a section's type. */
    bool typed = rules->kind == SL_RULE_TYPE, bare = typed && json_is_string(section);
    const json_t *type = bare ? section : sl_config_member(section, "type");
    if (typed && !require(translation, sl_config_subkey(key, "type").text, type, rules))
        return;
    if (!bare && !json_is_object(section)) {
        sl_refuse_setting(translation, key, section, "expected a section, {...}");
        return;
    }
    refuse_unknown_keys(translation, key, section, rules);
    for (const sl_rule *rule = rules; rule->key; rule++)
        if (translation->training || !rule->training_only)
            follow(translation, sl_config_subkey(key, rule->key).text,
                   sl_config_member(section, rule->key), rule);
}

#define ENCODER "_text_field_embedder.token_embedder_tokens._matched_embedder.transformer_model."

/* Enough of AllenNLP's names to tell a pattern for a whole side from one for a part. */
static const char *const parameter_names[] = {
    ENCODER "embeddings.word_embeddings.weight",
    ENCODER "embeddings.position_embeddings.weight",
    ENCODER "embeddings.token_type_embeddings.weight",
    ENCODER "embeddings.LayerNorm.weight",
    ENCODER "encoder.layer.0.attention.self.query.weight",
    ENCODER "encoder.layer.1.attention.self.key.weight",
    ENCODER "encoder.layer.2.attention.self.value.bias",
    ENCODER "encoder.layer.5.attention.output.dense.weight",
    ENCODER "encoder.layer.11.intermediate.dense.bias",
    ENCODER "encoder.layer.23.output.LayerNorm.bias",
    "_mention_feedforward._module._linear_layers.0.weight",
    "_mention_scorer._module.bias",
    "_antecedent_feedforward._module._linear_layers.0.bias",
    "_antecedent_scorer._module.weight",
    "_endpoint_span_extractor._span_width_embedding.weight",
    "_attentive_span_extractor._global_attention._module.weight",
    "_distance_embedding.weight",
    "_coarse2fine_scorer.weight",
    "_span_updating_gated_sum._gate.weight",
};

static bool mark_picked(const char *pattern, bool *picked) {
    regex_t compiled;
    /* Python's classes, such as \d, mean something else to POSIX. */
    if (!pattern || strstr(pattern, "\\d") || regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB))
        return false;
    for (int64_t i = 0; i < SL_COUNT(parameter_names); i++)
        picked[i] |= regexec(&compiled, parameter_names[i], 0, NULL, 0) == 0;
    regfree(&compiled);
    return true;
}

static sl_pick pick_of(const bool *picked, bool encoder) {
    bool any = false, all = true;
    for (int64_t i = 0; i < SL_COUNT(parameter_names); i++)
        if (sl_starts_with(parameter_names[i], ENCODER) == encoder) {
            any |= picked[i];
            all &= picked[i];
        }
    return all ? SL_PICKS_ALL : any ? SL_PICKS_SOME : SL_PICKS_NONE;
}

sl_picked sl_parameters_picked(const json_t *patterns) {
    bool picked[SL_COUNT(parameter_names)] = {0}, readable = json_is_array(patterns);
    for (size_t i = 0; readable && i < json_array_size(patterns); i++)
        readable = mark_picked(json_string_value(json_array_get(patterns, i)), picked);
    if (!readable)
        return (sl_picked){SL_PICKS_SOME, SL_PICKS_SOME};
    return (sl_picked){.encoder = pick_of(picked, true), .head = pick_of(picked, false)};
}
