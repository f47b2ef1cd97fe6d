#include "run/blueprint.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/shipped.h"
#include "model/options.h"
#include "run/allennlp.h"
#include "run/model_folder.h"
#include "store/hub.h"

sl_status sl_assign_all(sl_config *config, sl_assignments assignments, sl_error *error) {
    for (int i = 0; i < assignments.count; i++) {
        if (sl_config_assign(config, assignments.items[i], error) != SL_OK) {
            sl_error_prefix(error, "--set %s", assignments.items[i]);
            return SL_ERROR_USAGE;
        }
    }
    return SL_OK;
}

/* Takes over `settings`. */
static sl_status apply_settings(sl_config *config, json_t *settings, const char *place,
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

/* A file in the working directory goes first. */
static sl_path find_config(const char *name) {
    sl_path bundled = sl_shipped_path(sl_path_format("../configs/%s.json", name).text,
                                      sl_path_format("share/spanlink/configs/%s.json", name).text);
    bool is_bundled = !strchr(name, '/') && !sl_is_file(name) && sl_is_file(bundled.text);
    return is_bundled ? bundled : sl_path_format("%s", name);
}

sl_status sl_config_load(sl_config *config, const char *path, const char *overrides,
                         sl_assignments assignments, const sl_log *log, sl_error *error) {
    json_t *settings;
    bool was_allennlp;
    SL_TRY(sl_config_file_read(find_config(path).text, overrides, log, &settings, &was_allennlp,
                               error));
    SL_TRY(apply_settings(config, settings, path, error));
    SL_TRY(sl_assign_all(config, assignments, error));
    seek_beside(&config->training.train_data, path);
    seek_beside(&config->training.dev_data, path);
    return sl_config_check(config, error);
}

bool sl_names_model(const char *path) {
    return sl_is_folder(path) || sl_is_archive(path) || (sl_is_bundled(path) && !sl_is_file(path));
}

static sl_casing casing_of(const sl_config *config) {
    if (config->encoder.lowercase == SL_AUTO)
        return SL_CASE_AUTO;
    return config->encoder.lowercase ? SL_CASE_LOWER : SL_CASE_KEEP;
}

/* Reads the shape and the tokenizer of the encoder that the blueprint's config names. */
static sl_status open_encoder(sl_blueprint *blueprint, sl_casing casing, const sl_log *log,
                              sl_error *error) {
    const char *name = blueprint->config.encoder.name.text;
    if (!*name)
        return sl_fail(error, "encoder.name is not set; give a hub name or a folder, such as "
                              "--set encoder.name=google-bert/bert-base-cased");
    sl_encoder_files files;
    json_t *shape;
    SL_TRY(sl_encoder_locate(name, blueprint->beside.text, false, log, &files, error));
    const sl_config *config = &blueprint->config;
    if (blueprint->origin == SL_FROM_ENCODER && config->encoder.lora_rank &&
        config->encoder.load_weights && files.revision[0])
        blueprint->base = sl_path_format("%.*s@%s", (int)strcspn(name, "@"), name, files.revision);
    sl_path path = sl_path_join(files.folder.text, "config.json");
    SL_TRY(sl_json_read(path.text, &shape, error));
    sl_status status = sl_architecture_parse(&blueprint->architecture, shape, error);
    json_decref(shape);
    if (status != SL_OK) {
        sl_error_prefix(error, "%s", path.text);
        return status;
    }
    sl_tokenizer_free(blueprint->tokenizer);
    SL_TRY(sl_tokenizer_load(&blueprint->tokenizer, files.folder.text, casing, error));
    /* Where the encoder's files are silent, AllenNLP lowercased, even for a cased vocabulary. */
    if (blueprint->origin != SL_FROM_ARCHIVE ||
        !sl_tokenizer_casing_was_guessed(blueprint->tokenizer) ||
        sl_tokenizer_lowercases(blueprint->tokenizer))
        return SL_OK;
    sl_note(log,
            "%s has no tokenizer_config.json, so words are lowercased, as AllenNLP did for %s.",
            name, blueprint->label.text);
    sl_tokenizer_free(blueprint->tokenizer);
    return sl_tokenizer_load(&blueprint->tokenizer, files.folder.text, SL_CASE_LOWER, error);
}

static sl_status read_archive(sl_blueprint *blueprint, const char *path, sl_error *error) {
    json_t *settings;
    blueprint->origin = SL_FROM_ARCHIVE;
    blueprint->beside = sl_path_parent(path);
    SL_TRY(sl_archive_unpack(path, &blueprint->unpacked, error));
    blueprint->weights = sl_unpacked_path(blueprint->unpacked.weights);
    sl_path config_path = sl_unpacked_path(blueprint->unpacked.config);
    if (sl_allennlp_model_settings(config_path.text, &settings, error) != SL_OK) {
        sl_error_prefix(error, "%s, in " SL_ARCHIVE_CONFIG, path);
        return SL_ERROR;
    }
    return apply_settings(&blueprint->config, settings, path, error);
}

/* After this, only an archive still lacks its encoder's shape and tokenizer. */
static sl_status read_model(sl_blueprint *blueprint, const char *path, const sl_log *log,
                            sl_error *error) {
    *blueprint = (sl_blueprint){.label = sl_path_format("%s", path), .origin = SL_FROM_FOLDER};
    if (sl_is_archive(path))
        return read_archive(blueprint, path, error);
    sl_path folder;
    SL_TRY(sl_model_folder_find(path, &folder, error));
    if (sl_is_archive(folder.text))
        return read_archive(blueprint, folder.text, error);
    blueprint->weights = sl_path_join(folder.text, SL_MODEL_WEIGHTS);
    SL_TRY(sl_model_folder_read(folder.text, blueprint, error));
    blueprint->stored_rank = blueprint->config.encoder.lora_rank;
    if (!blueprint->base.text[0])
        return sl_tokenizer_load(&blueprint->tokenizer, folder.text, SL_CASE_AUTO, error);
    sl_encoder_files base;
    if (sl_encoder_locate(blueprint->base.text, NULL, false, log, &base, error) != SL_OK) {
        sl_error_prefix(error, "%s needs its base encoder", path);
        return SL_ERROR;
    }
    return sl_tokenizer_load(&blueprint->tokenizer, base.folder.text, casing_of(&blueprint->config),
                             error);
}

static sl_status check_blueprint(const sl_blueprint *blueprint, sl_error *error) {
    int32_t pieces = sl_tokenizer_size(blueprint->tokenizer);
    if (pieces > blueprint->architecture.vocabulary)
        return sl_fail(error,
                       "%s: the vocabulary has %d pieces, but vocab_size is %" PRId64
                       "; are its files from different models?",
                       blueprint->config.encoder.name.text, pieces,
                       blueprint->architecture.vocabulary);
    SL_TRY(sl_config_check(&blueprint->config, error));
    return sl_architecture_admits(&blueprint->architecture, &blueprint->config, error);
}

sl_status sl_blueprint_open_model(sl_blueprint *blueprint, const char *path,
                                  sl_assignments assignments, const sl_log *log, sl_error *error) {
    SL_TRY(read_model(blueprint, path, log, error));
    sl_config trained = blueprint->config;
    SL_TRY(sl_assign_all(&blueprint->config, assignments, error));
    /* An archive holds no tokenizer, so the user may have to say where its encoder now is. */
    if (blueprint->origin == SL_FROM_ARCHIVE)
        trained.encoder = blueprint->config.encoder;
    if (sl_config_compare(&trained, &blueprint->config, SL_ROLE_FIXED, error) != SL_OK) {
        sl_error_prefix(error, "%s is already trained", path);
        return SL_ERROR_USAGE;
    }
    if (blueprint->config.model.inference_order > 1 && trained.model.inference_order == 1)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "%s was trained with model.inference_order=1, so it has no weights for a "
                          "higher order; leave that key as it is",
                          path);
    if (blueprint->config.model.singletons && trained.model.mention_loss == 0)
        return sl_config_check(&(sl_config){.model.singletons = true}, error);
    if (blueprint->origin == SL_FROM_ARCHIVE)
        SL_TRY(open_encoder(blueprint, casing_of(&blueprint->config), log, error));
    return check_blueprint(blueprint, error);
}

/* The trained model gives the weights and the casing. Its own encoder serves unless the config
 * names another, which must then have the same pieces. */
static sl_status open_from_model(sl_blueprint *blueprint, const sl_config *config,
                                 const char *beside, const char *init, const sl_log *log,
                                 sl_error *error) {
    SL_TRY(read_model(blueprint, init, log, error));
    sl_config trained = blueprint->config;
    blueprint->config = *config;
    if (!config->encoder.name.text[0])
        blueprint->config.encoder.name = trained.encoder.name;
    const char *name = blueprint->config.encoder.name.text;
    bool same_encoder = strcmp(name, trained.encoder.name.text) == 0;
    if (!same_encoder || sl_is_folder(sl_path_join(beside, name).text))
        blueprint->beside = sl_path_format("%s", beside);
    if (blueprint->origin == SL_FROM_ARCHIVE)
        return open_encoder(blueprint, casing_of(&trained), log, error);
    if (same_encoder)
        return SL_OK;
    uint64_t pieces = sl_tokenizer_fingerprint(blueprint->tokenizer);
    bool lowercases = sl_tokenizer_lowercases(blueprint->tokenizer);
    SL_TRY(open_encoder(blueprint, lowercases ? SL_CASE_LOWER : SL_CASE_KEEP, log, error));
    if (sl_tokenizer_fingerprint(blueprint->tokenizer) != pieces)
        return sl_fail(error,
                       "%s was trained on %s, and %s has another vocabulary; set encoder.name=%s",
                       init, trained.encoder.name.text, name, trained.encoder.name.text);
    return SL_OK;
}

sl_status sl_blueprint_open_config(sl_blueprint *blueprint, const sl_config *config,
                                   const char *config_path, const char *init, const sl_log *log,
                                   sl_error *error) {
    sl_path beside = sl_path_parent(config_path);
    if (init) {
        SL_TRY(open_from_model(blueprint, config, beside.text, init, log, error));
    } else {
        *blueprint = (sl_blueprint){.config = *config, .origin = SL_FROM_ENCODER, .beside = beside};
        SL_TRY(open_encoder(blueprint, casing_of(config), log, error));
    }
    bool lowercases = sl_tokenizer_lowercases(blueprint->tokenizer);
    if (config->encoder.lowercase != SL_AUTO && config->encoder.lowercase != lowercases)
        sl_warn(log, "encoder.lowercase is not used: %s %s, and --init keeps that", init,
                lowercases ? "lowercases" : "keeps the case");
    if (!init && !lowercases && sl_tokenizer_casing_was_guessed(blueprint->tokenizer))
        sl_note(log,
                "%s has a cased vocabulary and no tokenizer_config.json, so words keep their case. "
                "AllenNLP would lowercase them; encoder.lowercase=true does the same.",
                config->encoder.name.text);
    blueprint->config.encoder.lowercase = lowercases;
    return check_blueprint(blueprint, error);
}

bool sl_blueprint_names_base(const sl_blueprint *blueprint) {
    return blueprint->base.text[0] &&
           (blueprint->origin == SL_FROM_ENCODER ||
            blueprint->stored_rank == blueprint->config.encoder.lora_rank);
}

void sl_blueprint_release_files(sl_blueprint *blueprint) {
    sl_unpacked_close(&blueprint->unpacked);
}

void sl_blueprint_close(sl_blueprint *blueprint) {
    sl_blueprint_release_files(blueprint);
    sl_tokenizer_free(blueprint->tokenizer);
    blueprint->tokenizer = NULL;
}
