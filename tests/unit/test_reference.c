/* Both reference cases against AllenNLP, at every stage, within the tolerances of their README. */
#include "base/array.h"
#include "base/json.h"
#include "tests/support/stages.h"

static const char *const cases[] = {"coarse_to_fine", "distance"};

static const sl_tiling tilings[] = {
    {1000, 100000, 100000, SL_RECOMPUTE_NONE, true, 1000},
    {1, 1, 1, SL_RECOMPUTE_LAYERS, false, 0},
    {2, 7, 23, SL_RECOMPUTE_SEGMENTS, true, 0},
    {3, 64, 150, SL_RECOMPUTE_SEGMENTS, false, 2},
    {2, 101, 9, SL_RECOMPUTE_LAYERS, false, 3},
};

static double loss_tolerance(double loss) {
    return 2e-5 + 2e-5 * loss;
}

static void check_floats(sl_weights *stages, int64_t document, const char *name, const float *found,
                         int64_t count, double tolerance) {
    stage expected = stage_read(stages, document, name);
    assert_int_equal(expected.count, count);
    assert_all_near(name, found, expected.values, count, tolerance);
    free(expected.values);
}

/* Compares the first `columns` of each row of `stride` integers. */
static void check_integers(sl_weights *stages, int64_t document, const char *name,
                           const void *found, int64_t rows, int64_t columns, int64_t stride) {
    stage expected = stage_read(stages, document, name);
    assert_int_equal(expected.count, rows * columns);
    for (int64_t i = 0; i < expected.count; i++)
        assert_int_equal(((const int32_t *)found)[i / columns * stride + i % columns],
                         (int32_t)expected.values[i]);
    free(expected.values);
}

static void check_pairs(sl_weights *stages, int64_t document, const sl_pass_output *output,
                        int64_t limit) {
    stage antecedents = stage_read(stages, document, "antecedents");
    stage scores = stage_read(stages, document, "scores");
    int64_t slots = antecedents.count / output->kept_count, matched = 0;
    for (int64_t i = 0; i < output->kept_count; i++) {
        for (int64_t slot = 0; slot < slots; slot++) {
            int32_t j = (int32_t)antecedents.values[i * slots + slot];
            int64_t p = sl_pairs_before(i, limit), last = sl_pairs_before(i + 1, limit);
            if (j < 0)
                continue;
            while (p < last && output->pairs[p][SL_PAIR_ANTECEDENT] != j)
                p++;
            assert_true(p < last);
            assert_int_equal(output->pairs[p][SL_PAIR_ANAPHOR], i);
            assert_near("a pair's score", output->scores[p],
                        scores.values[i * (slots + 1) + 1 + slot], 1e-4);
            matched++;
        }
    }
    assert_int_equal(matched, sl_pairs_before(output->kept_count, limit));
    free(antecedents.values);
    free(scores.values);
}

static void check_forward(rig *r, sl_weights *stages, int64_t document, const sl_pass *pass) {
    sl_error error;
    const sl_example *example = pass->example;
    const sl_config *config = &pass->model->config;
    int64_t floats = example->words * pass->model->architecture.hidden;
    sl_pass_output output;
    assert_ok(sl_pass_output_create(&output, example, 1, config, &error));
    output.word_vectors = sl_allocate(floats, sizeof(float));
    output.candidate_scores = sl_allocate(example->candidate_count, sizeof(float));
    rig_run(r, pass, &output);
    check_floats(stages, document, "word_vectors", output.word_vectors, floats, 2e-5);
    check_floats(stages, document, "mention_scores", output.candidate_scores,
                 example->candidate_count, 4e-5);
    check_integers(stages, document, "kept_spans", output.kept, output.kept_count, 2,
                   SL_SPAN_COLUMNS);
    check_pairs(stages, document, &output, config->model.max_antecedents);
    check_floats(stages, document, "loss", &output.loss, 1, loss_tolerance(output.loss));
    sl_pass_output_free(&output);
}

static void check_gradients(rig *r, sl_weights *stages, int64_t document) {
    const sl_model *model = r->engine.model;
    for (const sl_named_parameter *named = model->named; named < model->named + model->named_count;
         named++) {
        sl_tensor gradient = named->parameter.gradient;
        stage expected = stage_gradient(stages, document, named);
        float *found = rig_download_real(r, named, gradient);
        assert_int_equal(expected.count, real_count(named));
        assert_all_near(named->name, found, expected.values, expected.count,
                        2e-5 + 2e-4 * largest_magnitude(expected.values, expected.count));
        free(found);
        free(expected.values);
    }
}

TEST(pieces_and_candidates_match) {
    for (int c = 0; c < SL_COUNT(cases); c++) {
        rig *r = rig_open((rig_options){.reference = cases[c]});
        sl_weights *stages = stages_open(cases[c]);
        assert_int_equal(r->data.count, 5);
        for (int64_t d = 0; d < r->data.count; d++) {
            const sl_example *example = &r->data.entries[d].example;
            int32_t(*spans)[SL_SPAN_COLUMNS] = sl_allocate(example->candidate_count, sizeof *spans);
            sl_example_list_candidates(example, 0, example->candidate_count, spans);
            check_integers(stages, d, "piece_ids", example->pieces, example->piece_count, 1,
                           SL_PIECE_COLUMNS);
            check_integers(stages, d, "spans", spans, example->candidate_count, 2, SL_SPAN_COLUMNS);
            free(spans);
        }
        sl_weights_close(stages);
        rig_close(r);
    }
}

TEST(every_stage_and_gradient_matches_at_every_tiling) {
    for (int c = 0; c < SL_COUNT(cases); c++) {
        rig *r = rig_open((rig_options){.reference = cases[c], .threads = 2});
        sl_weights *stages = stages_open(cases[c]);
        for (int64_t d = 0; d < r->data.count; d++) {
            for (int t = 0; t < SL_COUNT(tilings); t++) {
                /* Tiles of one take thousands of launches, so only the short documents get them. */
                if (tilings[t].span_tile == 1 && r->data.entries[d].example.words > 60)
                    continue;
                sl_pass pass = rig_pass(r, d);
                pass.tiling = tilings[t];
                rig_zero_gradients(r);
                check_forward(r, stages, d, &pass);
                check_gradients(r, stages, d);
                pass.training = false;
                check_forward(r, stages, d, &pass);
            }
        }
        sl_weights_close(stages);
        rig_close(r);
    }
}

static double number_at(const json_t *object, const char *key) {
    assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

static void check_training(const char *reference, sl_tiling tiling, const char *setting) {
    sl_error error;
    json_t *expected;
    assert_ok(sl_json_read(reference_path(reference, "expected.json").text, &expected, &error));
    const json_t *steps = json_object_get(expected, "training");
    rig *r = rig_open(
        (rig_options){.reference = reference, .settings = (const char *[]){setting, NULL}});
    int64_t count = r->spec.config.training.epochs * r->data.count;
    assert_int_equal(json_array_size(steps), count);
    for (int64_t step = 0; step < count; step++) {
        const json_t *line = json_array_get(steps, (size_t)step);
        sl_rates rates = sl_scheduled_rates(&r->spec.config, step + 1, count);
        assert_near("the rate", rates.learning_rate, number_at(line, "learning_rate"), 1e-15);
        assert_near("the encoder's rate", rates.encoder_learning_rate,
                    number_at(line, "encoder_learning_rate"), 1e-15);
        sl_pass pass = rig_pass(r, step % r->data.count);
        sl_pass_output output = {0};
        pass.tiling = tiling;
        rig_run(r, &pass, &output);
        double loss = number_at(line, "loss");
        assert_near("a step's loss", output.loss, loss, loss_tolerance(loss));
        rig_update(r, rates);
    }
    rig_close(r);
    json_decref(expected);
}

TEST(every_training_step_matches) {
    for (int c = 0; c < SL_COUNT(cases); c++) {
        check_training(cases[c], tilings[0], "memory.optimizer_on_host=false");
        check_training(cases[c], tilings[3], "memory.optimizer_on_host=true");
        check_training(cases[c], tilings[4], "memory.optimizer_on_host=false");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pieces_and_candidates_match),
        cmocka_unit_test(every_stage_and_gradient_matches_at_every_tiling),
        cmocka_unit_test(every_training_step_matches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
