/* The plan is the truth, and no memory setting changes the result. */
#include <math.h>

#include "base/array.h"
#include "base/random.h"
#include "model/architecture.h"
#include "plan/advice.h"
#include "plan/report.h"
#include "tests/support/device.h"

static int64_t between(sl_random *random, int64_t least, int64_t most) {
    return least + sl_random_below(random, most - least + 1);
}

static sl_tiling random_tiling(sl_random *random) {
    sl_tiling tiling = {.segments_per_batch = between(random, 1, 4)};
    tiling.span_tile = between(random, 10, 300);
    tiling.pair_tile = between(random, 10, 300);
    tiling.recompute = (sl_recompute)between(random, SL_RECOMPUTE_NONE, SL_RECOMPUTE_LAYERS);
    tiling.kept_segments =
        tiling.recompute == SL_RECOMPUTE_NONE ? INT32_MAX : between(random, 0, 4);
    tiling.keeps_pairs = between(random, 0, 1);
    return tiling;
}

static sl_path random_encoder(sl_random *random, bool deberta, int *layers) {
    static const char relative[] =
        ", \"model_type\": \"deberta-v2\", \"position_buckets\": 32, "
        "\"relative_attention\": true, \"position_biased_input\": false, "
        "\"share_att_key\": true, \"pos_att_type\": \"p2c|c2p\", "
        "\"norm_rel_ebd\": \"layer_norm\"";
    sl_error error;
    sl_text vocabulary = {0};
    sl_path folder = scratch_path("encoder");
    assert_ok(sl_make_folders(folder.text, &error));
    assert_ok(
        sl_read_file(reference_path("distance", "encoder/vocab.txt").text, &vocabulary, &error));
    scratch_file("encoder/vocab.txt", vocabulary.data);
    sl_text_free(&vocabulary);
    int heads = (int)between(random, 1, 3), width = (int)between(random, 3, 9);
    *layers = (int)between(random, 1, 3);
    scratch_file("encoder/config.json",
                 sl_path_format("{\"hidden_size\": %d, \"num_attention_heads\": %d, "
                                "\"num_hidden_layers\": %d, \"intermediate_size\": %d, "
                                "\"vocab_size\": 180%s}",
                                heads * width, heads, *layers, (int)between(random, 1, 40),
                                deberta ? relative : "")
                     .text);
    return folder;
}

static rig *random_rig(sl_random *random, bool deberta) {
    static const struct {
        const char *key;
        int least, most;
    } numbers[] = {{"encoder.segment_length", 8, 90}, {"model.max_span_width", 1, 9},
                   {"model.max_antecedents", 1, 30},  {"model.inference_order", 1, 3},
                   {"model.feature_size", 1, 9},      {"model.hidden_size", 1, 20},
                   {"model.hidden_layers", 1, 3},     {"model.projection", 0, 3},
                   {"model.mention_loss", 0, 1},      {"encoder.lora_rank", 0, 1}};
    static const char *const switches[] = {"model.coarse_to_fine", "model.speakers",
                                           "encoder.sentence_breaks", "memory.optimizer_on_host"};
    static const char *const optimizers[] = {"adamw", "adafactor", "sgd"};
    static sl_path texts[24];
    const char *settings[24] = {"encoder.load_weights=false", "model.dropout=0.2"};
    int count = 2, layers;
    texts[count++] =
        sl_path_format("encoder.name=%s", random_encoder(random, deberta, &layers).text);
    texts[count++] = sl_path_format("encoder.frozen_layers=%d", (int)between(random, 0, layers));
    texts[count++] = sl_path_format("model.spans_per_word=%g", 0.1 * (double)between(random, 0, 9));
    texts[count++] = sl_path_format("training.optimizer=%s", optimizers[between(random, 0, 2)]);
    for (int i = 0; i < SL_COUNT(numbers); i++)
        texts[count++] = sl_path_format("%s=%d", numbers[i].key,
                                        (int)between(random, numbers[i].least, numbers[i].most));
    for (int i = 0; i < SL_COUNT(switches); i++)
        texts[count++] =
            sl_path_format("%s=%s", switches[i], between(random, 0, 1) ? "true" : "false");
    for (int i = 2; i < count; i++)
        settings[i] = texts[i].text;
    return rig_open((rig_options){
        .reference = "distance", .settings = settings, .untrained = true, .encoder_dropout = 0.1});
}

/* rig_run compares the peaks. */
TEST(planned_and_real_peaks_are_equal_to_the_byte) {
    sl_error error;
    sl_random random = {2026};
    for (int trial = 0; trial < 40; trial++) {
        rig *r = random_rig(&random, trial >= 30);
        sl_pass pass = rig_pass(r, between(&random, 0, r->data.count - 1));
        sl_pass_output output;
        assert_ok(sl_pass_output_create(&output, pass.example, 1, &pass.model->config, &error));
        for (int training = 0; training < 2; training++) {
            pass.training = training;
            pass.tiling = random_tiling(&random);
            rig_run(r, &pass, &output);
            assert_true(isfinite(output.loss));
        }
        assert_true(isfinite(rig_update(r, (sl_rates){1e-3, 1e-3})));
        sl_pass_output_free(&output);
        rig_close(r);
    }
}

enum { STEPS = 10 };

static void train(double losses[STEPS], bool deberta, sl_random *random, int threads,
                  const char *on_host) {
    const char *settings[] = {"model.dropout=0.3", "model.lexical_dropout=0.2",
                              "model.mention_loss=0.1", on_host, NULL};
    rig *r = rig_open((rig_options){.reference = "coarse_to_fine",
                                    .settings = settings,
                                    .deberta = deberta,
                                    .encoder_dropout = 0.1,
                                    .threads = threads});
    for (int step = 0; step < STEPS; step++) {
        sl_pass pass = rig_pass(r, step % r->data.count);
        sl_pass_output output = {0};
        pass.seed = (uint64_t)step;
        pass.tiling = random ? random_tiling(random) : pass.tiling;
        rig_run(r, &pass, &output);
        rig_update(r, (sl_rates){3e-3, 5e-4});
        losses[step] = output.loss;
    }
    rig_close(r);
}

static void check_losses(bool deberta) {
    double expected[STEPS], found[STEPS];
    sl_random random = {7};
    train(expected, deberta, NULL, 1, "memory.optimizer_on_host=false");
    for (int threads = 1; threads <= 3; threads++) {
        train(found, deberta, &random, threads,
              threads == 2 ? "memory.optimizer_on_host=true" : "memory.optimizer_on_host=false");
        for (int step = 0; step < STEPS; step++)
            assert_near("a step's loss", found[step], expected[step],
                        1e-4 * fmax(1, expected[step]));
    }
}

TEST(memory_settings_and_threads_leave_the_losses_alone) {
    check_losses(false);
    check_losses(true);
}

TEST(a_step_that_outgrows_its_arena_stops_with_an_error) {
    sl_error error;
    rig *r = rig_open((rig_options){.reference = "distance"});
    sl_backend *backend = &r->engine.backend;
    sl_pass pass = rig_pass(r, 0);
    assert_ok(sl_backend_reserve_step(backend, 20000, &error));
    sl_backend_begin(backend);
    sl_pass_run(&pass, &(sl_pass_output){0});
    assert_fails_with(sl_backend_finish(backend, &error), "more memory than was planned");
    rig_close(r);
}

typedef struct {
    bool fits;
    int64_t peak, multiply_adds;
    sl_tiling tiling;
} verdict;

/* SpanBERT-large on 3,000 words. */
static verdict plan_large(int64_t budget, bool training, const char *setting, sl_error *refusal) {
    sl_error error;
    sl_architecture large;
    json_t *shape =
        json_pack("{sisisisisi}", "hidden_size", 1024, "num_hidden_layers", 24,
                  "num_attention_heads", 16, "intermediate_size", 4096, "vocab_size", 28996);
    assert_ok(sl_architecture_parse(&large, shape, &error));
    json_decref(shape);
    sl_config config;
    sl_config_defaults(&config);
    assert_ok(sl_config_assign(&config, setting ? setting : "training.seed=1", &error));
    sl_traits traits = {SL_PRECISION_FP32, true, true, 2, 0, 64 << 20, 4, 4096, 2048};
    sl_planning terms = {&config, &large, traits, .training = training, .budget = budget};
    sl_planner planner;
    sl_example example;
    verdict found;
    assert_ok(sl_planner_open(&planner, terms, &error));
    assert_ok(sl_example_synthetic(&example, 3000, 1.2, &config, &error));
    sl_task task = training ? SL_TRAIN : SL_PREDICT;
    assert_ok(sl_planner_add(&planner, &example, task, 0, &found.tiling, &error));
    sl_mark peak = sl_planner_peak(&planner);
    found.fits = planner.fits;
    found.peak = peak.bytes;
    found.multiply_adds = planner.hardest[task].multiply_adds;
    for (int purpose = 0; purpose < SL_PURPOSES; purpose++)
        peak.bytes -= peak.parts[purpose];
    assert_int_equal(peak.bytes, 0);
    if (refusal)
        assert_int_equal(sl_refuse_with_advice(&planner, refusal), SL_ERROR_BUDGET);
    sl_example_free(&example);
    sl_planner_close(&planner);
    return found;
}

#define MIB(count) ((int64_t)(count) << 20)

TEST(more_budget_buys_less_arithmetic_and_is_never_exceeded) {
    verdict least = plan_large(0, true, NULL, NULL), before = least;
    assert_false(least.fits);
    assert_false(plan_large(least.peak - 1, true, NULL, NULL).fits);
    assert_true(plan_large(least.peak, true, NULL, NULL).fits);
    for (int64_t budget = least.peak + MIB(50); budget < MIB(14000); budget += MIB(400)) {
        verdict found = plan_large(budget, true, NULL, NULL);
        assert_true(found.fits);
        assert_true(found.peak <= budget);
        assert_true(found.multiply_adds <= before.multiply_adds + before.multiply_adds / 100);
        before = found;
    }
    assert_int_equal(least.tiling.recompute, SL_RECOMPUTE_LAYERS);
    assert_int_equal(before.tiling.recompute, SL_RECOMPUTE_NONE);
}

/* The first order's pairs are about 1,200 x 50, and each costs (3,096 + 1,504) x 1,504, as padded.
 * Before them come two parts for each span, and one for each of 10 distances. */
TEST(the_pairs_are_kept_where_there_is_room) {
    verdict kept = plan_large(MIB(64000), true, NULL, NULL);
    verdict none = plan_large(MIB(64000), true, "memory.recompute=none", NULL);
    verdict again = plan_large(none.peak - MIB(300), true, "memory.recompute=none", NULL);
    assert_int_equal(none.multiply_adds, kept.multiply_adds);
    assert_true(again.fits);
    assert_int_equal(again.multiply_adds - kept.multiply_adds,
                     sl_pairs_before(1200, 50) * (3096 + 1504) * 1504 +
                         (int64_t)(2 * 1200 * 3096 + 10 * 24) * 1504);
    assert_true(plan_large(MIB(7500), true, NULL, NULL).tiling.keeps_pairs);
    assert_false(plan_large(MIB(6000), true, NULL, NULL).tiling.keeps_pairs);
    assert_false(plan_large(MIB(64000), false, NULL, NULL).tiling.keeps_pairs);
}

TEST(fixed_settings_stay_fixed) {
    assert_int_equal(plan_large(MIB(64000), true, "memory.recompute=layers", NULL).tiling.recompute,
                     SL_RECOMPUTE_LAYERS);
    assert_int_equal(plan_large(MIB(64000), true, "memory.pair_tile=7", NULL).tiling.pair_tile, 7);
    assert_int_equal(plan_large(MIB(6500), true, "memory.span_tile=9000", NULL).tiling.span_tile,
                     9000);
    assert_true(plan_large(MIB(6500), true, NULL, NULL).fits);
    assert_false(plan_large(MIB(6500), true, "memory.recompute=none", NULL).fits);
}

TEST(a_refusal_lists_only_what_fits) {
    sl_error refusal;
    plan_large(MIB(6500), true, "memory.recompute=none", &refusal);
    assert_non_null(strstr(refusal.message, "3,000 words: training needs"));
    assert_non_null(strstr(refusal.message, "--set memory.recompute=auto"));
    plan_large(MIB(4000), true, NULL, &refusal);
    assert_non_null(strstr(refusal.message, "--set training.optimizer=adafactor"));
    assert_null(strstr(refusal.message, "spans_per_word"));
    assert_null(strstr(refusal.message, "max_words"));
    const char *frozen = strstr(refusal.message, "encoder.frozen_layers=");
    assert_non_null(frozen);
    sl_path setting = sl_path_format("%.*s", (int)strcspn(frozen, " "), frozen);
    assert_true(plan_large(MIB(4000), true, setting.text, NULL).fits);
}

TEST(main_memory_that_a_later_document_takes_counts_against_earlier_ones) {
    sl_error error;
    rig *r = rig_open((rig_options){.reference = "distance"});
    sl_planning terms = r->engine.planner.terms;
    terms.traits.on_host = true;
    terms.training = false;
    const sl_example *large = &r->data.entries[0].example,
                     nothing = {.name = "nothing",
                                .segment_starts = (int32_t[]){0},
                                .first_candidate = (int32_t[]){0}};
    sl_planner planner;
    sl_tiling tiling;
    terms.budget = 0;
    assert_ok(sl_planner_open(&planner, terms, &error));
    assert_ok(sl_planner_add(&planner, large, SL_PREDICT, 0, &tiling, &error));
    terms.budget = sl_planner_peak(&planner).bytes + 1000;
    sl_planner_close(&planner);
    assert_ok(sl_planner_open(&planner, terms, &error));
    assert_ok(sl_planner_add(&planner, large, SL_PREDICT, 0, &tiling, &error));
    assert_ok(sl_planner_add(&planner, &nothing, SL_PREDICT, 1000, &tiling, &error));
    assert_true(planner.fits);
    assert_ok(sl_planner_add(&planner, &nothing, SL_PREDICT, 1001, &tiling, &error));
    assert_false(planner.fits);
    assert_string_equal(sl_plan_report_subject(&planner)->shape.name, large->name);
    sl_planner_close(&planner);
    rig_close(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(planned_and_real_peaks_are_equal_to_the_byte),
        cmocka_unit_test(memory_settings_and_threads_leave_the_losses_alone),
        cmocka_unit_test(a_step_that_outgrows_its_arena_stops_with_an_error),
        cmocka_unit_test(more_budget_buys_less_arithmetic_and_is_never_exceeded),
        cmocka_unit_test(the_pairs_are_kept_where_there_is_room),
        cmocka_unit_test(fixed_settings_stay_fixed),
        cmocka_unit_test(a_refusal_lists_only_what_fits),
        cmocka_unit_test(main_memory_that_a_later_document_takes_counts_against_earlier_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
