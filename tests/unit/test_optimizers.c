/* The optimizers against PyTorch's and transformers' numbers, which
 * tests/checks/check_optimizers.py --write-fixture records for a few of a tiny model's tensors. The
 * other tensors get no gradient. */
#include <math.h>

#include "store/weights/weights.h"
#include "tests/support/device.h"

enum { STEPS = 5, TENSORS = 7, MOST_VALUES = 256 };

typedef struct {
    float values[STEPS * MOST_VALUES];
    int64_t count; /* 0 if the fixture has no such tensor */
} recorded;

static recorded look_up(sl_weights *fixture, const char *prefix, const char *name) {
    sl_error error;
    recorded found = {0};
    const sl_stored_tensor *tensor =
        sl_weights_find(fixture, sl_path_format("%s%s", prefix, name).text);
    if (!tensor)
        return found;
    assert_in_range(tensor->count, 1, STEPS * MOST_VALUES);
    assert_ok(sl_weights_read(fixture, tensor, 0, tensor->count, found.values, &error));
    found.count = tensor->count;
    return found;
}

static void give_step(rig *r, sl_weights *fixture, int step) {
    const sl_model *model = r->engine.model;
    for (int64_t i = 0; i < model->named_count; i++) {
        const sl_named_parameter *named = &model->named[i];
        recorded start = look_up(fixture, "start/", named->name);
        recorded gradients = look_up(fixture, "gradients/", named->name);
        if (start.count && step == 0)
            rig_upload_real(r, named, named->parameter.value, start.values);
        for (int64_t n = 0; n < gradients.count; n++)
            gradients.values[n] *= (float)r->engine.optimizer.loss_scale;
        if (start.count)
            rig_upload_real(r, named, named->parameter.gradient,
                            gradients.values + step * start.count);
    }
}

/* Within 1e-5 of the tensor's largest movement, beside float32's rounding at each step. */
static void assert_weights(rig *r, sl_weights *fixture, const char *kind) {
    const sl_model *model = r->engine.model;
    int compared = 0;
    for (int64_t i = 0; i < model->named_count; i++) {
        const sl_named_parameter *named = &model->named[i];
        recorded expected = look_up(fixture, sl_path_format("%s/", kind).text, named->name);
        recorded movement = look_up(fixture, "start/", named->name);
        if (!expected.count)
            continue;
        for (int64_t n = 0; n < expected.count; n++)
            movement.values[n] -= expected.values[n];
        double tolerance = 1e-5 * largest_magnitude(movement.values, movement.count) +
                           STEPS * 0x1p-23 * largest_magnitude(expected.values, expected.count);
        float *found = rig_download_real(r, named, named->parameter.value);
        assert_all_near(named->name, found, expected.values, expected.count, tolerance);
        free(found);
        compared++;
    }
    assert_int_equal(compared, TENSORS);
}

static void check(const char *kind, const char *also) {
    sl_error error;
    sl_weights *fixture;
    assert_ok(sl_weights_open(&fixture, FIXTURES "optimizers.safetensors", &error));
    recorded rates = look_up(fixture, "", "rates"), norms = look_up(fixture, "", "norms");
    sl_path optimizer = sl_path_format("training.optimizer=%s", kind);
    sl_path decay =
        sl_path_format("training.weight_decay=%g", look_up(fixture, "", "weight_decay").values[0]);
    sl_path limit =
        sl_path_format("training.grad_norm=%g", look_up(fixture, "", "grad_norm").values[0]);
    const char *settings[] = {optimizer.text, decay.text, limit.text, also, NULL};
    rig *r = rig_open((rig_options){.reference = "distance", .settings = settings});
    for (int step = 0; step < STEPS; step++) {
        give_step(r, fixture, step);
        double norm = rig_update(r, (sl_rates){rates.values[2 * step], rates.values[2 * step + 1]});
        assert_near("the gradient's norm", norm, norms.values[step], 1e-6 * norms.values[step]);
    }
    assert_weights(r, fixture, kind);
    rig_close(r);
    sl_weights_close(fixture);
}

TEST(adamw_matches_pytorch) {
    check("adamw", NULL);
}

TEST(adamw_on_the_host_matches_pytorch) {
    check("adamw", "memory.optimizer_on_host=true");
}

TEST(adafactor_matches_transformers) {
    check("adafactor", NULL);
}

TEST(sgd_matches_pytorch) {
    check("sgd", NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adamw_matches_pytorch),
        cmocka_unit_test(adamw_on_the_host_matches_pytorch),
        cmocka_unit_test(adafactor_matches_transformers),
        cmocka_unit_test(sgd_matches_pytorch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
