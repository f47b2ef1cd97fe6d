#include "config/config.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "config/options.h"

static void *field_of(const sl_config *config, const sl_option *option) {
    return (char *)config + option->offset;
}

/* The choice's word number `index` and its length, or NULL past the last. */
static const char *choice_word(const sl_option *option, int index, size_t *length) {
    const char *word = option->words;
    for (; index > 0 && word; index--) {
        word = strchr(word, '|');
        word = word ? word + 1 : NULL;
    }
    *length = word ? strcspn(word, "|") : 0;
    return word;
}

static bool set_choice(int *field, const sl_option *option, const char *value) {
    size_t length;
    const char *word;
    for (int index = 0; value && (word = choice_word(option, index, &length)); index++) {
        if (strlen(value) == length && strncmp(value, word, length) == 0) {
            *field = index;
            return true;
        }
    }
    return false;
}

static bool set_integer(int64_t *field, const sl_option *option, const json_t *value) {
    double number = json_number_value(value);
    bool off = number == 0 && option->words && strcmp(option->words, "off") == 0;
    if (!json_is_number(value) || number != floor(number) ||
        (!off && (number < option->least || number > option->most)))
        return false;
    *field = json_is_integer(value) ? json_integer_value(value) : (int64_t)number;
    return true;
}

static bool set_field(void *field, const sl_option *option, const json_t *value) {
    const char *word = json_string_value(value);
    bool unset = option->words && (json_is_null(value) || (word && !strcmp(word, option->words)));
    double number = json_number_value(value);
    switch (option->type) {
    case SL_OPTION_INTEGER:
        if (unset)
            *(int64_t *)field = 0;
        return unset || set_integer(field, option, value);
    case SL_OPTION_REAL:
        *(double *)field = unset ? NAN : number;
        return unset ||
               (json_is_number(value) && number >= option->least && number <= option->most);
    case SL_OPTION_SWITCH:
        *(int *)field = unset ? SL_AUTO : json_is_true(value);
        return unset || json_is_boolean(value);
    case SL_OPTION_CHOICE:
        return set_choice(field, option, word);
    case SL_OPTION_TEXT:
        *(sl_path *)field = sl_path_format("%s", word ? word : "");
        return json_is_null(value) || (word && strlen(word) < PATH_MAX);
    }
    return false;
}

static json_t *field_json(const sl_config *config, const sl_option *option) {
    const void *field = field_of(config, option);
    size_t length;
    switch (option->type) {
    case SL_OPTION_INTEGER: {
        int64_t integer = *(const int64_t *)field;
        return integer == 0 && option->words ? json_string(option->words) : json_integer(integer);
    }
    case SL_OPTION_REAL: {
        double real = *(const double *)field;
        return isnan(real) ? json_string(option->words) : json_real(real);
    }
    case SL_OPTION_SWITCH: {
        int state = *(const int *)field;
        return state == SL_AUTO ? json_string(option->words) : json_boolean(state);
    }
    case SL_OPTION_CHOICE: {
        const char *word = choice_word(option, *(const int *)field, &length);
        return json_stringn(word, length);
    }
    case SL_OPTION_TEXT: {
        /* JSON cannot hold a path that is not UTF-8. The text is then only a record. */
        json_t *text = json_string(((const sl_path *)field)->text);
        return text ? text : json_string("(not UTF-8)");
    }
    }
    return NULL;
}

typedef struct {
    char text[201];
} shown_value;

static shown_value show_json(const json_t *value) {
    shown_value shown;
    char *dumped = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
    snprintf(shown.text, sizeof shown.text, "%s", dumped ? dumped : "?");
    free(dumped);
    return shown;
}

static shown_value show_field(const sl_config *config, const sl_option *option) {
    json_t *value = field_json(config, option);
    shown_value shown = show_json(value);
    json_decref(value);
    return shown;
}

static sl_status set_option(sl_config *config, const sl_option *option, const json_t *value,
                            sl_error *error) {
    if (set_field(field_of(config, option), option, value))
        return SL_OK;
    sl_text accepted = {0};
    sl_option_describe(option, &accepted);
    sl_error_set(error, "%s cannot be %s", option->name, show_json(value).text);
    double number = json_number_value(value);
    if (json_is_number(value) && option->most >= 1e6 && number > option->most)
        sl_error_append(error, ", which is above %g", option->most);
    sl_error_append(error, "; it takes: %s", sl_text_string(&accepted));
    sl_text_free(&accepted);
    return SL_ERROR;
}

static const char *last_part(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static sl_status find_option(const char *name, const sl_option **found, sl_error *error) {
    sl_suggestion suggestion = {.wanted = name};
    const char *in_another_section = NULL;
    for (*found = sl_options; (*found)->name; ++*found) {
        if (strcmp((*found)->name, name) == 0)
            return SL_OK;
        if (strcmp(last_part((*found)->name), last_part(name)) == 0)
            in_another_section = (*found)->name;
        sl_suggest(&suggestion, (*found)->name);
    }
    return sl_fail(error, "unknown key %s (did you mean %s?); spanlink train --help lists them",
                   name, in_another_section ? in_another_section : suggestion.nearest);
}

/* On a command line, a value that is not JSON is a word. */
static sl_status set_from_text(sl_config *config, const sl_option *option, const char *text,
                               sl_error *error) {
    if (option->type == SL_OPTION_TEXT) {
        *(sl_path *)field_of(config, option) = sl_path_format("%s", text);
        return SL_OK;
    }
    char *end;
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    double number = strtod(text, &end);
    if (!value && end != text && !*end)
        value = json_real(number); /* such as .5 */
    if (!value)
        value = json_string(text);
    sl_status status = set_option(config, option, value, error);
    json_decref(value);
    return status;
}

/* Frozen values for the keys that have any of the roles, and defaults for the rest. */
static void start_config(sl_config *config, int frozen_roles) {
    sl_error ignored;
    *config = (sl_config){0};
    for (const sl_option *option = sl_options; option->name; option++)
        set_from_text(config, option,
                      option->roles & frozen_roles ? option->frozen_value : option->default_value,
                      &ignored);
}

void sl_config_defaults(sl_config *config) {
    start_config(config, 0);
}

static bool is_section(const char *name) {
    for (const sl_option *option = sl_options; option->name; option++)
        if (sl_starts_with(option->name, name) && option->name[strlen(name)] == '.')
            return true;
    return false;
}

static sl_status apply_section(sl_config *config, const char *prefix, json_t *section,
                               sl_error *error) {
    const char *key;
    json_t *value;
    json_object_foreach(section, key, value) {
        char name[256];
        snprintf(name, sizeof name, "%s%s%s", prefix, *prefix ? "." : "", key);
        const sl_option *option;
        if (!*prefix && *key && json_is_object(value) &&
            (is_section(key) || json_object_size(value) > 0)) {
            SL_TRY(apply_section(config, key, value, error));
            continue;
        }
        if (is_section(name))
            return sl_fail(error, "%s is a section: give it an object of keys", name);
        SL_TRY(find_option(name, &option, error));
        SL_TRY(set_option(config, option, value, error));
        config->stated[option - sl_options] = true;
    }
    return SL_OK;
}

sl_status sl_config_apply(sl_config *config, json_t *settings, sl_error *error) {
    return apply_section(config, "", settings, error);
}

sl_status sl_config_assign(sl_config *config, const char *assignment, sl_error *error) {
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return sl_fail(error, "expected KEY=VALUE, such as model.spans_per_word=0.3");
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)(equals - assignment), assignment);
    const sl_option *option;
    SL_TRY(find_option(name, &option, error));
    config->stated[option - sl_options] = true;
    return set_from_text(config, option, equals + 1, error);
}

sl_status sl_assign_all(sl_config *config, sl_assignments assignments, sl_error *error) {
    for (int i = 0; i < assignments.count; i++) {
        if (sl_config_assign(config, assignments.items[i], error) != SL_OK) {
            sl_error_prefix(error, "--set %s", assignments.items[i]);
            return SL_ERROR_USAGE;
        }
    }
    return SL_OK;
}

sl_status sl_config_check(const sl_config *config, sl_error *error) {
    if (config->model.singletons && config->model.mention_loss == 0)
        return sl_fail(error, "model.singletons needs a model that is trained with "
                              "model.mention_loss above 0, such as 1");
    return SL_OK;
}

json_t *sl_config_json(const sl_config *config, int roles, int version) {
    json_t *all = json_object();
    for (const sl_option *option = sl_options; option->name && all; option++) {
        if (!(option->roles & roles) || option->since > version)
            continue;
        json_t *section = all;
        if (strchr(option->name, '.')) {
            char name[32];
            snprintf(name, sizeof name, "%.*s", (int)strcspn(option->name, "."), option->name);
            if (!json_object_get(all, name))
                json_object_set_new(all, name, json_object());
            section = json_object_get(all, name);
        }
        if (json_object_set_new(section, last_part(option->name), field_json(config, option))) {
            json_decref(all);
            all = NULL;
        }
    }
    return all;
}

sl_path sl_config_value(const sl_config *config, const char *key) {
    const sl_option *option;
    json_t *value =
        find_option(key, &option, &(sl_error){{0}}) == SL_OK ? field_json(config, option) : NULL;
    sl_path text = sl_path_format("%s", json_is_string(value) ? json_string_value(value)
                                                              : show_json(value).text);
    json_decref(value);
    return text;
}

sl_status sl_config_restore(sl_config *config, json_t *saved, int roles, sl_error *error) {
    start_config(config, roles);
    return sl_config_apply(config, saved, error);
}

/* A key that has none of the roles counts as the same. */
static bool differ_in(const sl_option *option, int roles, const sl_config *a, const sl_config *b) {
    if (!(option->roles & roles))
        return false;
    json_t *first = field_json(a, option), *second = field_json(b, option);
    bool equal = json_equal(first, second);
    json_decref(first);
    json_decref(second);
    return !equal;
}

int sl_config_format_version(const sl_config *config, int roles) {
    sl_config frozen;
    int version = 1;
    start_config(&frozen, roles);
    for (const sl_option *option = sl_options; option->name; option++)
        if (option->since > version && differ_in(option, roles, &frozen, config))
            version = option->since;
    return version;
}

static sl_status refuse_change(const sl_option *option, const sl_config *old,
                               const sl_config *config, sl_error *error) {
    return sl_fail(error, "%s was %s and cannot become %s", option->name,
                   show_field(old, option).text, show_field(config, option).text);
}

sl_status sl_config_compare(const sl_config *old, const sl_config *config, int roles,
                            sl_error *error) {
    for (const sl_option *option = sl_options; option->name; option++)
        if (differ_in(option, roles, old, config))
            return refuse_change(option, old, config, error);
    return SL_OK;
}

sl_status sl_config_adopt(sl_config *config, const sl_config *recorded, int roles, sl_text *changes,
                          sl_error *error) {
    for (const sl_option *option = sl_options; option->name; option++) {
        if (!differ_in(option, roles, recorded, config))
            continue;
        if (config->stated[option - sl_options])
            return refuse_change(option, recorded, config, error);
        sl_text_printf(changes, "\n  %s=%s, not %s", option->name,
                       show_field(recorded, option).text, show_field(config, option).text);
        json_t *value = field_json(recorded, option);
        sl_status status =
            value ? set_option(config, option, value, error) : sl_out_of_memory(error);
        json_decref(value);
        SL_TRY(status);
    }
    return SL_OK;
}
