#include <math.h>

#include "base/array.h"
#include "config/options.h"
#include "model/architecture.h"
#include "model_io/config_file.h"
#include "runtime/devices.h"
#include "tests/support/testing.h"

TEST(every_default_is_valid_and_survives_saving) {
    sl_error error;
    sl_config config, again = {0};
    sl_config_defaults(&config);
    for (const sl_option *option = sl_options; option->name; option++)
        assert_ok(sl_config_assign(
            &config, sl_path_format("%s=%s", option->name, option->default_value).text, &error));
    json_t *saved = sl_config_json(&config, SL_ROLE_ANY, SL_FORMAT_VERSION);
    assert_ok(sl_config_apply(&again, saved, &error));
    assert_ok(sl_config_compare(&config, &again, SL_ROLE_ANY, &error));
    json_decref(saved);
}

static json_t *saved_by_1_0_0(void) {
    json_t *state = json_load_file(FIXTURES "releases/1.0.0/whole/last/state.json", 0, NULL);
    json_t *settings = json_incref(json_object_get(state, "config"));
    json_decref(state);
    return settings;
}

TEST(version_1_has_just_the_keys_that_its_release_knew) {
    sl_error error;
    sl_config config;
    json_t *saved = saved_by_1_0_0();
    assert_ok(sl_config_restore(&config, saved, SL_ROLE_ANY, &error));
    assert_int_equal(sl_config_format_version(&config, SL_ROLE_ANY), 1);
    json_t *again = sl_config_json(&config, SL_ROLE_ANY, 1);
    assert_true(json_equal(again, saved));
    json_decref(again);
    json_decref(saved);
}

TEST(a_key_that_a_saved_file_lacks_has_its_frozen_value) {
    sl_error error;
    sl_config restored, frozen = {0};
    for (const sl_option *option = sl_options; option->name; option++) {
        assert_in_range(option->since, 1, SL_FORMAT_VERSION);
        assert_ok(sl_config_assign(
            &frozen, sl_path_format("%s=%s", option->name, option->frozen_value).text, &error));
    }
    assert_ok(sl_config_restore(&restored, NULL, SL_ROLE_ANY, &error));
    assert_ok(sl_config_compare(&frozen, &restored, SL_ROLE_ANY, &error));
    assert_int_equal(restored.encoder.layers, 0);
    assert_int_equal(sl_config_format_version(&restored, SL_ROLE_ANY), 1);
    assert_ok(sl_config_assign(&restored, "encoder.layers=6", &error));
    assert_int_equal(sl_config_format_version(&restored, SL_ROLE_SAVED), 2);
    assert_int_equal(sl_config_format_version(&restored, SL_ROLE_MEMORY), 1);
}

TEST(values_are_read_as_people_type_them) {
    static const char *const assignments[] = {
        "model.spans_per_word=.25", "training.max_steps=1e3",       "training.grad_norm=null",
        "model.projection=0",       "memory.recompute=layers",      "encoder.name=007",
        "encoder.lowercase=false",  "memory.span_tile=999999999999"};
    sl_error error;
    sl_config config;
    sl_config_defaults(&config);
    for (int i = 0; i < SL_COUNT(assignments); i++)
        assert_ok(sl_config_assign(&config, assignments[i], &error));
    assert_true(config.model.spans_per_word == 0.25);
    assert_int_equal(config.training.max_steps, 1000);
    assert_true(isnan(config.training.grad_norm));
    assert_int_equal(config.memory.recompute, SL_RECOMPUTE_LAYERS);
    assert_string_equal(config.encoder.name.text, "007");
    assert_int_equal(config.encoder.lowercase, SL_NO);
    assert_int_equal(config.memory.span_tile, 999999999999);
}

TEST(bad_keys_and_values_are_explained) {
    static const char *const cases[][2] = {
        {"model.span_per_word=1", "did you mean model.spans_per_word?"},
        {"epochs=3", "did you mean training.epochs?"},
        {"model.dropout=1.5", "a number from 0 to 0.99"},
        {"model.dropout=nan", "model.dropout cannot be"},
        {"training.epochs=2.5", "a whole number"},
        {"memory.span_tile=0", "from 1, auto"},
        {"memory.recompute=all", "auto, none, segments, layers"},
        {"model.singletons=1", "true, false"},
        {"model.singletons", "KEY=VALUE"}};
    sl_error error;
    sl_config config;
    sl_config_defaults(&config);
    for (int i = 0; i < SL_COUNT(cases); i++)
        assert_fails_with(sl_config_assign(&config, cases[i][0], &error), cases[i][1]);
    sl_path path = scratch_file("config.json", "{\"training\": {\"epoch\": 2}}");
    assert_fails_with(sl_config_load(&config, path.text, NULL, (sl_assignments){0}, NULL, &error),
                      "config.json: unknown key training.epoch");
    path = scratch_file("config.json", "{\"model\": {\"singletons\": true}}");
    assert_fails_with(sl_config_load(&config, path.text, NULL, (sl_assignments){0}, NULL, &error),
                      "model.mention_loss");
}

TEST(the_large_config_is_allennlps) {
    sl_error error;
    sl_config config, defaults;
    sl_config_defaults(&defaults);
    assert_ok(sl_config_load(&config, "configs/spanbert-large.json", NULL, (sl_assignments){0},
                             NULL, &error));
    assert_int_equal(config.model.hidden_size, 1500);
    assert_int_equal(config.training.max_sentences, 0);
    defaults.encoder.name = config.encoder.name;
    assert_ok(sl_config_compare(&defaults, &config, SL_ROLE_ANY, &error));
    assert_ok(sl_config_load(&config, "configs/spanbert-base.json", NULL, (sl_assignments){0}, NULL,
                             &error));
    assert_ok(
        sl_config_load(&config, "configs/small.json", NULL, (sl_assignments){0}, NULL, &error));
}

TEST(sizes_take_binary_and_decimal_units) {
    static const struct {
        const char *text;
        int64_t bytes;
    } sizes[] = {{"14GiB", 15032385536}, {"3.5 gib", 3758096384}, {"16GB", 16000000000},
                 {"800M", 838860800},    {"2Gi", 2147483648},     {"123456789", 123456789}};
    static const char *const refused[] = {"14", "", "GiB", "-1GiB", "1GiBs", "nanGiB", "1e30B"};
    sl_error error;
    int64_t bytes = 0;
    for (int i = 0; i < SL_COUNT(sizes); i++) {
        assert_ok(sl_parse_bytes(sizes[i].text, &bytes, &error));
        assert_int_equal(bytes, sizes[i].bytes);
    }
    for (int i = 0; i < SL_COUNT(refused); i++)
        assert_fails_with(sl_parse_bytes(refused[i], &bytes, &error), "such as 14GiB");
}

TEST(other_architectures_are_refused_by_name) {
    sl_error error;
    sl_architecture architecture;
    json_t *object = json_pack("{ss}", "model_type", "gpt2");
    assert_fails_with(sl_architecture_parse(&architecture, object, &error),
                      "model_type is \"gpt2\"");
    json_object_clear(object);
    assert_fails_with(sl_architecture_parse(&architecture, object, &error),
                      "hidden_size is missing");
    json_decref(object);
}

TEST(a_family_is_saved_as_itself_and_states_its_format_version) {
    static const struct {
        const char *type;
        int version, first_position;
    } cases[] = {{"bert", 1, 0},
                 {"roberta", 1, 2},
                 {"xlm-roberta", 2, 2},
                 {"electra", 1, 0},
                 {"distilbert", 1, 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        sl_error error;
        sl_architecture read, again;
        json_t *object = json_pack("{sssisisisisi}", "model_type", cases[i].type, "hidden_size", 8,
                                   "num_hidden_layers", 2, "num_attention_heads", 2,
                                   "intermediate_size", 16, "vocab_size", 50);
        assert_ok(sl_architecture_parse(&read, object, &error));
        json_t *saved = sl_architecture_json(&read);
        assert_ok(sl_architecture_parse(&again, saved, &error));
        assert_memory_equal(&again, &read, sizeof read);
        assert_int_equal(sl_architecture_format_version(&read), cases[i].version);
        assert_int_equal(read.first_position, cases[i].first_position);
        json_decref(object);
        json_decref(saved);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_default_is_valid_and_survives_saving),
        cmocka_unit_test(version_1_has_just_the_keys_that_its_release_knew),
        cmocka_unit_test(a_key_that_a_saved_file_lacks_has_its_frozen_value),
        cmocka_unit_test(values_are_read_as_people_type_them),
        cmocka_unit_test(bad_keys_and_values_are_explained),
        cmocka_unit_test(the_large_config_is_allennlps),
        cmocka_unit_test(sizes_take_binary_and_decimal_units),
        cmocka_unit_test(other_architectures_are_refused_by_name),
        cmocka_unit_test(a_family_is_saved_as_itself_and_states_its_format_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
