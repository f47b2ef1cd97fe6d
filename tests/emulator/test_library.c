/* The public interface on an emulated card, which a process may share among models and threads. */
#include <pthread.h>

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

TEST(any_thread_gets_the_cpus_clusters_from_the_models_card) {
    setenv("SPANLINK_EMULATOR_CARDS", "8.0:4000,8.0:4000", 1);
    spanlink_model *on_cpu = load(OPTIONS("threads=1"), NULL);
    spanlink_model *on_card = load(ON_CARD("device=cuda:1"), NULL);
    char *expected = resolved_on_another_thread(on_cpu);
    char *found = resolved_on_another_thread(on_card);
    assert_string_equal(found, expected);
    spanlink_string_free(expected);
    spanlink_string_free(found);
    spanlink_model_free(on_cpu);
    spanlink_model_free(on_card);
}

/* The emulator says that nobody had the card before, as a driver would to two loads in a race. */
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_thread_gets_the_cpus_clusters_from_the_models_card),
        cmocka_unit_test(a_load_that_fails_leaves_the_card_to_its_other_users),
        cmocka_unit_test(a_model_goes_on_after_it_was_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
