#include <math.h>

#include "base/array.h"
#include "base/random.h"
#include "metrics/matching.h"
#include "metrics/metrics.h"
#include "metrics/singletons.h"
#include "tests/support/testing.h"

/* Clusters as words, with a letter for each span, in order: "abc de". */
static sl_clusters parse(const char *text, sl_mention *storage) {
    sl_clusters clusters = {.mentions = storage, .count = *text != '\0'};
    for (; *text; text++) {
        if (*text == ' ')
            clusters.count++;
        else
            storage[clusters.mention_count++] =
                (sl_mention){.start = *text / 2, .end = *text, .cluster = clusters.count - 1};
    }
    return clusters;
}

static void add(sl_scores *scores, const char *key_text, const char *response_text) {
    sl_error error;
    sl_mention storage[2][64];
    sl_clusters key = parse(key_text, storage[0]), response = parse(response_text, storage[1]);
    assert_ok(sl_scores_add(scores, &key, &response, &error));
}

static sl_scores score(const char *key, const char *response) {
    sl_scores scores = {0};
    add(&scores, key, response);
    return scores;
}

static void assert_near(double found, double expected) {
    if (!(fabs(found - expected) < 1e-9))
        fail_with("%.12g is not %.12g", found, expected);
}

static void assert_tally(sl_tally tally, double recalled, double in_key, double precise,
                         double in_response) {
    assert_near(tally.recall_numerator, recalled);
    assert_near(tally.recall_denominator, in_key);
    assert_near(tally.precision_numerator, precise);
    assert_near(tally.precision_denominator, in_response);
}

TEST(a_worked_example) {
    sl_scores scores = score("abc defg", "ab cd fghi");
    assert_tally(scores.tallies[SL_METRIC_MENTIONS], 6, 7, 6, 8);
    assert_tally(scores.tallies[SL_METRIC_MUC], 2, 5, 2, 5);
    assert_tally(scores.tallies[SL_METRIC_BCUB], 5. / 3 + 5. / 4, 7, 4, 8);
    assert_tally(scores.tallies[SL_METRIC_CEAFM], 4, 7, 4, 8);
    assert_tally(scores.tallies[SL_METRIC_CEAFE], 1.3, 2, 1.3, 3);
    assert_tally(scores.tallies[SL_METRIC_LEA], 1 + 4. / 6, 7, 2 + 4. / 6, 8);
    assert_tally(scores.tallies[SL_METRIC_BLANC], 2, 9, 2, 8);
    assert_tally(scores.non_links, 8, 12, 8, 20);
    assert_near(sl_scores_measure(&scores, SL_METRIC_BLANC).f1, (4. / 17 + 0.5) / 2);
    assert_near(sl_scores_conll(&scores).f1, (0.4 + 5. / 11 + 0.52) / 3);
    add(&scores, "ab", "");
    assert_tally(scores.tallies[SL_METRIC_MUC], 2, 6, 2, 5);
}

TEST(empty_sides_score_zero_and_blanc_uses_the_kinds_in_the_key) {
    sl_scores none[] = {score("", ""), score("ab", ""), score("", "ab")};
    for (int i = 0; i < SL_COUNT(none); i++)
        for (int metric = 0; metric < SL_METRIC_COUNT; metric++)
            assert_near(sl_scores_measure(&none[i], (sl_metric)metric).f1, 0);
    sl_scores apart = score("a b c", "ab c"), together = score("abc", "ab c");
    assert_near(sl_scores_measure(&apart, SL_METRIC_BLANC).f1, 0.8);
    assert_near(sl_scores_measure(&together, SL_METRIC_BLANC).f1, 0.5);
    assert_tally(apart.tallies[SL_METRIC_LEA], 1, 3, 1, 3);
}

TEST(a_repeated_response_span_stays_in_its_first_cluster) {
    sl_scores repeated = score("abc de", "aab a bde"), plain = score("abc de", "ab de");
    assert_memory_equal(&repeated, &plain, sizeof plain);
}

TEST(a_span_in_two_key_clusters_counts_as_in_the_reference_scorer) {
    sl_scores scores = score("ab bc", "ab bc");
    assert_tally(scores.tallies[SL_METRIC_MENTIONS], 3, 3, 3, 3);
    assert_tally(scores.tallies[SL_METRIC_MUC], 0, 2, 0, 1);
    assert_tally(scores.tallies[SL_METRIC_BCUB], 2, 4, 2.5, 3);
    assert_tally(scores.tallies[SL_METRIC_CEAFM], 3, 4, 3, 3);
    assert_tally(scores.tallies[SL_METRIC_LEA], 2, 4, 0, 3);
}

enum { SPANS = 8, CLUSTERS = 4 };

/* Gives each span a set of clusters, as bits, and writes the result for `parse`. */
static void draw_side(sl_random *random, bool may_share, int *sets, char *text) {
    for (int span = 0; span < SPANS; span++)
        sets[span] = may_share ? (int)sl_random_below(random, 1 << CLUSTERS)
                               : (1 << sl_random_below(random, CLUSTERS + 1)) / 2;
    char *at = text;
    for (int cluster = 0; cluster < CLUSTERS; cluster++) {
        for (int span = 0, members = 0; span < SPANS; span++) {
            if (!(sets[span] >> cluster & 1))
                continue;
            if (members++ == 0 && at > text)
                *at++ = ' ';
            *at++ = (char)('a' + span);
        }
    }
    *at = '\0';
}

static bool in_different_clusters(int a, int b) {
    return a && b && ((a | b) & ((a | b) - 1));
}

static void count_pair(sl_tally *tally, bool in_key, bool in_response) {
    tally->recall_numerator += in_key && in_response;
    tally->precision_numerator += in_key && in_response;
    tally->recall_denominator += in_key;
    tally->precision_denominator += in_response;
}

TEST(blanc_equals_a_count_of_every_pair) {
    sl_random random = {1};
    for (int round = 0; round < 2000; round++) {
        int key[SPANS], response[SPANS];
        char key_text[64], response_text[64];
        draw_side(&random, round % 2, key, key_text);
        draw_side(&random, false, response, response_text);
        sl_tally links = {0}, non_links = {0};
        for (int a = 0; a < SPANS; a++) {
            for (int b = a; b < SPANS; b++) {
                if (a < b)
                    count_pair(&links, key[a] & key[b], response[a] & response[b]);
                count_pair(&non_links, in_different_clusters(key[a], key[b]),
                           in_different_clusters(response[a], response[b]));
            }
        }
        sl_scores scores = score(key_text, response_text);
        assert_memory_equal(&scores.tallies[SL_METRIC_BLANC], &links, sizeof links);
        assert_memory_equal(&scores.non_links, &non_links, sizeof non_links);
    }
}

enum { SIDE = 9 };

/* By dynamic programming over the sets of columns taken. */
static int64_t heaviest(const sl_edge *edges, int64_t count) {
    int64_t best[1 << SIDE] = {0}, before_row[1 << SIDE] = {0};
    for (int64_t i = 0; i < count; i++) {
        if (i > 0 && edges[i].row != edges[i - 1].row)
            memcpy(before_row, best, sizeof best);
        for (int set = 0, bit = 1 << edges[i].column; set < 1 << SIDE; set++)
            if (set & bit)
                best[set] = sl_max(best[set], before_row[set ^ bit] + edges[i].weight);
    }
    return best[(1 << SIDE) - 1];
}

TEST(the_matching_is_the_heaviest) {
    sl_error error;
    sl_random random = {2};
    for (int round = 0; round < 3000; round++) {
        sl_edge edges[SIDE * SIDE];
        int64_t count = 0, sum = 0, most = round % 2 ? 3 : 1000;
        for (int cell = 0; cell < SIDE * SIDE; cell++)
            if (sl_random_below(&random, 1 + round % 5) == 0)
                edges[count++] =
                    (sl_edge){cell / SIDE, cell % SIDE, sl_random_below(&random, most), false};
        assert_ok(sl_match(edges, count, SIDE, SIDE, &error));
        int rows[SIDE] = {0}, columns[SIDE] = {0};
        for (int64_t i = 0; i < count; i++) {
            if (!edges[i].chosen)
                continue;
            assert_int_equal(rows[edges[i].row]++ + columns[edges[i].column]++, 0);
            sum += edges[i].weight;
        }
        assert_int_equal(sum, heaviest(edges, count));
    }
}

TEST(ten_thousand_clusters_in_one_component) {
    enum { MENTIONS = 50000, SIZE = 5, COUNT = MENTIONS / SIZE };
    static sl_mention in_key[MENTIONS], in_response[MENTIONS];
    for (int32_t i = 0; i < MENTIONS; i++) {
        in_key[i] = (sl_mention){.start = i, .end = i, .cluster = i / SIZE};
        in_response[i] = (sl_mention){.start = i + 2, .end = i + 2, .cluster = i / SIZE};
    }
    sl_error error;
    sl_scores scores = {0};
    assert_ok(sl_scores_add(&scores, &(sl_clusters){in_key, MENTIONS, MENTIONS, COUNT},
                            &(sl_clusters){in_response, MENTIONS, MENTIONS, COUNT}, &error));
    assert_tally(scores.tallies[SL_METRIC_CEAFM], 3 * COUNT, MENTIONS, 3 * COUNT, MENTIONS);
    assert_near(sl_scores_measure(&scores, SL_METRIC_CEAFE).f1, 0.6);
}

TEST(singletons_are_counted_or_dropped) {
    sl_mention storage[3][16];
    sl_clusters key = parse("a bc dd efg h", storage[0]), response = parse("ab", storage[1]);
    sl_singletons singletons = {.drop = false};
    sl_singletons_apply(&singletons, false, &key, &response);
    assert_int_equal(singletons.in_key, 3);
    assert_int_equal(singletons.in_response, 0);
    sl_singletons_apply(&(sl_singletons){.drop = true}, false, &key, &response);
    sl_clusters expected = parse("bc efg", storage[2]);
    assert_int_equal(key.count, 2);
    assert_int_equal(key.mention_count, 5);
    assert_memory_equal(key.mentions, expected.mentions, 5 * sizeof(sl_mention));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worked_example),
        cmocka_unit_test(empty_sides_score_zero_and_blanc_uses_the_kinds_in_the_key),
        cmocka_unit_test(a_repeated_response_span_stays_in_its_first_cluster),
        cmocka_unit_test(a_span_in_two_key_clusters_counts_as_in_the_reference_scorer),
        cmocka_unit_test(blanc_equals_a_count_of_every_pair),
        cmocka_unit_test(the_matching_is_the_heaviest),
        cmocka_unit_test(ten_thousand_clusters_in_one_component),
        cmocka_unit_test(singletons_are_counted_or_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
