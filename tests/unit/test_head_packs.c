/* The head over a pack: each document gets what it gets alone, within the plan. */
#include <math.h>

#include "base/array.h"
#include "base/random.h"
#include "tests/support/device.h"

/* Some have no words, no kept span or no pair, and some more spans than antecedents. */
static const int lengths[] = {0, 23, 1, 3, 0, 61, 9, 2, 40, 5, 75, 17, 0};
enum { COUNT = SL_COUNT(lengths), SENTENCE = 7 };

static void write_sentences(sl_text *text, int words, const char *const *choices, int count,
                            sl_random *random) {
    for (int word = 0; word < words; word++)
        sl_text_printf(text, "%s\"%s\"%s", word % SENTENCE ? "" : "[",
                       choices[sl_random_below(random, count)],
                       word + 1 == words       ? "]"
                       : (word + 1) % SENTENCE ? ","
                                               : "],");
}

/* Every third names no speakers, and every fourth is partly labelled. */
static sl_path write_documents(void) {
    static const char *const words[] = {"The", "owl", "she", "her", "it", "Mara", "a", "fell", "."};
    static const char *const speakers[] = {"Ines", "Mara"};
    sl_random random = {5};
    sl_text text = {0};
    for (int d = 0; d < COUNT; d++) {
        sl_text_add(&text, "{\"sentences\": [");
        write_sentences(&text, lengths[d], words, SL_COUNT(words), &random);
        if (d % 3 != 2) {
            sl_text_add(&text, "], \"speakers\": [");
            write_sentences(&text, lengths[d], speakers, SL_COUNT(speakers), &random);
        }
        sl_text_add(&text, "], \"clusters\": [[");
        for (int word = d % 2; word < lengths[d]; word += 2)
            sl_text_printf(&text, "%s[%d, %d]", word > 1 ? "," : "", word, word);
        sl_text_add(&text, d % 4 == 1 ? "]], \"partly_labelled\": true}\n" : "]]}\n");
    }
    sl_path path = scratch_file("pack.jsonl", text.data);
    sl_text_free(&text);
    return path;
}

typedef struct {
    rig *rig;
    sl_example members[SL_MOST_PACKED], joined;
    sl_pass pass;
} pack;

/* The documents over and over, up to `count`. */
static pack *pack_open(rig_options options, int64_t count) {
    sl_error error;
    sl_path data = write_documents();
    pack *p = sl_allocate(1, sizeof *p);
    if (!p)
        fail_with("out of memory");
    options.data = data.text;
    p->rig = rig_open(options);
    assert_int_equal(p->rig->data.count, COUNT);
    for (int64_t d = 0; d < count; d++)
        p->members[d] = p->rig->data.entries[d % COUNT].example;
    assert_ok(sl_example_join(&p->joined, p->members, count, &error));
    p->pass = (sl_pass){p->rig->engine.model,
                        &p->joined,
                        {5, 1000, 1000, SL_RECOMPUTE_NONE, false, 0},
                        .members = p->members,
                        .member_count = count};
    return p;
}

static void pack_close(pack *p) {
    sl_example_free(&p->joined);
    rig_close(p->rig);
    free(p);
}

static void predict(rig *r, const sl_pass *pass, sl_pass_output *outputs) {
    sl_error error;
    assert_ok(sl_pass_output_create(outputs, sl_pass_documents(pass), sl_pass_document_count(pass),
                                    &pass->model->config, &error));
    rig_run(r, pass, outputs);
}

static void assert_same(const sl_pass_output *found, const sl_pass_output *alone,
                        const sl_config *config, int64_t words) {
    int64_t kept = alone->kept_count, pairs = sl_pairs_before(kept, config->model.max_antecedents);
    assert_int_equal(found->kept_count, kept);
    assert_near("the loss", found->loss, alone->loss, 5e-5 + 1e-6 * alone->loss);
    if (kept == 0)
        return;
    assert_memory_equal(found->kept, alone->kept, sizeof *alone->kept * (size_t)kept);
    assert_memory_equal(found->pairs, alone->pairs, sizeof *alone->pairs * (size_t)pairs);
    assert_all_near("mention scores", found->mention_scores, alone->mention_scores, kept, 2e-5);
    assert_all_near("scores", found->scores, alone->scores, pairs,
                    2e-5 + 1e-6 * largest_magnitude(alone->scores, pairs));
    if (!sl_has_attributes(config))
        return;
    assert_all_near("head scores", found->head_scores, alone->head_scores, words, 2e-5);
    assert_all_near("class scores", found->class_scores, alone->class_scores,
                    kept * sl_class_count(config), 2e-5);
}

static int64_t kept_by(const sl_pass_output outputs[COUNT]) {
    int64_t kept = 0;
    for (int d = 0; d < COUNT; d++)
        kept += outputs[d].kept_count;
    return kept;
}

/* Returns how many spans the pack keeps. rig_run fails if the arena outgrows the plan. */
static int64_t check_tilings(pack *p) {
    static const int64_t tiles[][2] = {{5000, 5000}, {97, 7}, {301, 130}};
    sl_pass_output alone[COUNT], packed[COUNT];
    for (int d = 0; d < COUNT; d++) {
        sl_pass pass = rig_pass(p->rig, d);
        pass.training = false;
        predict(p->rig, &pass, &alone[d]);
    }
    int64_t kept = kept_by(alone);
    for (int t = 0; t < SL_COUNT(tiles); t++) {
        p->pass.tiling.span_tile = tiles[t][0];
        p->pass.tiling.pair_tile = tiles[t][1];
        predict(p->rig, &p->pass, packed);
        for (int d = 0; d < COUNT; d++)
            assert_same(&packed[d], &alone[d], &p->pass.model->config, lengths[d]);
        sl_pass_output_free(packed);
    }
    for (int d = 0; d < COUNT; d++)
        sl_pass_output_free(&alone[d]);
    return kept;
}

static int ascending(const void *left, const void *right) {
    return (*(const float *)left > *(const float *)right) -
           (*(const float *)left < *(const float *)right);
}

/* Without a threshold; with ones that remove a few spans and most; and with one that removes all.
 */
static void check(rig_options options) {
    pack *p = pack_open(options, COUNT);
    int64_t all = check_tilings(p), removed[] = {all / 8, all * 3 / 4};
    sl_pass_output outputs[COUNT];
    predict(p->rig, &p->pass, outputs);
    float *scores = outputs->mention_scores; /* the others' follow */
    qsort(scores, (size_t)all, sizeof *scores, ascending);
    double *threshold = &p->rig->engine.model->config.prediction.mention_threshold;
    for (int i = 0; i < SL_COUNT(removed); i++) {
        *threshold = ((double)scores[removed[i] - 1] + scores[removed[i]]) / 2;
        assert_int_equal(check_tilings(p), all - removed[i]);
    }
    *threshold = scores[all - 1] + 1;
    assert_int_equal(check_tilings(p), 0);
    sl_pass_output_free(outputs);
    pack_close(p);
}

TEST(with_coarse_scores_and_two_orders) {
    check((rig_options){.reference = "coarse_to_fine"});
}

TEST(with_the_nearest_antecedents_and_attributes) {
    check((rig_options){.reference = "distance", .settings = SETTINGS("model.entity_types=a,b")});
}

TEST(with_speakers_a_projection_and_the_mention_loss) {
    check((rig_options){.reference = "coarse_to_fine",
                        .settings = SETTINGS("model.speakers=true", "model.projection=11",
                                             "model.mention_loss=0.5", "model.inference_order=3"),
                        .untrained = true});
}

/* The tiles of pairs are the peak here. With a few spans less they start elsewhere, and some are
 * fuller than any that the plan saw. */
TEST(the_threshold_never_makes_a_pack_outgrow_its_plan) {
    pack *p = pack_open(
        (rig_options){.reference = "coarse_to_fine",
                      .settings = SETTINGS("model.hidden_size=96", "model.hidden_layers=3",
                                           "model.max_antecedents=30", "model.inference_order=1"),
                      .untrained = true},
        COUNT);
    sl_pass_output all[COUNT], fewer[COUNT];
    p->pass.tiling.span_tile = 200;
    predict(p->rig, &p->pass, all);
    float *scores = all->mention_scores;
    qsort(scores, (size_t)kept_by(all), sizeof *scores, ascending);
    for (int removed = 4; removed < 14; removed++) {
        p->rig->engine.model->config.prediction.mention_threshold =
            ((double)scores[removed - 1] + scores[removed]) / 2;
        p->pass.tiling.pair_tile = 380 + 30 * removed;
        predict(p->rig, &p->pass, fewer);
        assert_int_equal(kept_by(fewer), kept_by(all) - removed);
        sl_pass_output_free(fewer);
    }
    sl_pass_output_free(all);
    pack_close(p);
}

TEST(a_document_that_is_not_finite_spoils_no_other) {
    enum { SPOILT = 6 };
    pack *p = pack_open(
        (rig_options){.reference = "coarse_to_fine", .settings = SETTINGS("model.mention_loss=1")},
        COUNT);
    sl_pass_output sound[COUNT], found[COUNT];
    predict(p->rig, &p->pass, sound);
    int64_t first = 0;
    for (int d = 0; d < SPOILT; d++)
        first += p->members[d].piece_count;
    for (int64_t piece = 0; piece < p->members[SPOILT].piece_count; piece++)
        p->joined.shares[first + piece] = NAN;
    predict(p->rig, &p->pass, found);
    assert_true(isnan(found[SPOILT].loss));
    for (int d = 0; d < COUNT; d++)
        if (d != SPOILT)
            assert_same(&found[d], &sound[d], &p->pass.model->config, lengths[d]);
    sl_pass_output_free(sound);
    sl_pass_output_free(found);
    pack_close(p);
}

static double multiply_adds(int64_t count) {
    pack *p = pack_open((rig_options){.reference = "coarse_to_fine"}, count);
    sl_backend *counting = &p->rig->engine.planner.counting;
    p->pass.model = p->rig->engine.planner.model;
    counting->multiply_adds = 0;
    sl_pass_run(&p->pass, (sl_pass_output[SL_MOST_PACKED]){{0}});
    double counted = (double)counting->multiply_adds;
    pack_close(p);
    return counted;
}

TEST(the_work_is_linear_in_the_number_of_documents) {
    assert_near("the ratio", multiply_adds(39 * COUNT) / multiply_adds(13 * COUNT), 3, 0.05);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_coarse_scores_and_two_orders),
        cmocka_unit_test(with_the_nearest_antecedents_and_attributes),
        cmocka_unit_test(with_speakers_a_projection_and_the_mention_loss),
        cmocka_unit_test(the_threshold_never_makes_a_pack_outgrow_its_plan),
        cmocka_unit_test(a_document_that_is_not_finite_spoils_no_other),
        cmocka_unit_test(the_work_is_linear_in_the_number_of_documents),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
