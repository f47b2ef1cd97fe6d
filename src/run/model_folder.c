#include "run/model_folder.h"

#include <string.h>

#include "base/array.h"
#include "base/json.h"
#include "base/shipped.h"
#include "model/options.h"
#include "run/parameter_files.h"

#define CONFIG "config.json"

static sl_status find_given(const char *path, sl_path *found, sl_error *error) {
    if (!sl_is_folder(path))
        return sl_fail(error,
                       "%s: %s; a model is en, en-fiction, a run's folder, a model folder or an "
                       "AllenNLP model.tar.gz",
                       path, sl_is_file(path) ? "not a model" : "no such model");
    *found = sl_path_join(path, "best");
    if (sl_is_folder(found->text))
        return SL_OK;
    *found = sl_path_join(path, "model.tar.gz");
    if (sl_is_file(found->text) && !sl_is_file(sl_path_join(path, SL_MODEL_WEIGHTS).text))
        return SL_OK;
    *found = sl_path_format("%s", path);
    if (sl_is_file(sl_path_join(path, CONFIG).text))
        return SL_OK;
    if (sl_is_folder(sl_path_join(path, "last").text))
        return sl_fail(error, "%s: its best/ is gone; give %s for the latest model", path,
                       sl_path_join(path, "last").text);
    if (sl_is_file(sl_path_join(path, "log.jsonl").text))
        return sl_fail(error, "%s: this run has not saved a model yet; go on with train --recover",
                       path);
    return sl_fail(error, "%s: not a model, as it has neither best/ nor " CONFIG, path);
}

bool sl_is_bundled(const char *name) {
    return strcmp(name, "en") == 0 || strcmp(name, "en-fiction") == 0;
}

static bool holds_model_or_run(const char *folder) {
    static const char *const signs[] = {SL_MODEL_WEIGHTS, "best/config.json", "checksums.json",
                                        "model.tar.gz", "log.jsonl"};
    for (int i = 0; i < SL_COUNT(signs); i++)
        if (sl_is_file(sl_path_join(folder, signs[i]).text))
            return true;
    return false;
}

/* A model in the working directory goes first, so that a new bundled name never takes its place.
 * A folder of texts or translations called "en" does not. */
sl_status sl_model_folder_find(const char *path, sl_path *found, sl_error *error) {
    if (!sl_is_bundled(path) || holds_model_or_run(path))
        return find_given(path, found, error);
    *found = sl_shipped_path(sl_path_join("../models", path).text,
                             sl_path_join("share/spanlink/models", path).text);
    if (sl_is_folder(found->text))
        return SL_OK;
    return sl_fail(error,
                   "the bundled model %s is not at %s; set SPANLINK_PREFIX to where spanlink is "
                   "installed, or give the model's folder",
                   path, found->text);
}

static sl_status parse(json_t *object, sl_blueprint *blueprint, sl_error *error) {
    json_int_t version = json_integer_value(json_object_get(object, "format_version"));
    if (version < 1)
        return sl_fail(error, "no format_version, so this is not a spanlink model; if it is an "
                              "encoder, name it in encoder.name and train");
    if (version > SL_FORMAT_VERSION)
        return sl_fail(error,
                       "format_version is %lld, but this spanlink reads up to %d; upgrade it",
                       version, SL_FORMAT_VERSION);
    SL_TRY(sl_architecture_parse(&blueprint->architecture, json_object_get(object, "architecture"),
                                 error));
    const char *base = json_string_value(json_object_get(object, "base"));
    blueprint->base = sl_path_format("%s", base ? base : "");
    json_object_del(object, "base");
    json_object_del(object, "format_version");
    json_object_del(object, "architecture");
    sl_config_defaults(&blueprint->config);
    return sl_config_apply(&blueprint->config, object, error);
}

sl_status sl_model_folder_read(const char *folder, sl_blueprint *blueprint, sl_error *error) {
    json_t *object;
    sl_path path = sl_path_join(folder, CONFIG);
    SL_TRY(sl_json_read(path.text, &object, error));
    sl_status status = parse(object, blueprint, error);
    if (status != SL_OK)
        sl_error_prefix(error, "%s", path.text);
    json_decref(object);
    return status;
}

sl_status sl_model_folder_write(const char *folder, const sl_model *model,
                                const sl_blueprint *blueprint, sl_error *error) {
    bool names_base = sl_blueprint_names_base(blueprint);
    json_t *object = json_pack("{siss*}", "format_version", SL_FORMAT_VERSION, "base",
                               names_base ? blueprint->base.text : NULL);
    bool built =
        json_object_update_new(object, sl_config_json(&model->config, SL_ROLE_SAVED)) == 0 &&
        json_object_set_new(object, "architecture", sl_architecture_json(&model->architecture)) ==
            0;
    sl_status status =
        sl_json_write(sl_path_join(folder, CONFIG).text, built ? object : NULL, error);
    json_decref(object);
    SL_TRY(status);
    if (!names_base)
        SL_TRY(sl_tokenizer_save(blueprint->tokenizer, folder, error));
    return sl_weights_save(model, !names_base, sl_path_join(folder, SL_MODEL_WEIGHTS).text, error);
}
