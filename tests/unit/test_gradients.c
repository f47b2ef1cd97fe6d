/* Gradients against finite differences, with dropout and with each option that AllenNLP lacks. */
#include <math.h>

#include "base/array.h"
#include "base/random.h"
#include "tests/support/device.h"

#define DROPOUT "model.dropout=0.3", "model.lexical_dropout=0.2"

enum { DOCUMENT = 1 }; /* it has three segments or more */

static const sl_tiling tiling = {2, 50, 40, SL_RECOMPUTE_LAYERS, false, 1};

static double loss_at(rig *r, const sl_named_parameter *named, const float *weights,
                      const float *direction, double distance) {
    int64_t count = real_count(named);
    float *moved = sl_allocate(count, sizeof *moved);
    for (int64_t i = 0; i < count; i++)
        moved[i] = (float)(weights[i] + distance * direction[i]);
    rig_upload_real(r, named, named->parameter.value, moved);
    free(moved);
    sl_pass pass = rig_pass(r, DOCUMENT);
    sl_pass_output output = {0};
    pass.tiling = tiling;
    rig_run(r, &pass, &output);
    return output.loss;
}

/* A unit vector between the gradient and a random one, so that a term that is missing from the
 * gradient shows as well as one that is wrong. Returns the slope that the gradient claims for it.
 */
static double choose_direction(float *direction, const float *gradient, int64_t count) {
    sl_random random = {(uint64_t)count};
    double squares = 0, slope = 0, length = 0;
    for (int64_t i = 0; i < count; i++)
        squares += (double)gradient[i] * gradient[i];
    for (int64_t i = 0; i < count; i++) {
        double noise = (2 * sl_random_uniform(&random) - 1) / sqrt((double)count);
        direction[i] = (float)(noise + gradient[i] / (sqrt(squares) + 1e-3));
        length += (double)direction[i] * direction[i];
    }
    for (int64_t i = 0; i < count; i++) {
        direction[i] /= (float)sqrt(length);
        slope += (double)direction[i] * gradient[i];
    }
    return slope;
}

/* A long step can cross a ReLU's kink or change the kept spans, and a short one drowns in the
 * loss's rounding. So steps shorten until one agrees to 1%, plus that rounding. */
static bool slope_agrees(rig *r, const sl_named_parameter *named, const float *gradient) {
    sl_tensor tensor = named->parameter.value;
    int64_t count = real_count(named);
    float *weights = rig_download_real(r, named, tensor),
          *direction = sl_allocate(count, sizeof(float));
    double slope = choose_direction(direction, gradient, count);
    bool agrees = false;
    for (int halvings = 0; halvings < 8 && !agrees; halvings++) {
        double distance = ldexp(0.02, -halvings);
        double above = loss_at(r, named, weights, direction, distance);
        double below = loss_at(r, named, weights, direction, -distance);
        double rounding = 1.2e-7 * above / distance;
        agrees = fabs((above - below) / (2 * distance) - slope) <= 0.01 * fabs(slope) + rounding;
    }
    rig_upload_real(r, named, tensor, weights);
    free(weights);
    free(direction);
    return agrees;
}

/* Returns the number of trained parameters. */
static int64_t check(rig_options options) {
    options.reference = options.reference ? options.reference : "coarse_to_fine";
    rig *r = rig_open(options);
    const sl_model *model = r->engine.model;
    sl_pass pass = rig_pass(r, DOCUMENT);
    pass.tiling = tiling;
    if (model->adapter_rank) { /* half of a new adapter is zero, which hides the other's gradient */
        rig_run(r, &pass, &(sl_pass_output){0});
        rig_update(r, (sl_rates){0, 0.02});
    }
    rig_run(r, &pass, &(sl_pass_output){0});
    float **gradients = sl_allocate(model->named_count, sizeof *gradients);
    for (int64_t i = 0; i < model->named_count; i++)
        if (model->named[i].parameter.gradient.data)
            gradients[i] =
                rig_download_real(r, &model->named[i], model->named[i].parameter.gradient);
    int64_t trained = 0;
    for (int64_t i = 0; i < model->named_count; i++) {
        if (gradients[i] && !slope_agrees(r, &model->named[i], gradients[i]))
            fail_with("the gradient of %s is not the loss's slope", model->named[i].name);
        trained += gradients[i] != NULL;
    }
    for (int64_t i = 0; i < model->named_count; i++)
        free(gradients[i]);
    free(gradients);
    rig_close(r);
    return trained;
}

enum { HEAD = 20, LAYER = 16, EMBEDDINGS = 5, ALL = HEAD + 2 * LAYER + EMBEDDINGS };

TEST(with_dropout) {
    assert_int_equal(check((rig_options){.settings = SETTINGS(DROPOUT), .encoder_dropout = 0.1}),
                     ALL);
}

TEST(with_nearest_antecedents_and_dropout) {
    check((rig_options){
        .reference = "distance", .settings = SETTINGS(DROPOUT), .encoder_dropout = 0.1});
}

TEST(with_three_orders_and_three_hidden_layers) {
    check((rig_options){.settings =
                            SETTINGS(DROPOUT, "model.inference_order=3", "model.hidden_layers=3"),
                        .untrained = true});
}

TEST(with_mention_loss_and_singletons) {
    check((rig_options){.settings =
                            SETTINGS(DROPOUT, "model.mention_loss=0.5", "model.singletons=true",
                                     "prediction.mention_threshold=0")});
}

TEST(with_mention_loss_alone) {
    check((rig_options){.settings =
                            SETTINGS(DROPOUT, "model.mention_loss=1", "model.spans_per_word=0")});
}

TEST(with_projection) {
    rig_options options = {.settings = SETTINGS(DROPOUT, "model.projection=11"), .untrained = true};
    assert_int_equal(check(options), ALL + 2);
}

TEST(with_speakers) {
    rig_options options = {.settings = SETTINGS(DROPOUT, "model.speakers=true"),
                           .untrained = true,
                           .data = FIXTURES "two_speakers.jsonl"};
    assert_int_equal(check(options), ALL + 1);
}

/* Two alike, of which DOCUMENT is the second. Their labels fill more than one tile, and each kind
 * of label is missing from some. */
static sl_path labelled_documents(const char *more) {
    enum { WORDS = 70 };
    static const char *const words[] = {"The", "owl", "she", "her", "it", "Mara", "fell"};
    sl_text line = {0};
    sl_text_printf(&line, "{%s\"clusters\": [[", more);
    for (int word = 0; word < WORDS; word += 2)
        sl_text_printf(&line, "%s[%d, %d]", word == 0 ? "" : word % 20 ? "," : "],[", word, word);
    sl_text_add(&line, "]], \"tokens\": [");
    for (int word = 0; word < WORDS; word++)
        sl_text_printf(&line, "%s\"%s\"", word ? "," : "", words[word * word % 11 % 7]);
    sl_text_add(&line, "], \"mention_attributes\": [");
    for (int i = 0; i < 4 * (WORDS - 3); i++) {
        int start = i / 4, width = i % 4;
        sl_text_printf(&line, "%s{\"span\": [%d, %d]", i ? "}," : "", start, start + width);
        if (i % 3)
            sl_text_printf(&line, ", \"head\": %d, \"type\": \"%c\"", start + start % (width + 1),
                           'a' + start % 3);
        if (i % 5)
            sl_text_printf(&line, ", \"number\": \"%s\", \"form\": \"%s\"",
                           sl_number_names[width / 2], sl_form_names[start % SL_FORMS]);
    }
    sl_text both = {0};
    sl_text_printf(&both, "%s}]}\n%s}]}\n", line.data, line.data);
    sl_path path = scratch_file("labelled.jsonl", both.data);
    sl_text_free(&line);
    sl_text_free(&both);
    return path;
}

TEST(with_attributes) {
    enum { CLASSIFIERS = 8 };
    sl_path data = labelled_documents("");
    rig_options options = {.settings = SETTINGS(DROPOUT, "model.entity_types=a,b,c"),
                           .data = data.text};
    assert_int_equal(check(options), ALL + CLASSIFIERS);
    options.settings = SETTINGS("model.entity_types=a,b,c", "encoder.frozen_layers=2");
    assert_int_equal(check(options), HEAD + CLASSIFIERS);
}

TEST(with_partial_labels) {
    sl_path data = labelled_documents("\"partly_labelled\": true, ");
    check((rig_options){.settings =
                            SETTINGS(DROPOUT, "model.mention_loss=0.1", "model.spans_per_word=3"),
                        .data = data.text});
}

TEST(with_sentence_breaks) {
    check((rig_options){.settings = SETTINGS("encoder.sentence_breaks=true"),
                        .encoder_dropout = 0.1});
}

TEST(with_frozen_layers) {
    rig_options options = {.settings = SETTINGS("encoder.frozen_layers=1"), .encoder_dropout = 0.1};
    assert_int_equal(check(options), HEAD + LAYER);
    options.settings = SETTINGS("encoder.frozen_layers=2");
    assert_int_equal(check(options), HEAD);
}

TEST(with_adapters) {
    enum { ADAPTERS = 8 };
    rig_options options = {.settings = SETTINGS(DROPOUT, "encoder.lora_rank=3"),
                           .encoder_dropout = 0.1};
    assert_int_equal(check(options), HEAD + 2 * ADAPTERS);
    options.settings = SETTINGS("encoder.lora_rank=3", "encoder.frozen_layers=1");
    assert_int_equal(check(options), HEAD + ADAPTERS);
}

/* The default seed starts a ReLU of the pair scorer right at its kink. */
TEST(with_deberta) {
    enum { DEBERTAS_EMBEDDINGS = 6, ADAPTERS = 8 };
    rig_options options = {
        .settings = SETTINGS(DROPOUT, "training.seed=2"), .deberta = true, .encoder_dropout = 0.1};
    assert_int_equal(check(options), HEAD + 2 * LAYER + DEBERTAS_EMBEDDINGS);
    options.settings = SETTINGS("encoder.frozen_layers=1");
    assert_int_equal(check(options), HEAD + LAYER);
    options.settings = SETTINGS("encoder.lora_rank=3");
    assert_int_equal(check(options), HEAD + 2 * ADAPTERS);
}

TEST(the_check_notices_a_gradient_that_is_three_percent_off) {
    rig *r = rig_open((rig_options){.reference = "coarse_to_fine"});
    sl_pass pass = rig_pass(r, DOCUMENT);
    rig_run(r, &pass, &(sl_pass_output){0});
    const sl_named_parameter *named = &r->engine.model->named[0];
    float *gradient = rig_download(r, named->parameter.gradient);
    assert_true(slope_agrees(r, named, gradient));
    for (int64_t i = 0; i < named->parameter.value.rows * named->parameter.value.columns; i++)
        gradient[i] *= 1.03f;
    assert_false(slope_agrees(r, named, gradient));
    free(gradient);
    rig_close(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_dropout),
        cmocka_unit_test(with_nearest_antecedents_and_dropout),
        cmocka_unit_test(with_three_orders_and_three_hidden_layers),
        cmocka_unit_test(with_mention_loss_and_singletons),
        cmocka_unit_test(with_mention_loss_alone),
        cmocka_unit_test(with_projection),
        cmocka_unit_test(with_speakers),
        cmocka_unit_test(with_attributes),
        cmocka_unit_test(with_partial_labels),
        cmocka_unit_test(with_sentence_breaks),
        cmocka_unit_test(with_frozen_layers),
        cmocka_unit_test(with_adapters),
        cmocka_unit_test(with_deberta),
        cmocka_unit_test(the_check_notices_a_gradient_that_is_three_percent_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
