/* What the reference cases do not cover: ties, dropout, odd documents, and each option's meaning.
 */
#include <math.h>

#include "base/array.h"
#include "base/random.h"
#include "model/layers.h"
#include "predict/decode.h"
#include "tests/support/device.h"

static sl_pass_output predict(rig *r, int64_t document) {
    sl_error error;
    sl_pass pass = rig_pass(r, document);
    sl_pass_output output;
    pass.training = false;
    pass.tiling.span_tile = 37;
    pass.tiling.pair_tile = 29;
    assert_ok(sl_pass_output_create(&output, pass.example, 1, &pass.model->config, &error));
    output.candidate_scores = sl_allocate(pass.example->candidate_count, sizeof(float));
    rig_run(r, &pass, &output);
    return output;
}

static sl_decoded prediction_of(const sl_pass_output *output, const sl_config *config) {
    sl_error error;
    sl_decoded prediction;
    assert_ok(
        sl_decode_create(&prediction, output->kept_count, config->model.max_antecedents, &error));
    assert_ok(sl_decode_add(&prediction, 0, output, NULL, config, &error));
    return prediction;
}

static sl_clusters clusters_of(const sl_pass_output *output, const sl_config *config) {
    sl_error error;
    sl_clusters clusters = {0};
    sl_decoded prediction = prediction_of(output, config);
    assert_ok(sl_decode_clusters(&prediction, &clusters, &error));
    sl_decode_free(&prediction);
    return clusters;
}

TEST(ties_go_to_the_earlier_span_the_nearer_antecedent_and_no_link) {
    rig *r = rig_open((rig_options){.reference = "coarse_to_fine"});
    sl_tensor all = r->engine.model->all.value;
    float *zeros = sl_allocate(all.columns, sizeof(float));
    rig_upload(r, all, zeros);
    free(zeros);
    sl_pass_output output = predict(r, 0);
    int32_t first[36][SL_SPAN_COLUMNS];
    assert_int_equal(output.kept_count, 36);
    sl_example_list_candidates(&r->data.entries[0].example, 0, 36, first);
    assert_memory_equal(output.kept, first, sizeof first);
    for (int slot = 0; slot < 8; slot++)
        assert_int_equal(output.pairs[sl_pairs_before(20, 8) + slot][SL_PAIR_ANTECEDENT],
                         19 - slot);
    sl_config config = r->spec.config;
    assert_int_equal(clusters_of(&output, &config).count, 0);

    config.prediction.link_threshold = -1;
    sl_decoded prediction = prediction_of(&output, &config);
    sl_links links = prediction.links;
    assert_int_equal(links.chosen[0], -1);
    assert_int_equal(links.antecedents[20 * links.slots + links.chosen[20]], 19);
    sl_decode_free(&prediction);
    sl_pass_output_free(&output);
    rig_close(r);
}

TEST(dropout_keeps_its_share_and_neighbours_are_independent) {
    enum { SIDE = 600 };
    sl_dropout dropout = {.key = sl_seed_with(1, 2), .probability = 0.3f};
    sl_dropout other = {.key = sl_seed_with(1, 3), .probability = 0.3f};
    double mean = 0, across = 0, down = 0, between = 0;
    for (int row = 0; row < SIDE; row++) {
        for (uint32_t column = 0; column < SIDE; column++) {
            double here = sl_mask_at(sl_row_mask(dropout, row), column) / (SIDE * SIDE);
            mean += here;
            across += here * sl_mask_at(sl_row_mask(dropout, row), column + 1);
            down += here * sl_mask_at(sl_row_mask(dropout, row + 1), column);
            between += here * sl_mask_at(sl_row_mask(other, row), column);
        }
    }
    /* Four standard deviations. */
    assert_near("the mean", mean, 1, 0.0045);
    assert_near("the product with the next column", across, 1, 0.009);
    assert_near("the product with the next row", down, 1, 0.009);
    assert_near("the product with another site", between, 1, 0.007);
}

static uint64_t key_at(sl_site site, int64_t layer) {
    return sl_dropout_at(&(sl_pass){.training = true, .seed = 7}, site, layer, 0.1).key;
}

/* Release 1.0.0 numbered them from 0 in this order, and then the pair scorer's orders. */
TEST(dropout_sites_keep_their_masks_and_new_ones_have_their_own) {
    sl_site sites[8 + SL_MOST_ORDERS] = {SL_SITE_EMBEDDINGS,    SL_SITE_ATTENTION,
                                         SL_SITE_ATTENTION_OUT, SL_SITE_LAYER_OUT,
                                         SL_SITE_WORDS,         SL_SITE_MENTION_SCORER};
    int count = 6;
    for (int order = 0; order < SL_MOST_ORDERS; order++)
        sites[count++] = sl_pair_scorer_site(order);
    for (int i = 0; i < count; i++)
        assert_int_equal(key_at(sites[i], 3), sl_seed_with(7, (uint64_t)i << 32 | 3));
    sites[count++] = sl_encoder_site(0);
    sites[count++] = sl_encoder_site(1);
    for (int i = 0; i < count; i++)
        for (int j = 0; j < i; j++)
            assert_int_not_equal(key_at(sites[i], 0), key_at(sites[j], 0));
}

static float training_loss(rig *r, uint64_t seed) {
    sl_pass pass = rig_pass(r, 3);
    sl_pass_output output = {0};
    pass.seed = seed;
    rig_run(r, &pass, &output);
    return output.loss;
}

TEST(each_dropout_acts_in_training_by_the_seed_and_never_in_prediction) {
    static const char *const sites[] = {"model.dropout=0.3", "model.lexical_dropout=0.3", NULL};
    for (int i = 0; i < SL_COUNT(sites); i++) {
        rig *r = rig_open((rig_options){.reference = "coarse_to_fine",
                                        .settings = SETTINGS(sites[i]),
                                        .encoder_dropout = sites[i] ? 0 : 0.1});
        assert_true(training_loss(r, 1) == training_loss(r, 1));
        assert_true(fabsf(training_loss(r, 1) - training_loss(r, 2)) > 1e-3);
        sl_pass_output output = predict(r, 3);
        assert_near("the loss without dropout", output.loss, 1.4726484, 5e-5);
        sl_pass_output_free(&output);
        rig_close(r);
    }
}

TEST(odd_documents_give_finite_losses_and_gradients) {
    sl_path data = scratch_file(
        "odd.jsonl", "{\"sentences\": [[\"The\", \"\\u200b\", \"owl\", \"\", \"\\u0007\", "
                     "\"woke\"]], \"clusters\": []}\n"
                     "{\"sentences\": [[\"\", \"\", \"\", \"\", \"\", \"\"]], \"clusters\": [[[0, "
                     "0], [3, 3]]]}\n"
                     "{\"sentences\": [[\"Rain\"], [], [\"fell\"]], \"clusters\": [[]]}\n"
                     "{\"sentences\": [[\"Rain\", \"fell\", \".\"]], \"clusters\": []}\n"
                     "{\"sentences\": [], \"clusters\": []}\n");
    rig *r = rig_open((rig_options){.reference = "coarse_to_fine", .data = data.text});
    static const int64_t kept[] = {2, 2, 0, 1, 0};
    assert_int_equal(r->data.count, SL_COUNT(kept));
    for (int64_t d = 0; d < SL_COUNT(kept); d++) {
        sl_pass_output output = predict(r, d);
        sl_pass pass = rig_pass(r, d);
        assert_int_equal(output.kept_count, kept[d]);
        rig_run(r, &pass, &output);
        assert_true(kept[d] > 1 ? isfinite(output.loss) : output.loss == 0);
        assert_true(isfinite(rig_update(r, (sl_rates){1e-3, 1e-3})));
        sl_pass_output_free(&output);
    }
    rig_close(r);
}

TEST(gold_clusters_that_share_a_span_are_merged) {
    rig *r = rig_open(
        (rig_options){.reference = "distance", .data = FIXTURES "inputs/odd/shared_span.jsonl"});
    const sl_example *example = &r->data.entries[0].example;
    assert_int_equal(example->merged_clusters, 1);
    assert_int_equal(example->gold_count, 3);
    assert_int_equal(example->gold[0].cluster, example->gold[2].cluster);
    rig_close(r);
}

TEST(the_mention_loss_is_the_summed_cross_entropy) {
    rig *r = rig_open((rig_options){.reference = "coarse_to_fine",
                                    .settings = SETTINGS("model.mention_loss=0.25")});
    sl_pass_output output = predict(r, 0);
    double expected = 21.0371857; /* the links' loss */
    for (int64_t c = 0; c < r->data.entries[0].example.candidate_count; c++) {
        int32_t span[1][SL_SPAN_COLUMNS];
        sl_example_list_candidates(&r->data.entries[0].example, c, 1, span);
        double probability = 1 / (1 + exp(-(double)output.candidate_scores[c]));
        expected -= 0.25 * log(span[0][SL_SPAN_CLUSTER] >= 0 ? probability : 1 - probability);
    }
    assert_near("the loss", output.loss, expected, 2e-5 * expected);
    sl_pass_output_free(&output);
    rig_close(r);
}

TEST(the_threshold_removes_spans_before_distances_are_taken) {
    rig *r = rig_open((rig_options){.reference = "distance"});
    sl_pass_output all = predict(r, 0);
    float threshold = all.mention_scores[5];
    r->engine.model->config.prediction.mention_threshold = threshold;
    sl_pass_output fewer = predict(r, 0);
    int64_t count = 0;
    for (int64_t i = 0; i < all.kept_count; i++)
        if (all.mention_scores[i] > threshold)
            assert_memory_equal(all.kept[i], fewer.kept[count++], sizeof all.kept[i]);
    assert_in_range(count, 2, all.kept_count - 1);
    assert_int_equal(fewer.kept_count, count);
    assert_memory_equal(fewer.pairs[0], ((int32_t[]){1, 0, 1}), sizeof fewer.pairs[0]);
    sl_pass_output_free(&all);
    sl_pass_output_free(&fewer);
    rig_close(r);
}

TEST(singletons_and_confidences_follow_the_scores) {
    int32_t kept[][SL_SPAN_COLUMNS] = {{0, 0}, {1, 1}, {2, 2}, {3, 3}};
    int32_t pairs[][SL_PAIR_COLUMNS] = {{1, 0}, {2, 1}, {2, 0}, {3, 2}, {3, 1}};
    float mention[] = {-1, 2, -1, 0}, scores[] = {-50, 0, logf(6), -1, -1};
    sl_pass_output output = {0, 4, kept, mention, pairs, .scores = scores};
    sl_config config = {.model = {.max_antecedents = 2, .singletons = true}};
    sl_clusters clusters = clusters_of(&output, &config);
    assert_int_equal(clusters.count, 2);
    assert_int_equal(clusters.mention_count, 3);
    assert_int_equal(clusters.mentions[1].start, 2);
    assert_near("a link's confidence", clusters.mentions[1].confidence, 6.0 / 8, 1e-6);
    assert_int_equal(clusters.mentions[2].start, 1);
    sl_clusters_free(&clusters);
    config.model.singletons = false;
    clusters = clusters_of(&output, &config);
    assert_int_equal(clusters.count, 1);
    sl_clusters_free(&clusters);
}

TEST(pairs_know_whether_their_speakers_are_the_same) {
    rig *r = rig_open((rig_options){.reference = "distance",
                                    .settings = SETTINGS("model.speakers=true"),
                                    .untrained = true,
                                    .data = FIXTURES "two_speakers.jsonl"});
    const int32_t *speakers = r->data.entries[1].example.speakers;
    sl_pass_output output = predict(r, 1);
    int64_t same = 0, count = sl_pairs_before(output.kept_count, 70);
    for (int64_t p = 0; p < count; p++) {
        const int32_t *pair = output.pairs[p];
        bool expected = speakers[output.kept[pair[0]][0]] == speakers[output.kept[pair[1]][0]];
        assert_int_equal(pair[SL_PAIR_FEATURE] / SL_DISTANCE_BUCKETS, expected);
        same += expected;
    }
    assert_in_range(same, 1, count - 1);
    sl_pass_output_free(&output);
    rig_close(r);
}

TEST(segments_end_with_sentences_where_one_fits) {
    sl_path data =
        scratch_file("breaks.jsonl",
                     "{\"sentences\": [[\"a\", \"a\"], [\"a\"], [\"a\", \"a\"], "
                     "[\"a\", \"a\", \"a\", \"a\", \"a\", \"a\"], [\"a\"]], \"clusters\": []}\n");
    rig *r = rig_open((rig_options){
        .reference = "distance",
        .settings = SETTINGS("encoder.sentence_breaks=true", "encoder.segment_length=6"),
        .data = data.text});
    /* 2 + 1 pieces; 2; the first 4 of the long sentence; its last 2, and 1. Each has two more. */
    static const int32_t starts[] = {0, 5, 9, 15, 20};
    assert_int_equal(r->data.entries[0].example.segment_count, 4);
    assert_memory_equal(r->data.entries[0].example.segment_starts, starts, sizeof starts);
    rig_close(r);
}

TEST(a_gradient_that_is_not_finite_is_never_applied) {
    rig *r = rig_open((rig_options){.reference = "distance"});
    const sl_model *model = r->engine.model;
    float *before = rig_download(r, model->all.value);
    training_loss(r, 1);
    rig_upload(r, sl_column(model->all.gradient, 77), (float[]){INFINITY});
    assert_false(isfinite(rig_update(r, (sl_rates){1, 1})));
    float *after = rig_download(r, model->all.value);
    assert_memory_equal(before, after, 4 * (size_t)model->all.value.columns);
    assert_int_equal(r->engine.optimizer.updates, 0);
    free(before);
    free(after);
    rig_close(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ties_go_to_the_earlier_span_the_nearer_antecedent_and_no_link),
        cmocka_unit_test(dropout_keeps_its_share_and_neighbours_are_independent),
        cmocka_unit_test(dropout_sites_keep_their_masks_and_new_ones_have_their_own),
        cmocka_unit_test(each_dropout_acts_in_training_by_the_seed_and_never_in_prediction),
        cmocka_unit_test(odd_documents_give_finite_losses_and_gradients),
        cmocka_unit_test(gold_clusters_that_share_a_span_are_merged),
        cmocka_unit_test(the_mention_loss_is_the_summed_cross_entropy),
        cmocka_unit_test(the_threshold_removes_spans_before_distances_are_taken),
        cmocka_unit_test(singletons_and_confidences_follow_the_scores),
        cmocka_unit_test(pairs_know_whether_their_speakers_are_the_same),
        cmocka_unit_test(segments_end_with_sentences_where_one_fits),
        cmocka_unit_test(a_gradient_that_is_not_finite_is_never_applied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
