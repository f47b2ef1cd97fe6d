/* Long documents in windows, and short ones in packs. */
#include <malloc.h>

#include "base/array.h"
#include "plan/host_memory.h"
#include "predict/entity_memory.h"
#include "tests/support/device.h"

static sl_pass_output output_for(const sl_pass *pass, const sl_example *example) {
    sl_error error;
    sl_pass_output output;
    const sl_config *config = &pass->model->config;
    assert_ok(sl_pass_output_create(&output, example, 1, config, &error));
    assert_ok(sl_pass_output_extend(&output, example, config, pass->model->span_width, &error));
    return output;
}

/* Remembers the window's own first span, so that each remembered pair has a twin in the window. */
static void check_cross_window(rig_options options) {
    enum { SLOT = 5 };
    rig *r = rig_open(options);
    int64_t width = r->engine.model->span_width;
    sl_earlier_mentions earlier = {
        .vectors = sl_allocate(SL_EARLIER_MENTIONS * width, sizeof(float)),
        .projected = sl_allocate(SL_EARLIER_MENTIONS * width, sizeof(float))};
    sl_pass pass = rig_pass(r, 1);
    pass.training = false;
    pass.tiling.pair_tile = 300;
    pass.earlier = &earlier;
    sl_pass_output output = output_for(&pass, pass.example);
    rig_run(r, &pass, &output);

    earlier.count = SLOT + 1;
    earlier.scores[SLOT] = output.mention_scores[0];
    earlier.speakers[SLOT] = sl_speaker_of(pass.example, output.kept[0][SL_SPAN_START]);
    memcpy(earlier.vectors + SLOT * width, output.vectors, sizeof(float) * (size_t)width);
    if (pass.model->config.model.coarse_to_fine)
        memcpy(earlier.projected + SLOT * width, output.projected, sizeof(float) * (size_t)width);
    rig_run(r, &pass, &output);
    assert_in_range(output.kept_count, 10, 100);
    for (int64_t i = 1; i < output.kept_count; i++) {
        int64_t twin = sl_pairs_before(i + 1, 100) - 1;
        assert_int_equal(output.pairs[twin][SL_PAIR_ANTECEDENT], 0);
        assert_near("a recalled pair's score",
                    output.earlier_scores[i * SL_EARLIER_MENTIONS + SLOT], output.scores[twin],
                    2e-5);
    }
    sl_pass_output_free(&output);
    free(earlier.vectors);
    free(earlier.projected);
    rig_close(r);
}

TEST(an_earlier_windows_mention_scores_as_it_would_in_this_one) {
    check_cross_window((rig_options){.reference = "coarse_to_fine",
                                     .settings = SETTINGS("model.max_antecedents=100")});
    check_cross_window(
        (rig_options){.reference = "distance",
                      .settings = SETTINGS("model.max_antecedents=100", "model.speakers=true"),
                      .untrained = true,
                      .data = FIXTURES "two_speakers.jsonl"});
}

static void check_packing(rig_options options) {
    enum { COUNT = 4 };
    sl_error error;
    rig *r = rig_open(options);
    sl_example members[COUNT], joined;
    sl_pass_output packed[COUNT];
    sl_pass pack = {r->engine.model,
                    &joined,
                    {5, 50, 40, SL_RECOMPUTE_NONE, false, 0},
                    .members = members,
                    .member_count = COUNT};
    for (int d = 0; d < COUNT; d++)
        members[d] = r->data.entries[d].example;
    assert_ok(sl_pass_output_create(packed, members, COUNT, &pack.model->config, &error));
    assert_ok(sl_example_join(&joined, members, COUNT, &error));
    rig_run(r, &pack, packed);
    for (int d = 0; d < COUNT; d++) {
        sl_pass pass = rig_pass(r, d);
        pass.training = false;
        sl_pass_output alone = output_for(&pass, pass.example);
        rig_run(r, &pass, &alone);
        int64_t pairs = sl_pairs_before(alone.kept_count, pass.model->config.model.max_antecedents);
        assert_int_equal(packed[d].kept_count, alone.kept_count);
        assert_memory_equal(packed[d].kept, alone.kept,
                            sizeof *alone.kept * (size_t)alone.kept_count);
        assert_all_near("scores", packed[d].scores, alone.scores, pairs, 2e-5);
        assert_near("the loss", packed[d].loss, alone.loss, 5e-5);
        sl_pass_output_free(&alone);
    }
    sl_pass_output_free(packed);
    sl_example_free(&joined);
    rig_close(r);
}

TEST(packed_documents_get_what_they_get_alone) {
    check_packing((rig_options){.reference = "coarse_to_fine"});
    check_packing((rig_options){.reference = "coarse_to_fine", .deberta = true});
}

enum { WORDS = 900, WINDOW = 300 };

/* One entity, and then only strangers. Each word is a mention. */
static const char *const opening[] = {"somebody", "Mara", "she", "Ines", "Mara", "Mara", "her"};

static sl_document story(void) {
    static char bytes[WORDS * 16];
    static int32_t offsets[WORDS + 1];
    for (int32_t word = 0; word < WORDS; word++) {
        const char *text = word < SL_COUNT(opening) ? opening[word] : "stranger";
        offsets[word + 1] = offsets[word] + 1 + snprintf(bytes + offsets[word], 16, "%s", text);
    }
    return (sl_document){.word_count = WORDS, .word_bytes = bytes, .word_offsets = offsets};
}

static bool remembers(const sl_earlier_mentions *earlier, int32_t span) {
    for (int64_t slot = 0; slot < earlier->count; slot++)
        if (earlier->spans[slot] == span)
            return earlier->vectors[slot] == (float)span && earlier->scores[slot] == (float)span;
    return false;
}

TEST(the_memory_keeps_the_frequent_and_the_recent_by_their_first_named_and_latest_mentions) {
    sl_error error;
    sl_document document = story();
    sl_mention mentions[WORDS];
    float numbers[WORDS];
    for (int32_t i = 0; i < WORDS; i++) {
        mentions[i] = (sl_mention){.start = i, .end = i, .cluster = i < SL_COUNT(opening) ? 0 : i};
        numbers[i] = (float)i;
    }
    sl_entity_memory *memory;
    assert_ok(sl_entity_memory_create(&memory, 1, &error));
    for (int32_t first = 0; first < WORDS; first += WINDOW) {
        sl_decoded so_far = {.links.span_count = first + WINDOW, .mentions = mentions};
        sl_pass_output window = {
            .kept_count = WINDOW, .mention_scores = numbers + first, .vectors = numbers + first};
        assert_ok(
            sl_entity_memory_update(memory, &document, &so_far, &window, &(sl_config){0}, &error));
        const sl_earlier_mentions *earlier = sl_entity_memory_mentions(memory);
        assert_in_range(earlier->count, SL_EARLIER_MENTIONS - 2, SL_EARLIER_MENTIONS);
        assert_true(remembers(earlier, 0) && remembers(earlier, 5) && remembers(earlier, 6));
        assert_false(remembers(earlier, 3));
        assert_true(remembers(earlier, first + WINDOW - 1));
        assert_false(remembers(earlier, 100));
    }
    sl_entity_memory_free(memory);
}

TEST(parts_are_even_and_end_with_sentences_where_they_can) {
    int32_t starts[] = {0, 4, 4, 9, 12, 40, 42};
    sl_document document = {.word_count = 42, .sentence_count = 6, .sentence_starts = starts};
    static const int32_t ends[] = {9, 12, 20, 28, 35, 42};
    for (int32_t i = 0, first = 0; i < SL_COUNT(ends); first = ends[i++])
        assert_int_equal(sl_part_end(&document, first, 42, 9), ends[i]);
    assert_int_equal(sl_part_end(&document, 0, 42, 0), 42);
    assert_int_equal(sl_part_end(&document, 0, 12, 11), 9);
}

/* The allocator rounds each of its four arrays up a little. */
TEST(the_plan_counts_what_a_windows_output_takes) {
    rig *r = rig_open((rig_options){.reference = "coarse_to_fine"});
    sl_pass pass = rig_pass(r, 1);
    const sl_config *config = &pass.model->config;
    sl_pass_output output = output_for(&pass, pass.example);
    void *arrays[] = {output.block, output.earlier_scores, output.vectors, output.projected};
    int64_t taken = 0, width = pass.model->span_width;
    for (int i = 0; i < SL_COUNT(arrays); i++) {
        taken += (int64_t)malloc_usable_size(arrays[i]);
        if (arrays[i] == output.block)
            assert_in_range(taken - sl_output_host_bytes(pass.example, config), 0, 32);
    }
    int64_t entities =
        SL_ENTITY_MEMORY_BYTES + 4 * SL_ENTITY_MEMORY_ROWS * width +
        SL_BYTES_AN_ENTITY * (sl_kept_count(pass.example, config) + SL_EARLIER_MENTIONS);
    assert_in_range(taken + entities - sl_window_host_bytes(pass.example, config, width), 0,
                    4 * 32);
    sl_pass_output_free(&output);
    rig_close(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_plan_counts_what_a_windows_output_takes),
        cmocka_unit_test(an_earlier_windows_mention_scores_as_it_would_in_this_one),
        cmocka_unit_test(packed_documents_get_what_they_get_alone),
        cmocka_unit_test(
            the_memory_keeps_the_frequent_and_the_recent_by_their_first_named_and_latest_mentions),
        cmocka_unit_test(parts_are_even_and_end_with_sentences_where_they_can),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
