/* The gaps in the head's widths: files lack them, and training neither fills nor counts them. */
#include "base/array.h"
#include "model_io/tensor_io.h"
#include "tests/support/device.h"

/* No width is a multiple of 8, so the pair scorer's input has every gap. */
static rig *open_odd(const char *optimizer) {
    sl_path setting = sl_path_format("training.optimizer=%s", optimizer);
    return rig_open((rig_options){
        .reference = "coarse_to_fine",
        .settings = SETTINGS(setting.text, "model.projection=11", "model.feature_size=3",
                             "model.speakers=true", "model.hidden_size=13", "model.dropout=0.2",
                             "model.mention_loss=1", "training.weight_decay=0.1"),
        .untrained = true,
        .data = FIXTURES "two_speakers.jsonl"});
}

static const sl_named_parameter *find(const rig *r, const char *name) {
    const sl_model *model = r->engine.model;
    for (int64_t i = 0; i < model->named_count; i++)
        if (strcmp(model->named[i].name, name) == 0)
            return &model->named[i];
    fail_with("no parameter %s", name);
}

static void add_gradients(rig *r) {
    sl_pass pass = rig_pass(r, 1);
    rig_run(r, &pass, &(sl_pass_output){0});
}

TEST(a_file_has_the_real_elements_in_order) {
    sl_error error;
    rig *r = open_odd("sgd");
    const sl_named_parameter *named = find(r, "head.coarse.weight");
    enum { SPAN = 3 * 11 + 3, PADDED = 3 * 16 + 8 };
    float stored[SPAN * SPAN];
    assert_int_equal(find(r, "head.pair.hidden.0.weight")->padding.columns.gap_count, SL_MOST_GAPS);
    assert_int_equal(named->parameter.value.rows, PADDED);
    sl_path path = scratch_file("coarse.safetensors", "");
    sl_tensor_slot slot = sl_parameter_slot("", "coarse", named, named->parameter.value);
    assert_ok(sl_tensor_io_save(&r->engine.backend, &slot, 1, SL_WRITE_FLOAT32, path.text, &error));
    sl_weights *file;
    assert_ok(sl_weights_open(&file, path.text, &error));
    const sl_stored_tensor *tensor = sl_weights_find(file, "coarse");
    assert_memory_equal(tensor->shape, ((int64_t[]){SPAN, SPAN}), 2 * sizeof(int64_t));
    assert_ok(sl_weights_read(file, tensor, 0, SPAN * SPAN, stored, &error));

    slot.tensor = named->parameter.gradient;
    sl_tensor_io_begin(&r->engine.backend);
    sl_status status = sl_tensor_io_load(&r->engine.backend, &slot, file, &error);
    assert_ok(sl_tensor_io_finish(&r->engine.backend, status, &error));
    float *saved = rig_download_real(r, named, named->parameter.value);
    float *loaded = rig_download_real(r, named, slot.tensor), *all = rig_download(r, slot.tensor);
    assert_memory_equal(saved, stored, sizeof stored);
    assert_memory_equal(loaded, stored, sizeof stored);
    assert_true(all[16 * PADDED + 40] == stored[11 * SPAN + 25]); /* the end by the attended */
    free(saved);
    free(loaded);
    free(all);
    sl_weights_close(file);
    rig_close(r);
}

TEST(the_gaps_stay_zero_with_every_optimizer) {
    static const char *const optimizers[] = {"adamw", "adafactor", "sgd"};
    for (int i = 0; i < SL_COUNT(optimizers); i++) {
        rig *r = open_odd(optimizers[i]);
        for (int step = 0; step < 3; step++) {
            add_gradients(r);
            assert_true(rig_update(r, (sl_rates){0.01, 0.01}) > 0);
        }
        add_gradients(r);
        for (int64_t n = 0; n < r->engine.model->named_count; n++) {
            const sl_named_parameter *named = &r->engine.model->named[n];
            free(rig_download_real(r, named, named->parameter.value));
            free(rig_download_real(r, named, named->parameter.gradient));
        }
        rig_close(r);
    }
}

static sl_tensor on_host(float *values, int64_t rows, int64_t columns) {
    return (sl_tensor){values, rows, columns, columns, SL_F32};
}

TEST(adafactor_moves_a_matrix_with_gaps_as_it_moves_one_without) {
    enum { SPAN = 3 * 11 + 3 };
    sl_error error;
    rig *r = open_odd("adafactor");
    const sl_named_parameter *named = find(r, "head.coarse.weight");
    add_gradients(r);
    float *expected = rig_download_real(r, named, named->parameter.value);
    float *gradient = rig_download_real(r, named, named->parameter.gradient);
    float rows[SPAN] = {0}, columns[SPAN] = {0}, scratch[2 * SPAN];
    sl_update update = {.weights = on_host(expected, SPAN, SPAN),
                        .gradients = on_host(gradient, SPAN, SPAN),
                        .learning_rate = 0.5,
                        .weight_decay = 0.1,
                        .scale = on_host((float[]){1}, 1, 1),
                        .step = 1};
    sl_backend cpu;
    assert_ok(sl_cpu_open(&cpu, 1, NULL, &error));
    cpu.ops->adafactor(&cpu, &update, on_host(rows, 1, SPAN), on_host(columns, 1, SPAN),
                       on_host(scratch, 1, 2 * SPAN));
    sl_backend_close(&cpu);
    rig_update(r, (sl_rates){0.5, 0.5});
    float *found = rig_download_real(r, named, named->parameter.value);
    assert_all_near(named->name, found, expected, SPAN * SPAN, 1e-5);
    free(found);
    free(expected);
    free(gradient);
    rig_close(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_has_the_real_elements_in_order),
        cmocka_unit_test(the_gaps_stay_zero_with_every_optimizer),
        cmocka_unit_test(adafactor_moves_a_matrix_with_gaps_as_it_moves_one_without),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
