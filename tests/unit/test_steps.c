/* A step's shortcuts against the plain way: gradients that are written without being cleared, and a
 * norm that the update itself sums. */
#include "model/gradients.h"

#include <math.h>

#include "base/array.h"
#include "base/random.h"
#include "tests/support/device.h"

static void on_device(rig *r, void (*work)(sl_gradients *), sl_gradients *gradients) {
    sl_error error;
    sl_backend_begin(&r->engine.backend);
    work(gradients);
    assert_ok(sl_backend_finish(&r->engine.backend, &error));
}

static void fill(rig *r, sl_tensor tensor, float value) {
    float *values = sl_allocate(tensor.rows * tensor.columns, sizeof *values);
    if (!values)
        fail_with("out of memory");
    for (int64_t i = 0; i < tensor.rows * tensor.columns; i++)
        values[i] = value;
    rig_upload(r, tensor, values);
    free(values);
}

/* As a step that overflowed leaves them. */
static void spoil_gradients(rig *r) {
    const sl_model *model = r->engine.model;
    for (int64_t i = 0; i < model->named_count; i++)
        if (model->named[i].parameter.gradient.data)
            fill(r, model->named[i].parameter.gradient, NAN);
}

static void run_documents(rig *r, int64_t count, sl_gradients *gradients) {
    for (int64_t i = 0; i < count; i++) {
        sl_pass pass = rig_pass(r, i);
        pass.gradients = gradients;
        rig_run(r, &pass, &(sl_pass_output){0});
    }
}

static void check_against_clearing(rig_options options) {
    sl_error error;
    sl_gradients gradients;
    rig *r = rig_open(options);
    sl_tensor all = r->engine.model->all.gradient;
    assert_ok(sl_gradients_create(&gradients, r->engine.model, &error));
    for (int64_t count = sl_min(r->data.count, 2); count >= 0; count--) {
        rig_zero_gradients(r);
        run_documents(r, count, NULL);
        float *expected = rig_download(r, all);
        spoil_gradients(r);
        on_device(r, sl_gradients_start, &gradients);
        run_documents(r, count, &gradients);
        on_device(r, sl_gradients_finish, &gradients);
        float *found = rig_download(r, all);
        assert_all_near("the gradient", found, expected, all.columns, 0);
        free(expected);
        free(found);
    }
    sl_gradients_free(&gradients);
    rig_close(r);
}

TEST(a_step_of_any_documents_or_none_leaves_nothing_of_the_last) {
    const char *const *settings[] = {
        NULL, SETTINGS("model.mention_loss=1", "model.projection=12", "model.speakers=true"),
        SETTINGS("encoder.frozen_layers=1", "memory.segments_per_batch=1", "memory.span_tile=40",
                 "memory.pair_tile=40", "memory.recompute=segments"),
        SETTINGS("encoder.frozen_layers=2"), SETTINGS("encoder.lora_rank=3")};
    for (int i = 0; i < SL_COUNT(settings); i++)
        for (int deberta = 0; deberta < 2; deberta++)
            check_against_clearing((rig_options){.reference = "coarse_to_fine",
                                                 .settings = settings[i],
                                                 .untrained = true,
                                                 .deberta = deberta});
}

/* With one span there are no pairs, and their scorer gets no gradient. */
TEST(weights_that_a_document_does_not_reach_get_zeros) {
    sl_path data = scratch_file("word.jsonl", "{\"sentences\": [[\"a\"]], \"clusters\": []}\n");
    check_against_clearing((rig_options){.reference = "coarse_to_fine",
                                         .settings = SETTINGS("model.mention_loss=1"),
                                         .data = data.text});
}

TEST(only_a_views_first_product_overwrites_it) {
    sl_error error;
    sl_gradients g;
    rig *r = rig_open((rig_options){.reference = "coarse_to_fine"});
    const sl_model *model = r->engine.model;
    sl_tensor pair = model->pair_scorer.hidden[0].weight.gradient;
    sl_tensor coarse = model->coarse.weight.gradient;
    assert_ok(sl_gradients_create(&g, model, &error));
    spoil_gradients(r);
    sl_backend_begin(model->backend);
    sl_gradients_start(&g);
    assert_int_equal(sl_gradients_claim(&g, sl_columns(pair, 8, 2)), 0);
    assert_int_equal(sl_gradients_claim(&g, sl_columns(pair, 2, 2)), 0);
    assert_int_equal(sl_gradients_claim(&g, sl_columns(pair, 4, 1)), 0);
    assert_int_equal(sl_gradients_claim(&g, sl_columns(pair, 3, 2)), SL_ACCUMULATE);
    assert_int_equal(sl_gradients_claim(&g, sl_columns(pair, 9, 2)), SL_ACCUMULATE);
    assert_int_equal(sl_gradients_claim(&g, sl_columns(pair, 0, 1)), SL_ACCUMULATE);
    assert_int_equal(sl_gradients_claim(&g, sl_rows(coarse, 1, 2)), SL_ACCUMULATE);
    assert_ok(sl_backend_finish(model->backend, &error));
    float *pairs = rig_download(r, pair), *coarses = rig_download(r, coarse);
    for (int64_t i = 0; i < pair.rows * pair.columns; i++) {
        int64_t column = i % pair.columns;
        bool left_to_a_product = (column >= 2 && column < 5) || column == 8 || column == 9;
        assert_true(left_to_a_product ? isnan(pairs[i]) : pairs[i] == 0);
    }
    for (int64_t i = 0; i < coarse.rows * coarse.columns; i++)
        assert_true(coarses[i] == 0);
    free(pairs);
    free(coarses);
    sl_gradients_free(&g);
    rig_close(r);
}

typedef struct {
    const sl_model *model;
    float *heard; /* each part of the gradient, as it was when it was called final */
    int64_t first, calls;
} witness;

static void keep_what_is_final(void *context, int64_t first) {
    witness *w = context;
    assert_in_range(first, 0, w->first);
    w->model->backend->ops->download(w->model->backend, w->heard + first,
                                     sl_columns(w->model->all.gradient, first, w->first - first));
    w->first = first;
    w->calls++;
}

static void check_listener(rig_options options, int64_t trained_layers, int64_t kept_segments) {
    sl_error error;
    sl_gradients gradients;
    rig *r = rig_open(options);
    sl_tensor all = r->engine.model->all.gradient;
    witness w = {r->engine.model, rig_download(r, all), .first = all.columns};
    sl_pass pass = rig_pass(r, 0);
    assert_true(pass.example->segment_count > 2);
    pass.tiling.segments_per_batch = 1;
    pass.tiling.kept_segments = kept_segments;
    pass.gradients = &gradients;
    assert_ok(sl_gradients_create(&gradients, r->engine.model, &error));
    spoil_gradients(r);
    on_device(r, sl_gradients_start, &gradients);
    gradients.listener = (sl_gradient_listener){keep_what_is_final, &w};
    rig_run(r, &pass, &(sl_pass_output){0});
    assert_int_equal(w.calls, 1 + trained_layers);
    on_device(r, sl_gradients_finish, &gradients);
    float *found = rig_download(r, all);
    assert_all_near("what was called final", w.heard, found, all.columns, 0);
    assert_int_equal(w.first, 0);
    free(found);
    free(w.heard);
    sl_gradients_free(&gradients);
    rig_close(r);
}

TEST(a_listener_hears_of_each_layer_once_nothing_more_is_added_to_it) {
    const char *settings[] = {"encoder.frozen_layers=0", "encoder.frozen_layers=1",
                              "encoder.lora_rank=2"};
    const int64_t kept_segments[] = {0, 1, 1000};
    for (int i = 0; i < 2 * SL_COUNT(settings) * SL_COUNT(kept_segments); i++)
        check_listener(
            (rig_options){.reference = "coarse_to_fine",
                          .settings = SETTINGS(settings[i % 3], "encoder.segment_length=12"),
                          .untrained = true,
                          .deberta = i / 9},
            i % 3 == 1 ? 1 : 2, kept_segments[i / 3 % 3]);
}

/* Floats that go to or from memory for the sake of a gradient, its norm and its update. */
static struct {
    const sl_model *model;
    int64_t floats, clearings;
} traffic;

static void count_if_gradient(sl_tensor tensor, int64_t passes) {
    sl_tensor all = traffic.model->all.gradient;
    if ((uintptr_t)tensor.data - (uintptr_t)all.data < 4 * (uintptr_t)all.columns)
        traffic.floats += passes * tensor.rows * tensor.columns;
}

static void count_zero(sl_backend *backend, sl_tensor out) {
    (void)backend;
    traffic.clearings++;
    count_if_gradient(out, 1);
}

static void count_squares(sl_backend *backend, sl_tensor out, sl_tensor x) {
    (void)backend, (void)out;
    count_if_gradient(x, 1);
}

TEST(of_a_deep_encoder_little_is_cleared_or_read_for_the_norm) {
    sl_error error;
    rig *r = rig_open((rig_options){.reference = "distance"});
    r->spec.config.training.grad_norm = NAN;
    sl_architecture large = r->spec.architecture;
    large.layers = 24, large.hidden = 1024, large.intermediate = 4096, large.heads = 16;
    sl_operations counting = sl_counting_operations;
    counting.zero = count_zero;
    counting.sum_squares = count_squares;
    sl_backend backend = sl_counting_backend(r->engine.backend.traits);
    sl_model *model;
    sl_optimizer optimizer;
    sl_gradients gradients;
    assert_ok(sl_model_create(&model, &backend, &r->spec.config, &large, true, &error));
    assert_ok(sl_optimizer_create(&optimizer, model, false, &error));
    assert_ok(sl_gradients_create(&gradients, model, &error));
    backend.ops = &counting;
    traffic.model = model;
    sl_gradients_start(&gradients);
    sl_optimizer_step(&optimizer, (sl_rates){0});
    assert_in_range(traffic.floats, 1, model->all.gradient.columns / 100);
    assert_in_range(traffic.clearings, 1, large.layers);
    sl_gradients_free(&gradients);
    sl_optimizer_free(&optimizer);
    sl_model_free(model);
    rig_close(r);
}

/* With an encoder that is wide enough to be sampled. */
static rig *open_wide(const char *setting) {
    const char *encoder = "encoder.name=" FIXTURES "../../samples/tiny-encoder";
    return rig_open((rig_options){.reference = "distance",
                                  .settings = SETTINGS(encoder, "encoder.load_weights=false",
                                                       "training.grad_norm=off", setting),
                                  .untrained = true});
}

TEST(the_update_sums_the_norm_that_a_pass_of_its_own_would) {
    const char *settings[] = {"training.optimizer=adamw", "training.optimizer=sgd",
                              "memory.optimizer_on_host=true", "encoder.frozen_layers=1"};
    for (int i = 0; i < SL_COUNT(settings); i++) {
        rig *r = open_wide(settings[i]);
        sl_tensor all = r->engine.model->all.gradient;
        assert_int_equal(r->engine.optimizer.sample_period, 95);
        run_documents(r, 1, NULL);
        float *gradient = rig_download(r, all);
        double squares = 0;
        for (int64_t n = 0; n < all.columns; n++)
            squares += (double)gradient[n] * gradient[n];
        double norm = sqrt(squares) / r->engine.optimizer.loss_scale;
        assert_near("the norm", rig_update(r, (sl_rates){1e-3, 1e-3}), norm, 1e-6 * norm);
        free(gradient);
        rig_close(r);
    }
}

static void assert_skipped(rig *r, sl_tensor spoiled, float value) {
    fill(r, spoiled, value);
    assert_false(isfinite(rig_update(r, (sl_rates){1, 1})));
    assert_int_equal(r->engine.optimizer.updates, 0);
}

TEST(the_sample_finds_a_row_or_column_that_is_not_finite) {
    rig *r = open_wide("training.weight_decay=0.5");
    const sl_model *model = r->engine.model;
    float *before = rig_download(r, model->all.value);
    sl_random random = {1};
    for (int64_t i = 0; i < model->named_count; i++) {
        const sl_named_parameter *named = &model->named[i];
        sl_tensor gradient = named->parameter.gradient;
        if (named->rank == 2)
            assert_skipped(r, sl_rows(gradient, sl_random_below(&random, gradient.rows), 1), NAN);
        if (named->adapter[0])
            assert_skipped(r, sl_column(gradient, sl_random_below(&random, gradient.columns)),
                           -INFINITY);
    }
    float *after = rig_download(r, model->all.value);
    assert_memory_equal(before, after, 4 * (size_t)model->all.value.columns);
    free(before);
    free(after);
    rig_close(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_of_any_documents_or_none_leaves_nothing_of_the_last),
        cmocka_unit_test(weights_that_a_document_does_not_reach_get_zeros),
        cmocka_unit_test(only_a_views_first_product_overwrites_it),
        cmocka_unit_test(a_listener_hears_of_each_layer_once_nothing_more_is_added_to_it),
        cmocka_unit_test(of_a_deep_encoder_little_is_cleared_or_read_for_the_norm),
        cmocka_unit_test(the_update_sums_the_norm_that_a_pass_of_its_own_would),
        cmocka_unit_test(the_sample_finds_a_row_or_column_that_is_not_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
