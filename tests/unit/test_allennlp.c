#include "allennlp/translate.h"
#include "base/json.h"
#include "config/config.h"
#include "config/jsonnet.h"
#include "tests/support/testing.h"

#define LARGE FIXTURES "allennlp/large.jsonnet"
#define SMALL FIXTURES "reference/distance/allennlp_config.json"
#define EMBEDDER "model.text_field_embedder.token_embedders.tokens"

static char notes[4096];

static void keep_note(void *context, sl_log_level level, const char *text) {
    (void)context, (void)level;
    snprintf(notes + strlen(notes), sizeof notes - strlen(notes), "%s\n", text);
}

static sl_status read_config(const char *path, const char *overrides, json_t **settings,
                             sl_error *error) {
    bool was_allennlp;
    notes[0] = '\0';
    SL_TRY(sl_config_file_read(path, overrides, &(sl_log){.message = keep_note}, settings,
                               &was_allennlp, error));
    assert_int_equal(was_allennlp, sl_starts_with(path, FIXTURES));
    return SL_OK;
}

/* `expected` is JSON with dotted keys and single quotes. Releases the settings. */
static void check_holds(json_t *settings, const char *expected) {
    sl_error error;
    sl_config config = {0}, changed;
    sl_path text = sl_path_format("%s", expected);
    for (char *quote; (quote = strchr(text.text, '\''));)
        *quote = '"';
    json_t *wanted = json_loads(text.text, 0, NULL);
    assert_non_null(wanted);
    sl_config_defaults(&config);
    assert_ok(sl_config_apply(&config, settings, &error));
    changed = config;
    assert_ok(sl_config_apply(&changed, wanted, &error));
    assert_ok(sl_config_compare(&config, &changed, ~0, &error));
    json_decref(wanted);
    json_decref(settings);
}

static void check_gives(const char *path, const char *overrides, const char *expected) {
    sl_error error;
    json_t *settings;
    assert_ok(read_config(path, overrides, &settings, &error));
    check_holds(settings, expected);
}

static void check_refused(const char *path, const char *overrides, const char *message) {
    sl_error error;
    json_t *settings;
    assert_fails_with(read_config(path, overrides, &settings, &error), message);
    assert_null(settings);
}

TEST(the_published_config_is_translated) {
    setenv("COREF_TRAIN_DATA_PATH", "train.conll", 1);
    setenv("COREF_DEV_DATA_PATH", "dev.conll", 1);
    unsetenv("COREF_TEST_DATA_PATH");
    check_refused(LARGE, NULL, "variable COREF_TEST_DATA_PATH, which is not set");
    setenv("COREF_TEST_DATA_PATH", "test.conll", 1);
    check_gives(LARGE, NULL,
                "{'encoder': {'name': 'SpanBERT/spanbert-large-cased', 'segment_length': 512,"
                " 'lowercase': 'auto'}, 'model': {'hidden_size': 1500, 'hidden_layers': 2,"
                " 'dropout': 0.3, 'lexical_dropout': 0.2, 'spans_per_word': 0.4,"
                " 'coarse_to_fine': true, 'inference_order': 2}, 'training': {'epochs': 40,"
                " 'train_data': 'train.conll', 'dev_data': 'dev.conll', 'patience': 10,"
                " 'max_sentences': 110, 'shuffle': true, 'cut_frac': 0.06, 'grad_norm': 'off',"
                " 'learning_rate': 3e-4, 'encoder_learning_rate': 1e-5, 'weight_decay': 0}}");
    assert_string_equal(notes, "");
}

TEST(the_reference_config_is_translated) {
    check_gives(SMALL, "",
                "{'encoder': {'name': 'encoder', 'segment_length': 48}, 'model': {'dropout': 0,"
                " 'hidden_size': 10, 'hidden_layers': 1, 'lexical_dropout': 0, 'feature_size': 4,"
                " 'max_span_width': 4, 'spans_per_word': 0.8, 'max_antecedents': 70,"
                " 'coarse_to_fine': false, 'inference_order': 1}, 'training': {'epochs': 3,"
                " 'train_data': 'docs.conll', 'patience': 'off', 'shuffle': false, 'grad_norm': 5,"
                " 'cut_frac': 0.25, 'learning_rate': 0.003, 'encoder_learning_rate': 0.0005,"
                " 'weight_decay': 0.01}}");
}

TEST(absent_keys_take_allennlps_defaults_and_not_ours) {
    check_gives(SMALL,
                "{trainer: {optimizer: 'huggingface_adamw'}, data_loader: {batch_size: 1},"
                " 'model.coarse_to_fine': null, 'model.inference_order': null,"
                " 'model.mention_feedforward.dropout': null}",
                "{'model': {'coarse_to_fine': false, 'inference_order': 1, 'dropout': 0},"
                " 'training': {'epochs': 20, 'patience': 'off', 'schedule': 'constant',"
                " 'grad_norm': 'off', 'learning_rate': 1e-5, 'shuffle': false}}");
    check_gives(SMALL,
                "{\"trainer.learning_rate_scheduler\": \"slanted_triangular\","
                " \"trainer.optimizer.parameter_groups\": []}",
                "{'training.cut_frac': 0.1, 'training.encoder_learning_rate': 0.003}");
}

TEST(overrides_may_be_dotted_or_nested) {
    setenv("EPOCHS", "7", 1);
    check_gives(SMALL,
                "{'trainer.num_epochs': std.extVar('EPOCHS'), random_seed: 1, pytorch_seed: 2,"
                " 'trainer.optimizer.parameter_groups.0.1.lr': 0.25, 'trainer.cuda_device': 0,"
                " 'trainer.checkpointer.save_every_num_batches': 9, 'trainer.grad_norm': true,"
                " 'trainer.num_gradient_accumulation_steps': 4, 'trainer.optimizer.eps': 1e-8,"
                " 'model.mention_feedforward.hidden_dims': [10],"
                " 'dataset_reader.token_indexers.tokens.tokenizer_kwargs.do_lower_case': true}",
                "{'training': {'epochs': 7, 'seed': 2, 'encoder_learning_rate': 0.25,"
                " 'checkpoint_every': 9, 'grad_norm': 'off', 'documents_per_step': 4},"
                " 'encoder': {'lowercase': true}}");
    assert_string_equal(notes, "trainer.cuda_device is not used: --device chooses the device\n");
    check_gives(SMALL, "{\"trainer\": {\"num_epochs\": 1, \"optimizer\": {\"lr\": 0.5}}}",
                "{'training': {'epochs': 1, 'learning_rate': 0.5, 'weight_decay': 0.01}}");
    check_gives(SMALL, "{\"data_loader.shuffle\": true, \"data_loader\": {\"num_workers\": 2}}",
                "{'training.shuffle': true}");
    sl_error error;
    json_t *settings;
    assert_int_equal(read_config(SMALL, "[1]", &settings, &error), SL_ERROR_USAGE);
    check_refused(SMALL, "{\"trainer.num_epochs.x\": 1}", "--overrides: trainer.num_epochs.x: ");
    check_refused(SMALL, "{\"trainer.optimizer.parameter_groups.1\": 1}", "no place for \"1\"");
}

static void check_setting_refused(const char *key, const char *json, const char *message) {
    sl_path overrides = sl_path_format("{\"%s\": %s}", key, json);
    check_refused(SMALL, overrides.text, key);
    check_refused(SMALL, overrides.text, message);
}

TEST(what_cannot_be_honoured_is_refused_by_name) {
    check_setting_refused("model.context_layer", "{\"type\": \"lstm\"}", ".type is \"lstm\": only");
    check_setting_refused(EMBEDDER ".type", "\"embedding\"", "GloVe");
    check_setting_refused(EMBEDDER ".sub_token_mode", "\"first\"", "only \"avg\"");
    check_setting_refused(EMBEDDER ".train_parameters", "false", "encoder.frozen_layers");
    check_setting_refused(EMBEDDER ".max_length", "64", "both are our encoder.segment_length");
    check_setting_refused("model.antecedent_feedforward.hidden_dims", "11", "must equal");
    check_setting_refused("model.mention_feedforward.hidden_dims", "[10, 5]", "all the layers");
    check_setting_refused("model.mention_feedforward.activations", "\"tanh\"", "only \"relu\"");
    check_setting_refused("model.spans_per_word", "-1", "from 0");
    check_setting_refused("model.feature_size", "null", "has no default");
    check_setting_refused("model.initializer.regexes", "[[\".*weight\", \"xavier_normal\"]]",
                          "leaves the encoder's weights alone");
    check_setting_refused("model.initializer.regexes", "[[\".*scorer.*\", \"zero\"]]", "\"zero\"");
    check_setting_refused("data_loader.batch_size", "8", "num_gradient_accumulation_steps");
    check_setting_refused("trainer.num_epoch", "3", "the nearest is num_epochs");
    check_setting_refused("trainer.optimizer.type", "\"adam\"", "only \"huggingface_adamw\"");
    check_setting_refused("trainer.optimizer.betas", "[0.9, 0.98]", "only [0.9, 0.999]");
    check_setting_refused("trainer.optimizer.parameter_groups.0", "[[\"bias\"], {}]", "whole");
    check_setting_refused("trainer.optimizer.parameter_groups.0.1.weight_decay", "0", "must equal");
    check_setting_refused("trainer.validation_metric", "\"-loss\"", "+coref_f1");
    check_setting_refused("trainer.callbacks", "[\"tensorboard\", \"mine\"]", ".1 is \"mine\"");
    check_setting_refused("trainer", "3", "expected a section");
    const char *two = "{\"trainer.grad_clipping\": 1, \"model.context_layer.type\": \"gru\"}";
    check_refused(SMALL, two, "trainer.grad_clipping is 1");
    check_refused(SMALL, two, "\"gru\"");
}

/* Puts values of every type at `key` and at each place within it. */
static void try_wrong_types(const char *key, json_t *value) {
    static const char *const wrong[] = {"null", "true",  "-1.5",      "\"x\"",
                                        "[]",   "[[1]]", "{\"a\": 1}"};
    for (size_t i = 0; key[0] && i < sizeof wrong / sizeof *wrong; i++) {
        sl_error error;
        json_t *settings;
        sl_path overrides = sl_path_format("{\"%s\": %s}", key, wrong[i]);
        if (read_config(SMALL, overrides.text, &settings, &error) == SL_OK)
            check_holds(settings, "{}");
        else if (!strstr(error.message, "cannot honour"))
            fail_with("%s: %s", overrides.text, error.message);
    }
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        try_wrong_types(
            sl_path_format("%s%s%s", key, key[0] ? "." : "", json_object_iter_key(at)).text,
            json_object_iter_value(at));
    for (size_t i = 0; i < json_array_size(value); i++)
        try_wrong_types(sl_path_format("%s.%zu", key, i).text, json_array_get(value, i));
}

TEST(any_value_gives_valid_settings_or_a_refusal) {
    sl_error error;
    json_t *config;
    assert_ok(sl_json_read(SMALL, &config, &error));
    try_wrong_types("", config);
    json_decref(config);
}

static sl_status read_archived(const char *overrides, json_t **settings, sl_error *error) {
    json_t *config, *changes = json_loads(overrides, 0, NULL);
    sl_path path = scratch_path("config.json");
    assert_int_equal(sl_json_read(SMALL, &config, error), SL_OK);
    assert_int_equal(sl_apply_overrides(config, changes, false, error), SL_OK);
    assert_int_equal(sl_json_write(path.text, config, error), SL_OK);
    json_decref(config);
    json_decref(changes);
    return sl_allennlp_model_settings(path.text, settings, error);
}

TEST(in_an_archive_only_the_model_matters) {
    sl_error error;
    json_t *settings;
    assert_ok(read_archived("{\"trainer.optimizer\": \"sgd\", \"iterator\": {\"type\": \"bucket\"},"
                            " \"dataset_reader.type\": \"preco\", \"model.regularizer\": [1],"
                            " \"dataset_reader.max_sentences\": 5}",
                            &settings, &error));
    assert_null(json_object_get(settings, "training"));
    check_holds(settings, "{'encoder.name': 'encoder', 'encoder.segment_length': 48,"
                          " 'model.hidden_size': 10, 'model.coarse_to_fine': false}");
    assert_fails_with(read_archived("{\"model.context_layer.type\": \"lstm\"}", &settings, &error),
                      "model.context_layer.type is \"lstm\"");
    assert_fails_with(sl_allennlp_model_settings(LARGE, &settings, &error), "not valid JSON");
}

TEST(our_own_configs_take_jsonnet_and_overrides) {
    sl_path base = scratch_file("base.json", "\xef\xbb\xbf{\"training\": {\"epochs\": 2, \"seed\":"
                                             " 9007199254740993}, \"training.patience\": 3}");
    check_gives(base.text, "{\"training\": {\"patience\": 4}, \"model.dropout\": 0.5}",
                "{'training': {'epochs': 2, 'patience': 4, 'seed': 9007199254740993},"
                " 'model.dropout': 0.5}");
    scratch_file("part.json", "{\"training\": {\"epochs\": 2}}");
    check_gives(scratch_file("own.jsonnet", "(import 'part.json') + {training+: {seed: 2*3}}").text,
                NULL, "{'training': {'epochs': 2, 'seed': 6}}");
}

TEST(a_file_that_is_no_config_is_refused) {
    static char brackets[2 << 20];
    check_refused(scratch_file("broken.json", "{\n\"a\": 1\n\"b\": 2}").text, NULL,
                  "broken.json:3:");
    check_refused(scratch_file("twice.json", "{\"a\": 1, \"a\": 2}").text, NULL, "uplicate field");
    check_refused(scratch_file("endless.jsonnet", "local f(x) = 1 + f(x); f(1)").text, NULL,
                  "stack");
    check_refused(FIXTURES "reference/distance/model.tar.gz", NULL, "expected a config");
    check_refused("missing.json", NULL, "cannot open");
    memset(brackets, '[', 100000);
    check_refused(scratch_file("deep.json", brackets).text, NULL, "nest over the limit");
    memset(brackets, ' ', sizeof brackets - 1);
    check_refused(scratch_file("long.json", brackets).text, NULL, "over the limit of 1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_published_config_is_translated),
        cmocka_unit_test(the_reference_config_is_translated),
        cmocka_unit_test(absent_keys_take_allennlps_defaults_and_not_ours),
        cmocka_unit_test(overrides_may_be_dotted_or_nested),
        cmocka_unit_test(what_cannot_be_honoured_is_refused_by_name),
        cmocka_unit_test(any_value_gives_valid_settings_or_a_refusal),
        cmocka_unit_test(in_an_archive_only_the_model_matters),
        cmocka_unit_test(our_own_configs_take_jsonnet_and_overrides),
        cmocka_unit_test(a_file_that_is_no_config_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
