/* DeBERTa's config and buckets. Its gradients and plans are tested beside BERT's. */
#include "base/array.h"
#include "model/architecture.h"
#include "model/encoders/deberta.h"
#include "tests/support/testing.h"

/* The fixture's config with some keys replaced. */
static sl_status parse_with(sl_architecture *shape, const char *changes, sl_error *error) {
    json_t *config = json_load_file(FIXTURES "deberta/config.json", 0, NULL);
    assert_int_equal(json_object_update_new(config, json_loads(changes, 0, NULL)), 0);
    sl_status status = sl_architecture_parse(shape, config, error);
    json_decref(config);
    return status;
}

static sl_architecture parsed_with(const char *changes) {
    sl_error error;
    sl_architecture shape;
    assert_ok(parse_with(&shape, changes, &error));
    return shape;
}

/* The numbers are make_log_bucket_position's. check_deberta.py compares every distance. */
TEST(buckets_are_transformers) {
    static const int sizes[][2] = {{0, 0},     {1, 1},     {127, 127}, {128, 128}, {129, 129},
                                   {130, 130}, {131, 131}, {132, 131}, {133, 132}, {200, 169},
                                   {256, 192}, {400, 233}, {505, 254}, {506, 255}, {511, 255}};
    sl_architecture v3 =
        parsed_with("{\"position_buckets\": 256, \"max_position_embeddings\": 512}");
    for (int i = 0; i < SL_COUNT(sizes); i++) {
        assert_int_equal(sl_deberta_bucket(&v3, sizes[i][0]), 256 + sizes[i][1]);
        assert_int_equal(sl_deberta_bucket(&v3, -sizes[i][0]), 256 - sizes[i][1]);
    }
    assert_int_equal(sl_deberta_bucket(&v3, 5000), 511);
    assert_int_equal(sl_deberta_bucket(&v3, -5000), 0);
}

TEST(without_buckets_each_distance_has_a_row_up_to_the_limit) {
    sl_architecture plain =
        parsed_with("{\"position_buckets\": -1, \"max_relative_positions\": 20}");
    for (int distance = -30; distance <= 30; distance++)
        assert_int_equal(sl_deberta_bucket(&plain, distance), sl_min(sl_max(distance + 20, 0), 39));
}

TEST(the_terms_may_be_a_string_or_a_list) {
    parsed_with("{\"pos_att_type\": [\"c2p\", \"p2c\"]}");
    parsed_with("{\"pos_att_type\": \"C2P | p2c\", \"conv_kernel_size\": 0, "
                "\"embedding_size\": 24, \"attention_head_size\": 8}");
}

TEST(what_is_not_computed_is_refused_by_name) {
    static const char *const changes[][2] = {
        {"conv_kernel_size", "3"},         {"relative_attention", "false"},
        {"position_biased_input", "true"}, {"share_att_key", "false"},
        {"pos_att_type", "\"c2p\""},       {"pos_att_type", "[\"p2c\", 3]"},
        {"pos_att_type", "\"p2c|c2pp\""},  {"pos_att_type", "null"},
        {"norm_rel_ebd", "\"none\""},      {"type_vocab_size", "2"},
        {"embedding_size", "12"},          {"attention_head_size", "16"},
        {"hidden_act", "\"relu\""},        {"model_type", "\"deberta\""}};
    sl_error error;
    sl_architecture shape;
    for (int i = 0; i < SL_COUNT(changes); i++) {
        sl_path change = sl_path_format("{\"%s\": %s}", changes[i][0], changes[i][1]);
        assert_fails_with(parse_with(&shape, change.text, &error), changes[i][0]);
        assert_non_null(strstr(error.message, "; choose "));
    }
    assert_fails_with(parse_with(&shape, "{\"position_buckets\": 3}", &error), "from 4 to 125");
    assert_fails_with(parse_with(&shape, "{\"position_buckets\": 126}", &error), "from 4 to 125");
}

TEST(a_saved_shape_reads_back_and_other_buckets_are_another_encoder) {
    sl_error error;
    sl_architecture shape = parsed_with("{}"), again;
    json_t *saved = sl_architecture_json(&shape);
    assert_ok(sl_architecture_parse(&again, saved, &error));
    json_decref(saved);
    assert_memory_equal(&again, &shape, sizeof shape);
    sl_architecture farther = parsed_with("{\"max_relative_positions\": 100}");
    assert_fails_with(sl_architecture_compare(&shape, &farther, &error),
                      "max_relative_positions 100, not 64");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buckets_are_transformers),
        cmocka_unit_test(without_buckets_each_distance_has_a_row_up_to_the_limit),
        cmocka_unit_test(the_terms_may_be_a_string_or_a_list),
        cmocka_unit_test(what_is_not_computed_is_refused_by_name),
        cmocka_unit_test(a_saved_shape_reads_back_and_other_buckets_are_another_encoder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
