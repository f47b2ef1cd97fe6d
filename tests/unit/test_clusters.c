#include "base/array.h"
#include "data/clusters.h"
#include "tests/support/testing.h"

static sl_clusters grouped(const sl_mention *mentions, int64_t count) {
    sl_error error;
    sl_clusters clusters = {0};
    for (int64_t i = 0; i < count; i++)
        assert_ok(sl_clusters_add(&clusters, mentions[i], &error));
    assert_ok(sl_clusters_group(&clusters, &error));
    return clusters;
}

static void expect(sl_clusters clusters, const sl_mention *mentions, int64_t count) {
    assert_int_equal(clusters.mention_count, count);
    assert_int_equal(clusters.count, mentions[count - 1].cluster + 1);
    assert_memory_equal(clusters.mentions, mentions, (size_t)count * sizeof *mentions);
    sl_clusters_free(&clusters);
}

TEST(clusters_keep_the_order_of_their_first_addition_and_their_repeats) {
    sl_mention given[] = {{9, 9, INT32_MAX, 0.5f},
                          {0, 1, 3, 0},
                          {2, 5, INT32_MAX, 0},
                          {2, 3, INT32_MAX, 0},
                          {0, 1, 3, 0}};
    sl_mention wanted[] = {{2, 3, 0, 0}, {2, 5, 0, 0}, {9, 9, 0, 0.5f}, {0, 1, 1, 0}, {0, 1, 1, 0}};
    expect(grouped(given, SL_COUNT(given)), wanted, SL_COUNT(wanted));
}

TEST(clusters_that_are_in_order_are_still_numbered_from_0_and_counted) {
    sl_mention wanted[] = {{2, 3, 0, 0}, {4, 4, 0, 0}, {0, 1, 1, 0}};
    expect(grouped(wanted, 3), wanted, 3);
    expect(grouped((sl_mention[]){{2, 3, 1, 0}, {4, 4, 1, 0}, {0, 1, 2, 0}}, 3), wanted, 3);
    expect(grouped((sl_mention[]){{2, 3, 0, 0}, {4, 4, 0, 0}, {0, 1, 2, 0}}, 3), wanted, 3);
}

TEST(merging_follows_chains_of_shared_spans) {
    sl_mention given[] = {{7, 7, 0, 0}, {1, 1, 1, 0}, {5, 5, 1, 0}, {2, 2, 2, 0}, {6, 6, 2, 0},
                          {5, 5, 3, 0}, {6, 6, 3, 0}, {0, 0, 4, 0}, {0, 0, 4, 0}};
    sl_mention wanted[] = {{7, 7, 0, 0}, {1, 1, 1, 0}, {2, 2, 1, 0},
                           {5, 5, 1, 0}, {6, 6, 1, 0}, {0, 0, 2, 0}};
    sl_error error;
    int64_t merges = -1;
    sl_clusters clusters = grouped(given, SL_COUNT(given));
    assert_ok(sl_clusters_merge_shared(&clusters, &merges, &error));
    assert_int_equal(merges, 2);
    expect(clusters, wanted, SL_COUNT(wanted));
}

TEST(no_mentions_make_no_clusters) {
    sl_error error;
    int64_t merges = -1;
    sl_clusters clusters = grouped(NULL, 0);
    assert_ok(sl_clusters_merge_shared(&clusters, &merges, &error));
    assert_int_equal(clusters.count, 0);
    assert_int_equal(merges, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clusters_keep_the_order_of_their_first_addition_and_their_repeats),
        cmocka_unit_test(clusters_that_are_in_order_are_still_numbered_from_0_and_counted),
        cmocka_unit_test(merging_follows_chains_of_shared_spans),
        cmocka_unit_test(no_mentions_make_no_clusters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
