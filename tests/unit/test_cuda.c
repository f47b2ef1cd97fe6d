/* The plug-in's loader, the traits for planning and the self-check, which need no toolkit. */
#include <dlfcn.h>

#include "kernels/cuda.h"
#include "kernels/self_check.h"
#include "tests/support/testing.h"

/* A plug-in that the user named is never passed over in silence. */
static void check_refused(const char *plugin, const char *message) {
    sl_error error;
    sl_backend backend;
    int count = 1;
    bool expected = true;
    setenv("SPANLINK_CUDA_PLUGIN", plugin, 1);
    assert_fails_with(sl_cuda_count(&count, &expected, &error), message);
    assert_int_equal(count, 0);
    assert_false(expected);
    assert_fails_with(sl_cuda_open(&backend, 0, SL_PRECISION_AUTO, true, &error), message);
    assert_null(backend.ops);
}

TEST(a_missing_plugin_is_named) {
    check_refused("missing.so", "missing.so: no such file");
}

TEST(a_file_that_is_no_library_is_refused) {
    sl_path path = scratch_file("text.so", "text");
    check_refused(path.text, "cannot load the CUDA plug-in");
}

TEST(another_library_is_refused) {
    Dl_info other;
    assert_true(dladdr(dlsym(RTLD_DEFAULT, "_cmocka_run_group_tests"), &other));
    check_refused(other.dli_fname, "is not the CUDA plug-in of this version");
}

TEST(a_plan_for_any_card_has_16_bit_activations) {
    sl_traits any = sl_cuda_planning_traits(SL_PRECISION_AUTO);
    sl_traits tf32 = sl_cuda_planning_traits(SL_PRECISION_TF32);
    assert_int_equal(sl_type_size(sl_activation_type(&any)), 2);
    assert_int_equal(sl_activation_type(&tf32), SL_F32);
    assert_false(any.on_host);
}

/* The starts between the first and the last do not count. */
static int64_t scratch_for(const sl_traits *traits, sl_segments segments, int64_t rows,
                           int64_t reach, bool backward) {
    static int32_t starts[64];
    starts[segments.count] = (int32_t)rows;
    segments.starts = starts;
    return sl_attention_scratch(traits, segments, 1024, reach, backward);
}

static void check_less_needs_no_more(const sl_traits *traits, sl_segments all, int64_t rows,
                                     int64_t reach, bool backward) {
    sl_segments fewer = all, shorter = all;
    fewer.count--;
    shorter.longest--;
    int64_t needed = scratch_for(traits, all, rows, reach, backward);
    assert_true(scratch_for(traits, fewer, rows, reach, backward) <= needed);
    assert_true(scratch_for(traits, shorter, rows, reach, backward) <= needed);
    assert_true(scratch_for(traits, all, rows - 1, reach, backward) <= needed);
    assert_true(scratch_for(traits, all, rows, reach / 2, backward) <= needed);
}

/* Or a plan for the longest document would not hold for the others. */
TEST(fewer_or_shorter_segments_never_need_more_scratch) {
    sl_traits traits = sl_cuda_planning_traits(SL_PRECISION_AUTO);
    for (int64_t heads = 1; heads <= 16; heads++)
        for (int64_t count = 2; count <= 40; count++)
            for (int64_t longest = 2; longest <= 600; longest++) {
                sl_segments all = {.count = count, .longest = longest, .heads = heads};
                for (int64_t reach = 0; reach <= 2 * longest; reach += longest) {
                    check_less_needs_no_more(&traits, all, count * longest, reach, true);
                    check_less_needs_no_more(&traits, all, count + longest, reach, true);
                    check_less_needs_no_more(&traits, all, count * longest, reach, false);
                }
            }
}

TEST(short_segments_need_no_more_scratch_than_full_ones_with_as_many_pieces) {
    sl_traits traits = sl_cuda_planning_traits(SL_PRECISION_AUTO);
    for (int64_t count = 1; count <= 16; count++) {
        sl_segments full = {.count = count, .longest = 512, .heads = 16};
        int64_t needed = scratch_for(&traits, full, count * 512, 0, true);
        for (int64_t longest = 160; longest < 512; longest++) {
            sl_segments many = {.count = 60, .longest = longest, .heads = 16};
            assert_true(scratch_for(&traits, many, count * 512, 0, true) <= needed);
        }
    }
}

TEST(the_self_checks_numbers_are_the_cpus) {
    const char *const instruction_sets[] = {"baseline", NULL};
    for (int i = 0; i < 2; i++) {
        sl_error error;
        sl_backend cpu;
        sl_mismatch wrong;
        assert_ok(sl_cpu_open(&cpu, 1, instruction_sets[i], &error));
        assert_ok(sl_self_check(&cpu, &wrong, &error));
        sl_backend_close(&cpu);
        if (wrong.subject)
            fail_msg("%s: {%.8g, %.8g}", wrong.subject, wrong.found.length, wrong.found.projection);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_plugin_is_named),
        cmocka_unit_test(a_file_that_is_no_library_is_refused),
        cmocka_unit_test(another_library_is_refused),
        cmocka_unit_test(a_plan_for_any_card_has_16_bit_activations),
        cmocka_unit_test(fewer_or_shorter_segments_never_need_more_scratch),
        cmocka_unit_test(short_segments_need_no_more_scratch_than_full_ones_with_as_many_pieces),
        cmocka_unit_test(the_self_checks_numbers_are_the_cpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
