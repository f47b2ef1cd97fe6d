/* The public interface on an emulated card, which a process may share among models and threads. */
#include <pthread.h>

#include "kernels/cuda.h"
#include "tests/library/support.h"

#define ON_CARD(...) ((const char *const[]){"device=cuda", "precision=fp32", __VA_ARGS__, NULL})

typedef struct {
    spanlink_model *model;
    spanlink_document *document;
    spanlink_status status;
} job;

static void *predict(void *context) {
    job *j = context;
    j->status = spanlink_predict(j->model, &j->document, 1, NULL);
    return NULL;
}

static char *resolved_on_another_thread(spanlink_model *model) {
    job j = {model, story(1), SPANLINK_ERROR};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, predict, &j), 0);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(j.status, SPANLINK_OK);
    assert_true(spanlink_cluster_count(j.document) > 0);
    char *text = formatted(j.document, "text");
    spanlink_document_free(j.document);
    return text;
}

static void *wait_at(void *barrier) {
    pthread_barrier_wait(barrier);
    return NULL;
}

/* It comes first, so that no library has started a thread. */
TEST(the_environment_is_left_alone_while_another_thread_could_read_it) {
    sl_error error;
    pthread_t thread;
    pthread_barrier_t barrier;
    int count;
    assert_ok(sl_cuda_count(&count, &(bool){0}, &error));
    assert_non_null(getenv("CUDA_MODULE_LOADING"));
    unsetenv("CUDA_MODULE_LOADING");
    pthread_barrier_init(&barrier, NULL, 2);
    assert_int_equal(pthread_create(&thread, NULL, wait_at, &barrier), 0);
    assert_ok(sl_cuda_count(&count, &(bool){0}, &error));
    wait_at(&barrier);
    assert_int_equal(pthread_join(thread, NULL), 0);
    pthread_barrier_destroy(&barrier);
    assert_null(getenv("CUDA_MODULE_LOADING"));
}

/* Another thread may have begun to use it since the load found the card unused. */
TEST(a_first_load_that_fails_does_not_end_the_context) {
    spanlink_error error;
    spanlink_model *model;
    sl_memory memory;
    assert_status(spanlink_load(&model, MODEL, ON_CARD("budget=1MiB"), NULL, &error),
                  SPANLINK_ERROR_BUDGET, "but the budget is 1.0 MiB");
    assert_int_equal(
        sl_cuda_look(&(sl_backend){0}, &memory, 0, SL_PRECISION_AUTO, &(sl_error){{0}}), SL_OK);
    assert_int_equal(memory.total - memory.free, 128 << 20);
}

static void count_excesses(void *context, bool is_warning, const char *text) {
    *(int *)context += is_warning && strstr(text, "than was planned");
}

TEST(a_model_is_warned_of_its_own_overshoot_and_not_of_its_callers_memory) {
    sl_error error;
    sl_backend callers;
    int warnings = 0;
    spanlink_listener listener = {count_excesses, NULL, NULL, &warnings};
    spanlink_model *model = load(ON_CARD("words=50"), &listener);
    assert_ok(sl_cuda_open(&callers, 0, SL_PRECISION_FP32, false, &error));
    assert_ok(sl_backend_reserve_lasting(&callers, 200 << 20, &error));
    spanlink_string_free(story_as_json(model, 1));
    assert_int_equal(warnings, 0);
    spanlink_model_free(model);
    sl_backend_close(&callers);

    setenv("SPANLINK_EMULATOR_BLAS", "0,0,600", 1);
    model = load(ON_CARD("device=cuda:1"), &listener);
    for (int i = 0; i < 4; i++)
        spanlink_string_free(story_as_json(model, 1));
    assert_int_equal(warnings, 1);
    spanlink_model_free(model);
    unsetenv("SPANLINK_EMULATOR_BLAS");
}

TEST(any_thread_gets_the_cpus_clusters_from_the_models_card) {
    spanlink_model *on_cpu = load(OPTIONS("threads=1"), NULL);
    spanlink_model *on_card = load(ON_CARD("device=cuda:1"), NULL);
    assert_string_equal(spanlink_model_device(on_card), "cuda:1");
    char *expected = resolved_on_another_thread(on_cpu);
    char *found = resolved_on_another_thread(on_card);
    assert_string_equal(found, expected);
    spanlink_string_free(expected);
    spanlink_string_free(found);
    spanlink_model_free(on_cpu);
    spanlink_model_free(on_card);
}

TEST(a_load_that_fails_leaves_the_card_to_its_other_users) {
    spanlink_error error;
    spanlink_model *model = load(ON_CARD("words=50"), NULL), *other;
    char *expected = story_as_json(model, 1);
    assert_status(spanlink_load(&other, MODEL, ON_CARD("budget=1MiB"), NULL, &error),
                  SPANLINK_ERROR_BUDGET, "but the budget is 1.0 MiB");
    assert_predicts(model, 1, expected);
    setenv("SPANLINK_EMULATOR_FAIL", "4", 1);
    assert_status(spanlink_load(&other, MODEL, ON_CARD("device=cuda:0"), NULL, &error),
                  SPANLINK_ERROR, "cuda:0: could not ");
    assert_predicts(model, 1, expected);
    spanlink_string_free(expected);
    spanlink_model_free(model);
}

static bool on_question(void *context) {
    return *(bool *)context;
}

static void on_progress(void *context, const char *task, const char *unit, int64_t done,
                        int64_t total) {
    (void)task, (void)unit;
    *(bool *)context = done > 0 && done < total;
}

TEST(a_model_goes_on_after_it_was_stopped) {
    spanlink_error error;
    bool stop = false;
    spanlink_model *model = load(ON_CARD("prediction.window_words=40"),
                                 &(spanlink_listener){NULL, on_progress, on_question, &stop});
    char *expected = story_as_json(model, 1);
    spanlink_document *document = story(2000);
    assert_status(spanlink_predict(model, &document, 1, &error), SPANLINK_STOPPED, "stopped");
    stop = false;
    assert_predicts(model, 1, expected);
    spanlink_string_free(expected);
    spanlink_document_free(document);
    spanlink_model_free(model);
}

typedef struct {
    int notes, waits;
} announcements;

static void count_note(void *context, bool is_warning, const char *text) {
    ((announcements *)context)->notes += !is_warning && strstr(text, "waiting for one");
}

static void count_wait(void *context, const char *task, const char *unit, int64_t done,
                       int64_t total) {
    ((announcements *)context)->waits +=
        strstr(task, "waiting for one") && strcmp(unit, "wait") == 0 && done == total;
}

static bool was_announced(void *context) {
    const announcements *heard = context;
    return heard->notes + heard->waits > 0;
}

TEST(a_wait_is_announced_as_a_note_or_on_request_as_a_task) {
    spanlink_error error;
    spanlink_model *model;
    setenv("SPANLINK_EMULATOR_TAKEN", scratch_file("taken", "3990 3990").text, 1);
    for (int asked = 0; asked < 2; asked++) {
        announcements heard = {0};
        spanlink_listener listener = {count_note, count_wait, was_announced, &heard};
        assert_status(spanlink_load(&model, MODEL,
                                    ON_CARD("wait=true", asked ? "report_waits=true" : NULL),
                                    &listener, &error),
                      SPANLINK_STOPPED, "stopped");
        assert_int_equal(heard.notes, !asked);
        assert_int_equal(heard.waits, asked);
    }
    unsetenv("SPANLINK_EMULATOR_TAKEN");
}

int main(void) {
    setenv("SPANLINK_EMULATOR_CARDS", "8.0:4000,8.0:4000", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_environment_is_left_alone_while_another_thread_could_read_it),
        cmocka_unit_test(a_wait_is_announced_as_a_note_or_on_request_as_a_task),
        cmocka_unit_test(a_first_load_that_fails_does_not_end_the_context),
        cmocka_unit_test(a_model_is_warned_of_its_own_overshoot_and_not_of_its_callers_memory),
        cmocka_unit_test(any_thread_gets_the_cpus_clusters_from_the_models_card),
        cmocka_unit_test(a_load_that_fails_leaves_the_card_to_its_other_users),
        cmocka_unit_test(a_model_goes_on_after_it_was_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
