/* What the CUDA back end says of drivers and cards that it cannot use, on the emulator. */
#include "kernels/cuda.h"
#include "tests/support/testing.h"

enum { MIB = 1 << 20 };

static int plain_machine(void **state __attribute__((unused))) {
    return unsetenv("SPANLINK_EMULATOR_DRIVER") || unsetenv("SPANLINK_EMULATOR_CARDS") ||
           unsetenv("SPANLINK_EMULATOR_TAKEN");
}

static void expect_no_card(const char *message, bool ordinary) {
    sl_error error;
    sl_backend backend;
    int count;
    bool expected;
    assert_fails_with(sl_cuda_count(&count, &expected, &error), message);
    assert_int_equal(expected, ordinary);
    assert_fails_with(sl_cuda_open(&backend, 0, SL_PRECISION_AUTO, true, &error), message);
}

TEST(no_driver) {
    setenv("SPANLINK_EMULATOR_DRIVER", "missing", 1);
    expect_no_card("no NVIDIA driver is installed", true);
}

TEST(a_driver_too_old) {
    setenv("SPANLINK_EMULATOR_DRIVER", "old", 1);
    expect_no_card("the NVIDIA driver is too old: it supports CUDA 11.4", false);
}

TEST(no_card) {
    setenv("SPANLINK_EMULATOR_CARDS", "", 1);
    expect_no_card("sees no GPU", true);
}

TEST(a_card_too_old) {
    sl_error error;
    sl_backend backend;
    setenv("SPANLINK_EMULATOR_CARDS", "3.7:12000", 1);
    assert_fails_with(sl_cuda_open(&backend, 0, SL_PRECISION_AUTO, true, &error),
                      "is too old: it has compute capability 3.7");
}

TEST(each_card_gets_its_fastest_precision) {
    sl_error error;
    sl_backend backend;
    setenv("SPANLINK_EMULATOR_CARDS", "7.5:15000,9.0:80000", 1);
    for (int card = 0; card < 2; card++) {
        assert_ok(sl_cuda_open(&backend, card, SL_PRECISION_AUTO, true, &error));
        assert_int_equal(backend.traits.precision, card ? SL_PRECISION_BF16 : SL_PRECISION_FP16);
        sl_backend_close(&backend);
    }
    assert_fails_with(sl_cuda_open(&backend, 0, SL_PRECISION_BF16, true, &error), "precision=fp16");
    assert_fails_with(sl_cuda_open(&backend, 2, SL_PRECISION_AUTO, true, &error),
                      "there is no cuda:2");
}

TEST(a_card_already_full) {
    sl_error error;
    sl_backend backend;
    setenv("SPANLINK_EMULATOR_CARDS", "8.0:1000", 1);
    setenv("SPANLINK_EMULATOR_TAKEN", scratch_file("taken", "990").text, 1);
    assert_int_equal(sl_cuda_open(&backend, 0, SL_PRECISION_AUTO, true, &error), SL_ERROR_BUDGET);
    assert_non_null(strstr(error.message, "cuda:0 is too full to start CUDA"));

    scratch_file("taken", "700");
    assert_ok(sl_cuda_open(&backend, 0, SL_PRECISION_AUTO, true, &error));
    assert_int_equal(backend.ops->memory(&backend).free, (1000 - 700 - 128) * MIB);
    assert_int_equal(sl_backend_reserve_lasting(&backend, 200 * MIB, &error), SL_ERROR_BUDGET);
    assert_non_null(strstr(error.message, "too full to allocate 200 MiB"));

    scratch_file("taken", "0");
    assert_ok(sl_backend_reserve_lasting(&backend, 200 * MIB, &error));
    sl_backend_close(&backend);
}

/* Makes each kind of call once. */
static sl_status square(sl_backend *backend, float numbers[4], sl_error *error) {
    SL_TRY(sl_cuda_open(backend, 0, SL_PRECISION_FP32, true, error));
    SL_TRY(sl_backend_reserve_lasting(backend, backend->traits.workspace_bytes, error));
    SL_TRY(sl_backend_reserve_step(backend, 256, error));
    SL_TRY(sl_backend_reserve_step(backend, 1024, error));
    sl_tensor x = sl_take(backend, SL_FOR_SPANS, SL_F32, 2, 2);
    sl_tensor out = sl_take(backend, SL_FOR_SPANS, SL_F32, 2, 2);
    sl_backend_begin(backend);
    backend->ops->memory(backend);
    backend->ops->upload(backend, x, numbers);
    backend->ops->zero(backend, out);
    backend->ops->add(backend, out, x);
    backend->ops->matmul(backend, out, x, x, SL_ACCUMULATE);
    backend->ops->download(backend, numbers, out);
    return sl_backend_finish(backend, error);
}

TEST(every_failed_call_is_reported) {
    int call = 0;
    for (bool failed = true; failed;) {
        sl_error error;
        sl_backend backend;
        float numbers[4] = {1, 2, 3, 4};
        char text[16];
        snprintf(text, sizeof text, "%d", ++call);
        setenv("SPANLINK_EMULATOR_FAIL", text, 1);
        sl_status status = square(&backend, numbers, &error);
        failed = !getenv("SPANLINK_EMULATOR_FAIL");
        unsetenv("SPANLINK_EMULATOR_FAIL");
        sl_backend_close(&backend);
        if (failed)
            assert_fails_with(status, "cuda:0: could not ");
        else
            assert_true(status == SL_OK && numbers[0] == 8 && numbers[3] == 26);
    }
    assert_true(call > 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(no_driver, plain_machine),
        cmocka_unit_test_setup(a_driver_too_old, plain_machine),
        cmocka_unit_test_setup(no_card, plain_machine),
        cmocka_unit_test_setup(a_card_too_old, plain_machine),
        cmocka_unit_test_setup(each_card_gets_its_fastest_precision, plain_machine),
        cmocka_unit_test_setup(a_card_already_full, plain_machine),
        cmocka_unit_test_setup(every_failed_call_is_reported, plain_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
