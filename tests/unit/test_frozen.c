/* What is not trained is packed once, and gets no work for a gradient. */
#include "tests/support/device.h"

static int64_t multiply_adds(rig *r) {
    sl_pass pass = rig_pass(r, 0);
    r->engine.planner.counting.multiply_adds = 0;
    rig_run(r, &pass, &(sl_pass_output){0});
    return r->engine.planner.counting.multiply_adds;
}

/* What training the top layer adds to training the head alone, but for the head's own part. */
static int64_t heads_part(const char *setting, const char *other) {
    rig *head = rig_open((rig_options){
        "coarse_to_fine", SETTINGS(setting, other, "encoder.frozen_layers=2"), .untrained = true});
    rig *top = rig_open((rig_options){
        "coarse_to_fine", SETTINGS(setting, other, "encoder.frozen_layers=1"), .untrained = true});
    const sl_example *example = &top->data.entries[0].example;
    int64_t hidden = top->spec.architecture.hidden, inner = top->spec.architecture.intermediate;
    int64_t qkv = 3 * hidden * hidden, weights = qkv + hidden * hidden + 2 * hidden * inner;
    /* Each weight's gradient, and each input's but the layer's own. */
    int64_t layer = example->piece_count * (2 * weights - qkv);
    for (int64_t s = 0; s < example->segment_count; s++) {
        int64_t length = example->segment_starts[s + 1] - example->segment_starts[s];
        layer += 5 * length * length * hidden;
    }
    int64_t rest = multiply_adds(top) - multiply_adds(head) - layer;
    int64_t each = example->words * hidden;
    assert_int_equal(rest % each, 0);
    rig_close(head);
    rig_close(top);
    return rest / each;
}

TEST(no_product_makes_a_gradient_that_nothing_reads) {
    assert_int_equal(heads_part("model.projection=8", "model.mention_loss=0"), 8);
    assert_int_equal(heads_part("model.hidden_size=16", "model.mention_loss=0"), 0);
    assert_int_equal(heads_part("model.hidden_size=16", "model.mention_loss=1"), 3 * 16);
}

static int64_t packed_only(const char *setting) {
    rig *r = rig_open((rig_options){"coarse_to_fine", SETTINGS(setting), .untrained = true});
    const sl_model *model = r->engine.model;
    int64_t count = 0;
    for (const sl_named_parameter *n = model->named; n < model->named + model->named_count; n++) {
        assert_false(n->parameter.packed.data && n->parameter.gradient.data);
        count += n->parameter.packed.data && !n->parameter.value.data;
    }
    rig_close(r);
    return count;
}

TEST(a_frozen_matrix_has_one_copy_which_is_packed) {
    enum { MATRICES_A_LAYER = 6 };
    assert_int_equal(packed_only("encoder.frozen_layers=0"), 0);
    assert_int_equal(packed_only("encoder.frozen_layers=1"), MATRICES_A_LAYER);
    assert_int_equal(packed_only("encoder.lora_rank=2"), 2 * MATRICES_A_LAYER);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_product_makes_a_gradient_that_nothing_reads),
        cmocka_unit_test(a_frozen_matrix_has_one_copy_which_is_packed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
