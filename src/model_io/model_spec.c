#include "model_io/model_spec.h"

#include <inttypes.h>
#include <string.h>

#include "allennlp/translate.h"
#include "base/file_names.h"
#include "base/json.h"
#include "config/options.h"
#include "model/classes.h"
#include "model_io/config_file.h"
#include "model_io/encoder_change.h"
#include "model_io/model_folder.h"
#include "store/hub/hub.h"

bool sl_names_model(const char *path) {
    return sl_is_folder(path) || sl_is_archive(path) ||
           (sl_is_bundled(path) && !sl_is_file(path)) || sl_is_hub_model(path);
}

static sl_casing casing_of(const sl_config *config) {
    if (config->encoder.lowercase == SL_AUTO)
        return SL_CASE_AUTO;
    return config->encoder.lowercase ? SL_CASE_LOWER : SL_CASE_KEEP;
}

/* Embeddings are often padded to a round number of rows, but not by a tenth. Where no checksum
 * exists, this is the only sign of a vocabulary that was cut short. */
static void warn_of_short_vocabulary(const sl_model_spec *spec, const sl_log *log) {
    int64_t pieces = sl_tokenizer_size(spec->tokenizer);
    int64_t rows = spec->architecture.vocabulary;
    bool is_random = spec->origin == SL_FROM_ENCODER && !spec->config.encoder.load_weights;
    if (!is_random && pieces < rows - rows / 10)
        sl_warn(log,
                "%s: the vocabulary has only %s pieces, but vocab_size is %s; if its file was cut "
                "short or is another model's, copy it again",
                spec->config.encoder.name.text, sl_label_count(pieces).text,
                sl_label_count(rows).text);
}

/* Reads the shape and the tokenizer of the encoder that the model spec's config names. */
static sl_status open_encoder(sl_model_spec *spec, sl_casing casing, const sl_log *log,
                              sl_error *error) {
    const char *name = spec->config.encoder.name.text;
    if (!*name)
        return sl_fail(error, "encoder.name is not set; give a hub name or a folder, such as "
                              "--set encoder.name=google-bert/bert-base-cased");
    sl_encoder_files files;
    json_t *shape;
    SL_TRY(sl_encoder_locate(name, spec->beside.text, false, log, &files, error));
    spec->encoder_folder = files.folder;
    const sl_config *config = &spec->config;
    if (spec->origin == SL_FROM_ENCODER && config->encoder.lora_rank &&
        config->encoder.load_weights && files.revision[0])
        spec->base = sl_path_format("%.*s@%s", (int)strcspn(name, "@"), name, files.revision);
    sl_path path = sl_path_join(files.folder.text, SL_MODEL_CONFIG);
    SL_TRY(sl_json_read(path.text, &shape, error));
    sl_status status = sl_architecture_parse(&spec->architecture, shape, error);
    json_decref(shape);
    if (status != SL_OK) {
        sl_error_prefix(error, "%s", path.text);
        return status;
    }
    SL_TRY(sl_tokenizer_load(&spec->tokenizer, files.folder.text, casing, error));
    warn_of_short_vocabulary(spec, log);
    if (sl_tokenizer_warning(spec->tokenizer))
        sl_warn(log, "%s: %s", name, sl_tokenizer_warning(spec->tokenizer));
    /* Where the encoder's files are silent, AllenNLP lowercased, even for a cased vocabulary. */
    if (spec->origin != SL_FROM_ARCHIVE || !sl_tokenizer_casing_was_guessed(spec->tokenizer) ||
        sl_tokenizer_lowercases(spec->tokenizer))
        return SL_OK;
    sl_note(log,
            "%s has no tokenizer_config.json, so words are lowercased, as AllenNLP did for %s.",
            name, spec->label.text);
    sl_tokenizer_free(spec->tokenizer);
    return sl_tokenizer_load(&spec->tokenizer, files.folder.text, SL_CASE_LOWER, error);
}

static sl_casing casing_like(const sl_tokenizer *tokenizer) {
    return sl_tokenizer_lowercases(tokenizer) ? SL_CASE_LOWER : SL_CASE_KEEP;
}

static sl_encoder_view encoder_of(const sl_model_spec *spec) {
    return (sl_encoder_view){spec->config.encoder.name.text, &spec->architecture, spec->tokenizer};
}

/* An archive only names its encoder, so another can be compared with it only if it is at hand. What
 * has that name here need not be what was trained on, so any difference is just a warning. */
static sl_status open_archives_encoder(sl_model_spec *spec, const sl_path *trained_on,
                                       const sl_path *beside_archive, sl_casing casing,
                                       const sl_log *log, sl_error *error) {
    SL_TRY(open_encoder(spec, casing, log, error));
    if (strcmp(trained_on->text, spec->config.encoder.name.text) == 0 ||
        !sl_encoder_is_local(trained_on->text, beside_archive->text))
        return SL_OK;
    sl_model_spec own = {.config.encoder.name = *trained_on, .beside = *beside_archive};
    if (open_encoder(&own, casing_like(spec->tokenizer), NULL, error) == SL_OK &&
        sl_encoder_change_check(spec->label.text, encoder_of(&own), encoder_of(spec), log, error) !=
            SL_OK)
        sl_warn(log, "%s", error->message);
    sl_model_spec_close(&own);
    return SL_OK;
}

static sl_status read_archive(sl_model_spec *spec, const char *path, sl_error *error) {
    json_t *settings;
    spec->origin = SL_FROM_ARCHIVE;
    spec->beside = sl_path_parent(path);
    spec->weights = sl_unpacked_path(spec->unpacked.weights);
    sl_path config_path = sl_unpacked_path(spec->unpacked.config);
    if (sl_allennlp_model_settings(config_path.text, &settings, error) != SL_OK) {
        sl_error_prefix(error, "%s, in " SL_ARCHIVE_CONFIG, path);
        return SL_ERROR;
    }
    return sl_config_from_settings(&spec->config, settings, path, error);
}

/* After this, only an archive still lacks its encoder's shape and tokenizer. */
static sl_status read_model(sl_model_spec *spec, const char *path, const sl_log *log,
                            sl_error *error) {
    *spec = (sl_model_spec){.label = sl_path_format("%s", path), .origin = SL_FROM_FOLDER};
    sl_path folder = spec->label;
    if (sl_is_hub_model(path))
        SL_TRY(sl_hub_model_locate(path, log, &folder, error));
    else if (!sl_is_archive(path))
        SL_TRY(sl_model_folder_find(path, &folder, error));
    if (sl_is_archive(folder.text)) {
        SL_TRY(sl_archive_unpack(folder.text, &spec->unpacked, error));
        if (!spec->unpacked.folder.text[0])
            return read_archive(spec, folder.text, error);
        folder = spec->unpacked.folder;
    }
    spec->weights = sl_path_join(folder.text, SL_MODEL_WEIGHTS);
    SL_TRY(sl_model_folder_read(folder.text, &spec->config, &spec->architecture, &spec->base, log,
                                error));
    spec->stored_rank = spec->config.encoder.lora_rank;
    spec->stored_compact = spec->config.model.compact;
    if (!spec->base.text[0])
        return sl_model_folder_read_tokenizer(folder.text, &spec->tokenizer, log, error);
    sl_encoder_files base;
    sl_status status = sl_encoder_locate(spec->base.text, NULL, false, log, &base, error);
    if (status != SL_OK) {
        sl_error_prefix(error, "%s needs its base encoder", path);
        return status;
    }
    spec->encoder_folder = base.folder;
    return sl_tokenizer_load(&spec->tokenizer, base.folder.text, casing_of(&spec->config), error);
}

static sl_status check_spec(sl_model_spec *spec, sl_error *error) {
    int32_t pieces = sl_tokenizer_size(spec->tokenizer);
    if (pieces > spec->architecture.vocabulary)
        return sl_fail(error,
                       "%s: the vocabulary has %d pieces, but vocab_size is %" PRId64
                       "; are its files from different models?",
                       spec->config.encoder.name.text, pieces, spec->architecture.vocabulary);
    SL_TRY(sl_config_check(&spec->config, error));
    SL_TRY(sl_classes_check(&spec->config, error));
    return sl_architecture_apply(&spec->architecture, &spec->config, error);
}

sl_status sl_model_spec_open_model(sl_model_spec *spec, const char *path,
                                   sl_assignments assignments, const sl_log *log, sl_error *error) {
    SL_TRY(read_model(spec, path, log, error));
    sl_config trained = spec->config;
    const sl_path trained_on = trained.encoder.name;
    SL_TRY(sl_assign_all(&spec->config, assignments, error));
    /* An archive holds no tokenizer, so the user may have to say where its encoder now is. */
    if (spec->origin == SL_FROM_ARCHIVE) {
        trained.encoder = spec->config.encoder;
        trained.encoder.layers = 0; /* AllenNLP trained on them all */
    }
    if (sl_config_compare(&trained, &spec->config, SL_ROLE_FIXED, error) != SL_OK) {
        sl_error_prefix(error, "%s is already trained", path);
        return SL_ERROR_USAGE;
    }
    if (spec->config.model.inference_order > 1 && trained.model.inference_order == 1)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "%s was trained with model.inference_order=1, so it has no weights for a "
                          "higher order; leave that key as it is",
                          path);
    if (spec->config.model.singletons && trained.model.mention_loss == 0)
        return sl_config_check(&(sl_config){.model.singletons = true}, error);
    if (spec->origin == SL_FROM_ARCHIVE)
        SL_TRY(open_archives_encoder(spec, &trained_on, &spec->beside, casing_of(&spec->config),
                                     log, error));
    return check_spec(spec, error);
}

static sl_status change_encoder(sl_model_spec *spec, const char *trained_on, const sl_log *log,
                                sl_error *error) {
    const char *init = spec->label.text;
    sl_architecture shape = spec->architecture;
    sl_tokenizer *pieces = spec->tokenizer;
    spec->tokenizer = NULL;
    sl_status status;
    SL_CHECK(open_encoder(spec, casing_like(pieces), log, error));
    SL_CHECK(sl_encoder_change_check(init, (sl_encoder_view){trained_on, &shape, pieces},
                                     encoder_of(spec), log, error));
    sl_note(log, "The encoder's weights are those of %s; %s gives only its shape and tokenizer.",
            init, spec->config.encoder.name.text);
done:
    sl_tokenizer_free(pieces);
    return status;
}

static void change_types(sl_model_spec *spec, const sl_config *trained, const sl_log *log) {
    const char *types = trained->model.entity_types.text;
    if (!sl_has_attributes(&spec->config) || sl_same_types(trained, &spec->config))
        return;
    spec->new_stem = *types ? SL_CLASS_OUTPUT_STEM : SL_ATTRIBUTES_STEM;
    sl_note(log, "%s has %s model.entity_types, so the %s untrained.", spec->label.text,
            *types ? "other" : "no",
            *types ? "layer that tells types, numbers and forms starts" : "attributes start");
}

/* The trained model gives the weights and the casing. Its own encoder serves unless the config
 * names another, which must then have the same pieces. */
static sl_status open_from_model(sl_model_spec *spec, const sl_config *config, const char *beside,
                                 const char *init, const sl_log *log, sl_error *error) {
    SL_TRY(read_model(spec, init, log, error));
    sl_config trained = spec->config;
    const sl_path beside_model = spec->beside;
    spec->config = *config;
    SL_TRY(sl_encoder_change_layers(init, &trained, &spec->config, log, error));
    change_types(spec, &trained, log);
    if (trained.model.speakers != config->model.speakers)
        return sl_fail(error, "%s was trained with%s model.speakers; add --set model.speakers=%s",
                       init, trained.model.speakers ? "" : "out",
                       trained.model.speakers ? "true" : "false");
    if (!config->encoder.name.text[0])
        spec->config.encoder.name = trained.encoder.name;
    const char *name = spec->config.encoder.name.text;
    bool same_encoder = strcmp(name, trained.encoder.name.text) == 0;
    if (!same_encoder || sl_is_folder(sl_path_join(beside, name).text))
        spec->beside = sl_path_format("%s", beside);
    if (spec->origin == SL_FROM_ARCHIVE)
        return open_archives_encoder(spec, &trained.encoder.name, &beside_model,
                                     casing_of(&trained), log, error);
    return same_encoder ? SL_OK : change_encoder(spec, trained.encoder.name.text, log, error);
}

sl_status sl_model_spec_open_config(sl_model_spec *spec, const sl_config *config,
                                    const char *config_path, const char *init, const sl_log *log,
                                    sl_error *error) {
    sl_path beside = sl_path_parent(config_path);
    if (init) {
        SL_TRY(open_from_model(spec, config, beside.text, init, log, error));
    } else {
        *spec = (sl_model_spec){.config = *config, .origin = SL_FROM_ENCODER, .beside = beside};
        SL_TRY(open_encoder(spec, casing_of(config), log, error));
    }
    bool lowercases = sl_tokenizer_lowercases(spec->tokenizer);
    if (config->encoder.lowercase != SL_AUTO && config->encoder.lowercase != lowercases)
        sl_warn(log, "encoder.lowercase is not used: %s %s, and --init keeps that", init,
                lowercases ? "lowercases" : "keeps the case");
    if (!init && !lowercases && sl_tokenizer_casing_was_guessed(spec->tokenizer))
        sl_note(log,
                "%s has a cased vocabulary and no tokenizer_config.json, so words keep their case. "
                "AllenNLP would lowercase them; encoder.lowercase=true does the same.",
                config->encoder.name.text);
    if (init && spec->stored_rank && spec->stored_rank != config->encoder.lora_rank)
        sl_note(log, "The adapters of %s, of rank %" PRId64 ", are merged into its encoder.", init,
                spec->stored_rank);
    spec->config.encoder.lowercase = lowercases;
    return check_spec(spec, error);
}

sl_job sl_model_spec_job(const sl_model_spec *spec, sl_device_options devices) {
    return (sl_job){.config = &spec->config,
                    .architecture = &spec->architecture,
                    .devices = devices,
                    .data_bytes = sl_tokenizer_bytes(spec->tokenizer)};
}

bool sl_model_spec_names_base(const sl_model_spec *spec) {
    return spec->base.text[0] &&
           (spec->origin == SL_FROM_ENCODER || spec->stored_rank == spec->config.encoder.lora_rank);
}

void sl_model_spec_release_files(sl_model_spec *spec) {
    sl_unpacked_close(&spec->unpacked);
}

void sl_model_spec_close(sl_model_spec *spec) {
    sl_model_spec_release_files(spec);
    sl_tokenizer_free(spec->tokenizer);
    spec->tokenizer = NULL;
}
