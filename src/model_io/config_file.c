#include "model_io/config_file.h"

#include <string.h>
#include <sys/stat.h>

#include "allennlp/translate.h"
#include "base/shipped.h"
#include "config/jsonnet.h"
#include "config/options.h"

sl_status sl_config_from_settings(sl_config *config, json_t *settings, const char *place,
                                  sl_error *error) {
    sl_config_defaults(config);
    sl_status status = sl_config_apply(config, settings, error);
    json_decref(settings);
    if (status != SL_OK)
        sl_error_prefix(error, "%s", place);
    return status;
}

static bool exists(const char *path) {
    return sl_is_file(path) || sl_is_folder(path);
}

static void seek_beside(sl_path *data, const char *config_path) {
    sl_path beside = sl_path_join(sl_path_parent(config_path).text, data->text);
    if (data->text[0] && data->text[0] != '/' && !exists(data->text) && exists(beside.text))
        *data = beside;
}

static sl_path bundled_config(const char *file_name) {
    return sl_shipped_path(sl_path_join("../configs", file_name).text,
                           sl_path_join("share/spanlink/configs", file_name).text);
}

/* A file in the working directory goes first. */
bool sl_is_bundled_config(const char *name) {
    return !strchr(name, '/') && !sl_is_file(name) &&
           sl_is_file(bundled_config(sl_path_format("%s.json", name).text).text);
}

static sl_path find_config(const char *name) {
    return sl_is_bundled_config(name) ? bundled_config(sl_path_format("%s.json", name).text)
                                      : sl_path_format("%s", name);
}

static bool is_bundled_file(const char *path) {
    struct stat given, bundled;
    return stat(path, &given) == 0 && stat(bundled_config(basename(path)).text, &bundled) == 0 &&
           sl_same_inode(&given, &bundled);
}

sl_status sl_config_state_overrides(sl_config *config, const char *overrides, sl_error *error) {
    memset(config->stated, 0, sizeof config->stated);
    if (!overrides || !*overrides)
        return SL_OK;
    json_t *settings;
    SL_TRY(sl_jsonnet_evaluate("--overrides", overrides, &settings, error));
    sl_status status = sl_config_apply(config, settings, error);
    json_decref(settings);
    return status;
}

static bool is_stated(const sl_config *config, const char *key) {
    const sl_option *option = sl_options;
    while (strcmp(option->name, key) != 0)
        option++;
    return config->stated[option - sl_options];
}

sl_status sl_config_load(sl_config *config, const char *path, const char *overrides,
                         sl_assignments assignments, const sl_log *log, sl_error *error) {
    json_t *settings;
    bool was_allennlp;
    sl_path found = find_config(path);
    SL_TRY(sl_config_file_read(found.text, overrides, log, &settings, &was_allennlp, error));
    SL_TRY(sl_config_from_settings(config, settings, path, error));
    if (is_bundled_file(found.text)) { /* which changes between releases, as the defaults do */
        snprintf(config->bundled, sizeof config->bundled, "%.63s", basename(found.text));
        SL_TRY(sl_config_state_overrides(config, overrides, error));
    }
    SL_TRY(sl_assign_all(config, assignments, error));
    if (config->bundled[0] && is_stated(config, "encoder.name") &&
        !is_stated(config, "encoder.layers"))
        config->encoder.layers = 0; /* that number was chosen for the config's own encoder */
    seek_beside(&config->training.train_data, path);
    seek_beside(&config->training.dev_data, path);
    return sl_config_check(config, error);
}
