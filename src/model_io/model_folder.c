#include "model_io/model_folder.h"

#include <string.h>

#include "base/array.h"
#include "base/file_names.h"
#include "base/json.h"
#include "base/shipped.h"
#include "config/options.h"
#include "model_io/save_weights.h"
#include "store/encoder_folder.h"
#include "store/hub/blob.h"

static sl_status find_given(const char *path, sl_path *found, sl_error *error) {
    if (!sl_is_folder(path))
        return sl_fail(
            error,
            "%s: %s; a model is en, en-fast, en-large, en-fiction, a run's folder, a model "
            "folder or its tarball, "
            "OWNER/NAME on the hub, or an AllenNLP model.tar.gz",
            path, sl_is_file(path) ? "not a model" : "no such model");
    *found = sl_path_join(path, SL_RUN_BEST);
    if (sl_is_folder(found->text))
        return SL_OK;
    *found = sl_path_join(path, SL_ARCHIVE);
    if (sl_is_file(found->text) && !sl_is_file(sl_path_join(path, SL_MODEL_WEIGHTS).text))
        return SL_OK;
    *found = sl_path_format("%s", path);
    if (sl_is_file(sl_path_join(path, SL_MODEL_CONFIG).text))
        return SL_OK;
    if (sl_is_folder(sl_path_join(path, SL_RUN_LAST).text))
        return sl_fail(error, "%s: its best/ is gone; give %s for the latest model", path,
                       sl_path_join(path, SL_RUN_LAST).text);
    if (sl_is_file(sl_path_join(path, SL_RUN_LOG).text))
        return sl_fail(error, "%s: this run has not saved a model yet; go on with train --recover",
                       path);
    return sl_fail(error, "%s: not a model, as it has neither best/ nor " SL_MODEL_CONFIG, path);
}

bool sl_is_bundled(const char *name) {
    return strcmp(name, "en") == 0 || strcmp(name, "en-fast") == 0 ||
           strcmp(name, "en-large") == 0 || strcmp(name, "en-fiction") == 0;
}

static bool holds_model_or_run(const char *folder) {
    static const char *const signs[] = {SL_MODEL_WEIGHTS, (SL_RUN_BEST "/" SL_MODEL_CONFIG),
                                        SL_CHECKSUMS, SL_ARCHIVE, SL_RUN_LOG};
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

static json_int_t version_of(const json_t *object) {
    return json_integer_value(json_object_get(object, "format_version"));
}

static sl_status refuse_later(const char *path, json_int_t version, sl_error *error) {
    if (version <= SL_FORMAT_VERSION)
        return SL_OK;
    return sl_fail(
        error,
        "%s: format_version is %lld, so a newer spanlink saved it, and this one reads up "
        "to %d; upgrade it",
        path, version, SL_FORMAT_VERSION);
}

sl_status sl_refuse_later_format(const char *path, sl_error *error) {
    json_t *object;
    json_int_t version = sl_json_read(path, &object, error) == SL_OK ? version_of(object) : 0;
    json_decref(object);
    return refuse_later(path, version, error);
}

static sl_status parse(json_t *object, sl_config *config, sl_architecture *architecture,
                       sl_path *base, sl_error *error) {
    if (version_of(object) < 1)
        return sl_fail(error, "no format_version, so this is not a spanlink model; if it is an "
                              "encoder, name it in encoder.name and train");
    SL_TRY(sl_architecture_parse(architecture, json_object_get(object, "architecture"), error));
    const char *named = json_string_value(json_object_get(object, "base"));
    *base = sl_path_format("%s", named ? named : "");
    json_object_del(object, "base");
    json_object_del(object, "format_version");
    json_object_del(object, "architecture");
    return sl_config_restore(config, object, SL_ROLE_SAVED, error);
}

sl_status sl_model_file_verify(const char *path, sl_checksum_policy listing, const sl_log *log,
                               sl_error *error) {
    if (sl_is_file(sl_path_join(sl_path_parent(path).text, SL_CHECKSUMS).text))
        return sl_checksums_verify(path, listing, log, error);
    bool damaged = false;
    sl_status status = sl_is_file(path) ? sl_blob_verify(path, log, &damaged, error) : SL_OK;
    if (damaged)
        sl_error_append(error, "; download it again");
    return status;
}

sl_status sl_model_folder_read(const char *folder, sl_config *config, sl_architecture *architecture,
                               sl_path *base, const sl_log *log, sl_error *error) {
    json_t *object;
    sl_error damage;
    sl_path path = sl_path_join(folder, SL_MODEL_CONFIG);
    sl_status status = sl_json_read(path.text, &object, error);
    /* An encoder is no model at all. */
    sl_checksum_policy listing = version_of(object) < 1 ? SL_LIST_FOREIGN : SL_LIST_OPTIONAL;
    if (refuse_later(path.text, version_of(object), &damage) != SL_OK ||
        sl_model_file_verify(path.text, listing, log, &damage) != SL_OK) {
        *error = damage;
        status = SL_ERROR;
    }
    if (status == SL_OK && (status = parse(object, config, architecture, base, error)) != SL_OK)
        sl_error_prefix(error, "%s", path.text);
    json_decref(object);
    return status;
}

static sl_status verify_tokenizer_file(void *log, const char *path, sl_error *error) {
    return sl_model_file_verify(path, SL_LIST_EXPECTED, log, error);
}

sl_status sl_model_folder_read_tokenizer(const char *folder, sl_tokenizer **tokenizer,
                                         const sl_log *log, sl_error *error) {
    SL_TRY(sl_tokenizer_files_visit(folder, verify_tokenizer_file, (void *)log, error));
    return sl_tokenizer_load(tokenizer, folder, SL_CASE_AUTO, error);
}

sl_status sl_model_folder_write(const char *folder, const sl_model *model,
                                const sl_tokenizer *tokenizer, const char *base, bool compact,
                                sl_error *error) {
    int version = (int)sl_max(sl_config_format_version(&model->config, SL_ROLE_SAVED),
                              sl_architecture_format_version(&model->architecture));
    version = (int)sl_max(version, sl_tokenizer_format_version(tokenizer));
    json_t *object = json_pack("{siss*}", "format_version", version, "base", base);
    bool built =
        json_object_update_new(object, sl_config_json(&model->config, SL_ROLE_SAVED, version)) ==
            0 &&
        json_object_set_new(object, "architecture", sl_architecture_json(&model->architecture)) ==
            0;
    sl_status status =
        sl_json_write(sl_path_join(folder, SL_MODEL_CONFIG).text, built ? object : NULL, error);
    json_decref(object);
    SL_TRY(status);
    if (!base)
        SL_TRY(sl_tokenizer_save(tokenizer, folder, error));
    return sl_save_weights(model, !base, compact, sl_path_join(folder, SL_MODEL_WEIGHTS).text,
                           error);
}
