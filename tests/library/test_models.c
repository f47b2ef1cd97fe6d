/* Options, budgets, listeners, and life inside another program. */
#include <fenv.h>
#include <locale.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/library/support.h"

static void assert_refused(const char *const *options, spanlink_status status, const char *part) {
    spanlink_error error;
    spanlink_model *model = (spanlink_model *)&error;
    assert_status(spanlink_load(&model, MODEL, options, NULL, &error), status, part);
    assert_null(model);
}

TEST(bad_options_are_named) {
    static const char *const cases[][2] = {
        {"budget=14", "option budget=14: 14 is not a size"},
        {"buget=1GiB", "KEY is budget"},
        {"format=html", "KEY is budget"},
        {"threads=0", "from 1 to 1024"},
        {"wait=1", "true or false"},
        {"report_waits=yes", "true or false"},
        {"device=gpu", "unknown device"},
        {"model.span_per_word=1", "model.spans_per_word"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_refused(OPTIONS(cases[i][0]), SPANLINK_ERROR_USAGE, cases[i][1]);
    spanlink_error error;
    spanlink_model *model;
    assert_status(spanlink_load(&model, "nowhere", NULL, NULL, &error), SPANLINK_ERROR,
                  "nowhere: no such model");
    assert_string_equal(spanlink_version(), SPANLINK_VERSION);
}

TEST(a_model_names_its_device) {
    spanlink_model *model = load(OPTIONS("threads=1"), NULL);
    assert_string_equal(spanlink_model_device(model), "cpu");
    spanlink_model_free(model);
    assert_null(spanlink_model_device(NULL));
}

TEST(the_budget_is_the_models_own) {
    enum { BALLAST = 200 << 20 };
    volatile char *ballast = malloc(BALLAST);
    for (int i = 0; i < BALLAST; i += 4096)
        ballast[i] = 1;
    spanlink_model_free(load(OPTIONS("budget=150MiB", "threads=1"), NULL));
    assert_refused(OPTIONS("budget=150MiB", "threads=1", "whole_process=true"),
                   SPANLINK_ERROR_BUDGET, "but the budget is 150.0 MiB");
    assert_refused(OPTIONS("budget=150MiB", "threads=1", "words=200000"), SPANLINK_ERROR_BUDGET,
                   "These would fit");
    free((void *)ballast);
}

typedef struct {
    spanlink_model *model;
    int notes, questions, stop_at;
    int64_t done, total;
    spanlink_status inner;
    char decimal_point;
} heard;

static void on_message(void *context, bool is_warning, const char *text) {
    heard *h = context;
    h->notes += !is_warning && strstr(text, "Running on cpu");
    h->decimal_point = *localeconv()->decimal_point;
}

static void on_progress(void *context, const char *task, const char *unit, int64_t done,
                        int64_t total) {
    heard *h = context;
    assert_string_equal(task, "predicting");
    assert_string_equal(unit, "words");
    h->done = done;
    h->total = total;
    if (h->model)
        h->inner = spanlink_predict(h->model, NULL, 0, NULL);
}

static bool on_question(void *context) {
    heard *h = context;
    return ++h->questions == h->stop_at;
}

TEST(a_refusal_comes_before_any_work_and_leaves_the_model_as_it_was) {
    spanlink_error error;
    heard h = {0};
    spanlink_model *model = load(OPTIONS("budget=112MiB", "threads=1"),
                                 &(spanlink_listener){.progress = on_progress, .context = &h});
    char *expected = story_as_json(model, 2);
    spanlink_document *documents[] = {story(1), story(400)};
    h.total = 0;
    assert_status(spanlink_predict(model, documents, 2, &error), SPANLINK_ERROR_BUDGET,
                  "story_0, words");
    assert_int_equal(h.total, 0);
    assert_int_equal(spanlink_cluster_count(documents[0]), 0);
    assert_predicts(model, 2, expected);
    spanlink_string_free(expected);
    spanlink_document_free(documents[0]);
    spanlink_document_free(documents[1]);
    spanlink_model_free(model);
}

TEST(a_listener_hears_all_and_can_stop_a_call) {
    spanlink_error error;
    heard h = {.stop_at = 1};
    spanlink_listener listener = {on_message, on_progress, on_question, &h};
    spanlink_model *model;
    assert_status(spanlink_load(&model, MODEL, OPTIONS("threads=1"), &listener, &error),
                  SPANLINK_STOPPED, "stopped");
    h = (heard){0};
    h.model = model = load(OPTIONS("prediction.window_words=40"), &listener);
    assert_int_equal(h.notes, 1);
    char *expected = story_as_json(model, 4);
    assert_int_equal(h.done, 4 * 23);
    assert_int_equal(h.total, 4 * 23);
    assert_int_equal(h.inner, SPANLINK_ERROR_USAGE);
    spanlink_document *document = story(4);
    h.stop_at = h.questions + 1;
    assert_status(spanlink_predict(model, &document, 1, &error), SPANLINK_STOPPED, "stopped");
    assert_predicts(model, 4, expected);
    spanlink_string_free(expected);
    spanlink_document_free(document);
    spanlink_model_free(model);
}

TEST(the_callers_locale_changes_nothing_and_is_kept) {
    const char *const *options = OPTIONS("budget=0.9GiB", "model.spans_per_word=0.7");
    spanlink_model *model = load(options, NULL);
    char *expected = story_as_json(model, 1);
    spanlink_model_free(model);
    const char *build = getenv("SPANLINK_BUILD");
    setenv("LOCPATH", sl_path_join(build ? build : "build", "locales").text, 1);
    bool has_locale = setlocale(LC_ALL, "de_DE");
    unsetenv("LOCPATH");
    heard h = {0};
    model = load(options, &(spanlink_listener){.message = on_message, .context = &h});
    assert_predicts(model, 1, expected);
    char afterwards = *localeconv()->decimal_point;
    setlocale(LC_ALL, "C");
    spanlink_model_free(model);
    spanlink_string_free(expected);
    if (!has_locale)
        skip();
    assert_int_equal(h.decimal_point, ',');
    assert_int_equal(afterwards, ',');
}

TEST(the_callers_rounding_changes_nothing_and_is_kept) {
    const char *const *options = OPTIONS("precision=int8", "threads=2");
    spanlink_model *model = load(options, NULL);
    char *expected = story_as_json(model, 3);
    spanlink_model_free(model);
    fesetround(FE_UPWARD);
    model = load(options, NULL);
    char *found = story_as_json(model, 3);
    int afterwards = fegetround();
    fesetround(FE_TONEAREST);
    assert_string_equal(found, expected);
    assert_int_equal(afterwards, FE_UPWARD);
    spanlink_string_free(expected);
    spanlink_string_free(found);
    spanlink_model_free(model);
}

TEST(a_forked_child_goes_on_with_the_model) {
    spanlink_model *model = load(OPTIONS("threads=2"), NULL);
    char *expected = story_as_json(model, 3);
    pid_t child = fork();
    if (child == 0) {
        alarm(120);
        _exit(strcmp(story_as_json(model, 3), expected) != 0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    spanlink_string_free(expected);
    spanlink_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_options_are_named),
        cmocka_unit_test(a_model_names_its_device),
        cmocka_unit_test(the_budget_is_the_models_own),
        cmocka_unit_test(a_refusal_comes_before_any_work_and_leaves_the_model_as_it_was),
        cmocka_unit_test(a_listener_hears_all_and_can_stop_a_call),
        cmocka_unit_test(the_callers_locale_changes_nothing_and_is_kept),
        cmocka_unit_test(the_callers_rounding_changes_nothing_and_is_kept),
        cmocka_unit_test(a_forked_child_goes_on_with_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
