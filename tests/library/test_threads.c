/* The header's rules for threads. `make test-races` runs this under ThreadSanitizer. */
#include <pthread.h>

#include "tests/library/support.h"

#ifdef __SANITIZE_THREAD__
#define TEAM OPTIONS("threads=1", "prediction.window_words=50")
#else
#define TEAM OPTIONS("threads=2", "prediction.window_words=50")
#endif

/* Half of what the manual asks for. The sanitizers take more. */
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
enum { STACK_BYTES = 8 << 20 };
#else
enum { STACK_BYTES = 512 << 10 };
#endif

enum { THREADS = 4, ROUNDS = 5 };

/* cmocka's assertions are for the main thread, so a worker only counts. */
typedef struct {
    spanlink_model *shared;       /* or NULL, to load its own */
    spanlink_document *predicted; /* which all read */
    const char *expected;
    int agreed;
} worker;

static bool reads_as(const spanlink_document *document, const char *expected) {
    char *json;
    bool same = spanlink_format(document, "jsonl", &json, NULL, NULL) == SPANLINK_OK &&
                strcmp(json, expected) == 0 && spanlink_mention_at(document, 0, 0)->text[0];
    spanlink_string_free(json);
    return same;
}

static void *work(void *context) {
    static const char text[] = STORY STORY STORY;
    worker *w = context;
    spanlink_model *own = NULL;
    if (!w->shared)
        spanlink_load(&own, MODEL, TEAM, NULL, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        spanlink_document *document;
        w->agreed += !spanlink_from_text(&document, "story_0", text, strlen(text), NULL) &&
                     !spanlink_predict(own ? own : w->shared, &document, 1, NULL) &&
                     reads_as(document, w->expected) && reads_as(w->predicted, w->expected);
        spanlink_document_free(document);
    }
    spanlink_model_free(own);
    return NULL;
}

/* The first `sharing` threads use one model, and each other loads its own. */
static void check_threads(int sharing) {
    spanlink_error error;
    spanlink_model *model = load(TEAM, NULL);
    spanlink_document *predicted = story(3);
    assert_succeeds(spanlink_predict(model, &predicted, 1, &error));
    char *expected = formatted(predicted, "jsonl");
    pthread_t threads[THREADS];
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, STACK_BYTES);
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){i < sharing ? model : NULL, predicted, expected, 0};
        assert_int_equal(pthread_create(&threads[i], &small_stack, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(workers[i].agreed, ROUNDS);
    pthread_attr_destroy(&small_stack);
    spanlink_string_free(expected);
    spanlink_document_free(predicted);
    spanlink_model_free(model);
}

TEST(calls_on_one_model_take_turns) {
    check_threads(THREADS);
}

TEST(models_load_and_run_side_by_side) {
    check_threads(1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_on_one_model_take_turns),
        cmocka_unit_test(models_load_and_run_side_by_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
