/* Both reference cases in tf32, bf16 and fp16 (or TEST_PRECISION alone), against AllenNLP's
 * float32.
 *
 * Tolerances are multiples of the precision's roundoff u: 2^-8 for bf16, and 2^-11 for fp16 and
 * tf32. docs/gpu-testing.md gives the reasons and the measured errors.
 *
 * Rounding may swap two spans or antecedents whose scores nearly tie, after which the rest of the
 * document is another computation. So the later stages are compared in the documents that have no
 * swap, which must be at least half. TEST_VERBOSE=1 prints every error. */
#include <math.h>

#include "base/array.h"
#include "base/json.h"
#include "tests/support/stages.h"

/* Of the stage's largest magnitude. */
static const double VECTOR_ROUNDOFFS = 8, MENTION_ROUNDOFFS = 6, PAIR_ROUNDOFFS = 16;
/* Of the loss plus one. */
static const double LOSS_ROUNDOFFS = 6;
/* Of the whole gradient's length plus one. */
static const double GRADIENT_ROUNDOFFS = 24;
/* Of the sum of all steps' losses. Swaps decide this one, and they cost the same in any precision.
 */
static const double TRAINING_SHARE = 0.02;

static const char *const cases[] = {"coarse_to_fine", "distance"};

static double roundoff;

typedef struct {
    rig *rig;
    sl_weights *stages;
    int64_t document;
    sl_pass_output output;
} comparison;

static void check_error(const char *what, double error, double scale, double roundoffs) {
    if (getenv("TEST_VERBOSE"))
        printf("%s: %.2f u\n", what, error / scale / roundoff);
    assert_near(what, error, 0, roundoffs * roundoff * scale);
}

static void check_stage(comparison *c, const char *name, const float *found, double roundoffs) {
    stage expected = stage_read(c->stages, c->document, name);
    double error = 0;
    for (int64_t i = 0; i < expected.count; i++)
        error = fmax(error, isfinite(found[i]) ? fabsf(found[i] - expected.values[i]) : INFINITY);
    check_error(name, error, largest_magnitude(expected.values, expected.count), roundoffs);
    free(expected.values);
}

/* Whatever was kept must have the highest of the scores that were found. Returns whether those are
 * the reference's spans. */
static bool check_kept_spans(comparison *c) {
    const sl_pass_output *output = &c->output;
    stage spans = stage_read(c->stages, c->document, "spans");
    stage kept = stage_read(c->stages, c->document, "kept_spans");
    assert_int_equal(kept.count, 2 * output->kept_count);
    float lowest_kept = INFINITY, highest_dropped = -INFINITY;
    int64_t next = 0, agreeing = 0;
    for (int64_t i = 0; i < spans.count / 2; i++) {
        const float *span = &spans.values[2 * i];
        if (next == output->kept_count || output->kept[next][SL_SPAN_START] != span[0] ||
            output->kept[next][SL_SPAN_END] != span[1]) {
            highest_dropped = fmaxf(highest_dropped, output->candidate_scores[i]);
            continue;
        }
        lowest_kept = fminf(lowest_kept, output->candidate_scores[i]);
        agreeing += kept.values[2 * next] == span[0] && kept.values[2 * next + 1] == span[1];
        next++;
    }
    assert_int_equal(next, output->kept_count);
    assert_true(lowest_kept >= highest_dropped);
    free(spans.values);
    free(kept.values);
    return agreeing == output->kept_count;
}

/* Returns whether the antecedents are the reference's, and if so compares their scores. */
static bool check_pairs(comparison *c) {
    const sl_pass_output *output = &c->output;
    stage antecedents = stage_read(c->stages, c->document, "antecedents");
    stage scores = stage_read(c->stages, c->document, "scores");
    int64_t limit = c->rig->spec.config.model.max_antecedents;
    int64_t slots = antecedents.count / output->kept_count, matched = 0;
    int64_t pairs = sl_pairs_before(output->kept_count, limit);
    double error = 0, scale = 1;
    for (int64_t p = 0; p < pairs; p++) {
        int64_t i = output->pairs[p][SL_PAIR_ANAPHOR];
        assert_true(isfinite(output->scores[p]));
        for (int64_t slot = 0; slot < slots; slot++) {
            if (antecedents.values[i * slots + slot] != output->pairs[p][SL_PAIR_ANTECEDENT])
                continue;
            float expected = scores.values[i * (slots + 1) + 1 + slot];
            error = fmax(error, fabsf(output->scores[p] - expected));
            scale = fmax(scale, fabsf(expected));
            matched++;
        }
    }
    assert_true(matched >= 0.95 * pairs);
    if (matched == pairs)
        check_error("pair scores", error, scale, PAIR_ROUNDOFFS);
    free(antecedents.values);
    free(scores.values);
    return matched == pairs;
}

static void check_loss_and_gradient(comparison *c) {
    const sl_model *model = c->rig->engine.model;
    stage loss = stage_read(c->stages, c->document, "loss");
    check_error("loss", fabsf(c->output.loss - *loss.values), 1 + *loss.values, LOSS_ROUNDOFFS);
    free(loss.values);
    double errors = 0, squares = 0;
    for (int64_t n = 0; n < model->named_count; n++) {
        stage expected = stage_gradient(c->stages, c->document, &model->named[n]);
        float *found =
            rig_download_real(c->rig, &model->named[n], model->named[n].parameter.gradient);
        for (int64_t i = 0; i < expected.count; i++) {
            errors += pow(found[i] / c->rig->engine.optimizer.loss_scale - expected.values[i], 2);
            squares += pow(expected.values[i], 2);
        }
        free(found);
        free(expected.values);
    }
    check_error("gradient", sqrt(errors), 1 + sqrt(squares), GRADIENT_ROUNDOFFS);
}

/* Returns whether every choice was the reference's. */
static bool check_document(comparison *c) {
    sl_error error;
    sl_pass pass = rig_pass(c->rig, c->document);
    int64_t floats = pass.example->words * pass.model->architecture.hidden;
    assert_ok(sl_pass_output_create(&c->output, pass.example, 1, &pass.model->config, &error));
    c->output.word_vectors = sl_allocate(floats, sizeof(float));
    c->output.candidate_scores = sl_allocate(pass.example->candidate_count, sizeof(float));
    rig_zero_gradients(c->rig);
    rig_run(c->rig, &pass, &c->output);
    check_stage(c, "word_vectors", c->output.word_vectors, VECTOR_ROUNDOFFS);
    check_stage(c, "mention_scores", c->output.candidate_scores, MENTION_ROUNDOFFS);
    bool same_choices = check_kept_spans(c) && check_pairs(c);
    if (same_choices)
        check_loss_and_gradient(c);
    sl_pass_output_free(&c->output);
    return same_choices;
}

TEST(every_stage_is_close) {
    int documents = 0, without_swaps = 0;
    for (int n = 0; n < SL_COUNT(cases); n++) {
        comparison c = {.rig = rig_open((rig_options){.reference = cases[n]}),
                        .stages = stages_open(cases[n])};
        for (; c.document < c.rig->data.count; c.document++, documents++)
            without_swaps += check_document(&c);
        sl_weights_close(c.stages);
        rig_close(c.rig);
    }
    assert_true(2 * without_swaps >= documents);
}

TEST(training_stays_close) {
    for (int n = 0; n < SL_COUNT(cases); n++) {
        sl_error error;
        json_t *expected;
        assert_ok(sl_json_read(reference_path(cases[n], "expected.json").text, &expected, &error));
        const json_t *steps = json_object_get(expected, "training");
        int64_t count = (int64_t)json_array_size(steps);
        rig *r = rig_open((rig_options){.reference = cases[n]});
        double errors = 0, losses = 0;
        for (int64_t step = 0; step < count; step++) {
            sl_pass pass = rig_pass(r, step % r->data.count);
            sl_pass_output output = {0};
            rig_run(r, &pass, &output);
            double loss = json_number_value(json_object_get(json_array_get(steps, step), "loss"));
            errors += fabs(output.loss - loss);
            losses += loss;
            double norm = rig_update(r, sl_scheduled_rates(&r->spec.config, step + 1, count));
            assert_true(isfinite(norm));
        }
        check_error("training losses", errors, losses, TRAINING_SHARE / roundoff);
        rig_close(r);
        json_decref(expected);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_stage_is_close),
                                       cmocka_unit_test(training_stays_close)};
    const char *const names[] = {"tf32", "bf16", "fp16"};
    const char *chosen = getenv("TEST_PRECISION");
    int failures = 0;
    for (int i = 0; i < SL_COUNT(names); i++) {
        if (chosen && strcmp(chosen, names[i]) != 0)
            continue;
        setenv("TEST_PRECISION", names[i], 1);
        roundoff = strcmp(names[i], "bf16") ? 0x1p-11 : 0x1p-8;
        puts(names[i]);
        failures += cmocka_run_group_tests_name(names[i], tests, NULL, NULL);
    }
    return failures;
}
