/* Anchored names: which mentions are names, and what they do to the links. */
#include "base/array.h"
#include "predict/decode.h"
#include "tests/support/testing.h"

enum { MOST_WORDS = 64, MOST_SPANS = 16 };

static sl_document document;
static int32_t spans[MOST_SPANS][2];

/* Words are parted by spaces, and mentions are in brackets. Returns the number of mentions. */
static int32_t read_story(const char *text) {
    static char bytes[MOST_WORDS * 8];
    static int32_t offsets[MOST_WORDS + 1];
    int32_t words = 0, count = 0;
    for (int32_t length = 0;; text++) {
        if (*text == '[')
            spans[count][0] = words;
        else if (*text == ']')
            spans[count++][1] = words;
        else
            bytes[length++] = *text == ' ' ? '\0' : *text;
        if (*text == ' ' || !*text)
            offsets[++words] = length;
        if (!*text)
            break;
    }
    document = (sl_document){.word_count = words, .word_bytes = bytes, .word_offsets = offsets};
    return count;
}

/* The model likes the nearest antecedent best, then the next. `expected` has a cluster a mention.
 */
static void check_clusters(const char *text, const char *expected) {
    static int32_t kept[MOST_SPANS][SL_SPAN_COLUMNS], pairs[MOST_SPANS * 2][SL_PAIR_COLUMNS];
    static float scores[MOST_SPANS * 2], mention_scores[MOST_SPANS];
    int32_t count = read_story(text);
    for (int32_t i = 0, pair = 0; i < count; i++) {
        kept[i][SL_SPAN_START] = spans[i][0];
        kept[i][SL_SPAN_END] = spans[i][1];
        mention_scores[i] = 1;
        for (int32_t back = 1; back <= sl_min(i, 2); back++, pair++) {
            pairs[pair][SL_PAIR_ANTECEDENT] = i - back;
            scores[pair] = 3 - (float)back;
        }
    }
    sl_pass_output output = {.kept_count = count,
                             .kept = kept,
                             .pairs = pairs,
                             .scores = scores,
                             .mention_scores = mention_scores};
    sl_error error;
    sl_decoded p;
    assert_ok(sl_decode_create(&p, count, 2, &error));
    assert_ok(sl_decode_anchor_names(&p, &document, &error));
    sl_decode_add(&p, 0, &output, NULL,
                  &(sl_config){.model = {.max_antecedents = 2, .mention_loss = 1}});
    char found[MOST_SPANS + 1] = {0};
    for (int32_t i = 0; i < count; i++) {
        int32_t slot = p.links.chosen[i], linked = slot < 0 ? i : p.links.antecedents[2 * i + slot];
        assert_int_equal(p.mentions[linked].cluster, p.mentions[i].cluster);
        assert_int_equal(slot < 0, p.mentions[i].cluster == i);
        found[i] = (char)('0' + p.mentions[i].cluster);
    }
    assert_string_equal(found, expected);
    sl_decode_free(&p);
}

TEST(a_wrong_pronoun_does_not_join_two_people) {
    check_clusters("so [Mara] and [she] met [Ines] , [her] , [her] . [Mara] and [she]", "0022200");
}

TEST(a_new_name_takes_the_best_cluster_that_could_bear_it) {
    check_clusters("so [Mara Quill] met [Ines] as [Miss Quill] or [Mara]", "0100");
    check_clusters("so [she] was [Mara]", "00");
}

TEST(titles_keep_relatives_apart) {
    check_clusters("[Mr. Quill] , [Mrs. Quill] , [Mr. Tom Quill] , [MR QUILL]", "0120");
}

TEST(epithets_and_possessives_are_no_part_of_a_name) {
    check_clusters("so [Mara] met [Ines] , [Tom] , [poor little Mara] , [Ines 's]", "01201");
}

TEST(capitals_alone_make_no_name) {
    check_clusters("so [Mara] . [Nobody] , [I] , [Sir] , [Tom and Ines] , [her aunt]", "000000");
}

TEST(the_name_seen_longest_ago_is_forgotten) {
    static sl_name_rules names;
    sl_name first = {.words = {1}, .count = 1}, second = {.words = {2}, .count = 1};
    for (int32_t i = 1; i <= SL_MOST_NAMES; i++)
        sl_name_rules_note(&names, (sl_name){.words = {(uint64_t)i}, .count = 1}, i, i);
    sl_name_rules_note(&names, first, 5000, 1);
    sl_name_rules_note(&names, (sl_name){.words = {9999}, .count = 1}, 5001, 5001);
    assert_int_equal(sl_name_rules_find(&names, first), 5000);
    assert_int_equal(sl_name_rules_find(&names, second), -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_pronoun_does_not_join_two_people),
        cmocka_unit_test(a_new_name_takes_the_best_cluster_that_could_bear_it),
        cmocka_unit_test(titles_keep_relatives_apart),
        cmocka_unit_test(epithets_and_possessives_are_no_part_of_a_name),
        cmocka_unit_test(capitals_alone_make_no_name),
        cmocka_unit_test(the_name_seen_longest_ago_is_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
