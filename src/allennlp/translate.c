#include "allennlp/translate.h"

#include "allennlp/rules.h"
#include "base/array.h"
#include "base/json.h"
#include "config/jsonnet.h"

/* We have one seed for AllenNLP's three. PyTorch's sets the initial weights and dropout. */
static void translate_seed(sl_translation *translation, const char *key, json_t *seed) {
    if (seed && !json_object_get(translation->origins, "training.seed"))
        sl_translate_value(translation, key, seed, "training.seed");
}

static const sl_rule training_rules[] = {
    {SL_ONLY(type, "default", NULL)},
    {SL_CUSTOM(model, sl_translate_model)},
    {SL_CUSTOM(dataset_reader, sl_translate_reader)},
    {SL_CUSTOM(validation_dataset_reader, sl_translate_reader)},
    {SL_CUSTOM(data_loader, sl_translate_loader)},
    {SL_CUSTOM(validation_data_loader, sl_translate_loader)},
    {SL_CUSTOM(trainer, sl_translate_trainer)},
    {SL_MAYBE(train_data_path, "training.train_data")},
    {SL_MAYBE(validation_data_path, "training.dev_data")},
    {SL_CUSTOM(pytorch_seed, translate_seed)},
    {SL_CUSTOM(random_seed, translate_seed)},
    {SL_CUSTOM(numpy_seed, translate_seed)},
    {SL_ONLY(evaluate_on_test, false, "run spanlink evaluate after training")},
    {SL_ONLY(batch_weight_key, "", NULL)},
    {SL_ONLY(distributed, null, "--device chooses the device")},
    {SL_ONLY(iterator, null, "AllenNLP 1.0 replaced it with data_loader")},
    {SL_NOTED(include_in_archive, "a run writes a model folder, not an archive")},
    {SL_HARMLESS(test_data_path)}, /* read only with evaluate_on_test */
    {SL_HARMLESS(evaluation)},     /* read only by allennlp evaluate */
    {SL_HARMLESS(vocabulary)},     /* the pieces are the encoder's */
    {SL_HARMLESS(datasets_for_vocab_creation)},
    {0},
};

static void translate_archive(sl_translation *translation) {
    const json_t *config = translation->config;
    const char *reader = sl_config_member(config, "validation_dataset_reader")
                             ? "validation_dataset_reader"
                             : "dataset_reader";
    sl_translate_model(translation, "model", sl_config_member(config, "model"));
    sl_translate_reader(translation, reader, sl_config_member(config, reader));
}

static sl_status translate(json_t *config, bool training, const sl_log *log, json_t **settings,
                           sl_error *error) {
    sl_translation translation = {.config = config,
                                  .training = training,
                                  .log = log,
                                  .settings = json_object(),
                                  .origins = json_object()};
    if (training)
        sl_translate_section(&translation, "", config, training_rules);
    else
        translate_archive(&translation);
    sl_status status = SL_OK;
    if (translation.refusals.failed || !translation.settings)
        status = sl_out_of_memory(error);
    else if (translation.refusals.length > 0)
        status = sl_fail(error, "cannot honour these AllenNLP settings (see docs/allennlp.md):%s",
                         translation.refusals.data);
    *settings = status == SL_OK ? json_incref(translation.settings) : NULL;
    json_decref(translation.settings);
    json_decref(translation.origins);
    sl_text_free(&translation.refusals);
    return status;
}

static bool is_allennlp(const json_t *config) {
    static const char *const signs[] = {"dataset_reader", "train_data_path", "data_loader",
                                        "trainer"};
    for (int64_t i = 0; i < SL_COUNT(signs); i++)
        if (json_object_get(config, signs[i]))
            return true;
    return json_object_get(json_object_get(config, "model"), "type") != NULL;
}

/* AllenNLP 2.10 lets an object in the overrides replace its whole section, where earlier versions
 * merged the two. Commands for both work: we replace wherever that leaves a usable config. */
static bool works_if_replaced(const json_t *config, const json_t *overrides) {
    sl_error ignored;
    json_t *trial = json_deep_copy(config), *settings = NULL;
    bool works = sl_apply_overrides(trial, overrides, false, &ignored) == SL_OK &&
                 translate(trial, true, NULL, &settings, &ignored) == SL_OK;
    json_decref(trial);
    json_decref(settings);
    return works;
}

/* Our own configs may have dotted keys, which must not outlast an override of the same key. */
static sl_status nest_dotted_keys(json_t **config, sl_error *error) {
    json_t *nested = json_object();
    sl_status status =
        nested ? sl_apply_overrides(nested, *config, true, error) : sl_out_of_memory(error);
    json_decref(*config);
    *config = nested;
    return status;
}

static sl_status override(json_t *config, bool allennlp, const char *text, sl_error *error) {
    json_t *overrides;
    if (sl_jsonnet_evaluate("--overrides", text, &overrides, error) != SL_OK)
        return SL_ERROR_USAGE;
    bool merge = !allennlp || !works_if_replaced(config, overrides);
    sl_status status = sl_apply_overrides(config, overrides, merge, error);
    json_decref(overrides);
    if (status == SL_OK)
        return SL_OK;
    sl_error_prefix(error, "--overrides");
    return SL_ERROR_USAGE;
}

sl_status sl_config_file_read(const char *path, const char *overrides, const sl_log *log,
                              json_t **settings, bool *was_allennlp, sl_error *error) {
    json_t *config;
    sl_status status = SL_OK;
    *settings = NULL;
    SL_TRY(sl_jsonnet_read(path, &config, error));
    *was_allennlp = is_allennlp(config);
    if (overrides && overrides[0]) {
        if (!*was_allennlp)
            SL_CHECK(nest_dotted_keys(&config, error));
        SL_CHECK(override(config, *was_allennlp, overrides, error));
    }
    if (*was_allennlp)
        status = translate(config, true, log, settings, error);
    else
        *settings = json_incref(config);
done:
    if (status == SL_ERROR)
        sl_error_prefix(error, "%s", path);
    json_decref(config);
    return status;
}

sl_status sl_allennlp_model_settings(const char *config_json_path, json_t **settings,
                                     sl_error *error) {
    json_t *config;
    *settings = NULL;
    SL_TRY(sl_json_read(config_json_path, &config, error));
    sl_status status = translate(config, false, NULL, settings, error);
    json_decref(config);
    return status;
}
