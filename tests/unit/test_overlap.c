/* While a card runs one piece of work, the calling thread delivers the one before and makes the
 * next. The CPU's back end plays the card, and each pass waits at a gate until the test opens it.
 */
#include <semaphore.h>
#include <signal.h>

#include "tests/support/corpus.h"

typedef struct {
    corpus *corpus;
    const sl_operations *real;
    sl_operations gated;
    pthread_t caller;
    sem_t gate;
    atomic_int in_background, on_caller, with_signals; /* passes */
    int failing_pass;                                  /* in the background, from 1 */

    results found;
    int failing_document; /* from 1 */
    bool stop;
    int waits_after_stop;
    sl_log log;
    sl_predictor predictor;
    sl_batcher batcher;
} stage;

static stage s;

static bool is_caller(void) {
    return pthread_equal(pthread_self(), s.caller);
}

static void begin(sl_backend *backend) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    if (is_caller()) {
        s.on_caller++;
    } else {
        s.in_background++;
        s.with_signals += !sigismember(&blocked, SIGINT);
        sem_wait(&s.gate);
    }
    s.real->begin(backend);
}

static sl_status finish(sl_backend *backend, sl_error *error) {
    SL_TRY(s.real->finish(backend, error));
    return !is_caller() && s.in_background == s.failing_pass ? sl_fail(error, "the card fell off")
                                                             : SL_OK;
}

static sl_status receive(void *context, sl_document *document, const sl_decoded *decoded,
                         sl_error *error) {
    assert_true(is_caller());
    SL_TRY(note_loss(context, document, decoded, error));
    return s.found.count == s.failing_document ? sl_fail(error, "the pipe is closed") : SL_OK;
}

static bool should_stop(void *context) {
    (void)context;
    assert_true(is_caller());
    return s.stop;
}

static void open_stage(corpus *c, bool as_card) {
    sl_engine *engine = &c->rig->engine;
    s = (stage){c,
                engine->backend.ops,
                *engine->backend.ops,
                .caller = pthread_self(),
                .found = {.corpus = c},
                .log = {.should_stop = should_stop}};
    sem_init(&s.gate, 0, 0);
    s.gated.begin = begin;
    s.gated.finish = finish;
    engine->backend.ops = &s.gated;
    engine->backend.log = &s.log;
    engine->backend.traits.on_host = !as_card;
    s.predictor = (sl_predictor){engine, receive, &s.found, .log = &s.log};
    s.batcher =
        (sl_batcher){sl_running_consumer(&s.predictor), c->rig->spec.tokenizer, .log = &s.log};
}

static void close_stage(void) {
    sl_backend *backend = &s.corpus->rig->engine.backend;
    assert_null(s.predictor.pending);
    assert_int_equal(s.with_signals, 0);
    sl_predictor_close(&s.predictor);
    backend->ops = s.real;
    backend->traits.on_host = true;
    sem_destroy(&s.gate);
}

/* With the gate open. */
static sl_status predict_all(sl_error *error) {
    sl_status status = SL_OK;
    for (int i = 0; i < 10 * DOCUMENTS; i++)
        sem_post(&s.gate);
    for (int i = 0; i < DOCUMENTS && status == SL_OK; i++)
        status = sl_batcher_put(&s.batcher, s.corpus->documents[i], error);
    return sl_batcher_finish(&s.batcher, status, error);
}

TEST(the_host_delivers_and_reads_on_while_a_pass_has_not_ended) {
    sl_error error;
    corpus *c = corpus_open(20, NULL);
    open_stage(c, true);
    int held = 0;
    for (int i = 0; i < DOCUMENTS; i++) {
        const sl_pending *before = s.predictor.pending;
        assert_ok(sl_batcher_put(&s.batcher, c->documents[i], &error));
        if (s.predictor.pending == before)
            continue;
        /* Document i has been cut into pieces, and waits for the next pack. */
        assert_int_equal(s.batcher.waiting.count, 1);
        assert_int_equal(s.found.count, i - s.predictor.pending->work.count);
        held++;
        sem_post(&s.gate);
    }
    sem_post(&s.gate);
    assert_ok(sl_batcher_flush(&s.batcher, &error));
    assert_true(held >= 2);
    assert_int_equal(s.found.count, DOCUMENTS);
    assert_int_equal(s.on_caller, 0);
    close_stage();
    corpus_close(c);
}

static void check_results(const char *const *settings) {
    sl_error error;
    corpus *c = corpus_open(12, settings);
    open_stage(c, false);
    assert_ok(predict_all(&error));
    assert_int_equal(s.in_background, 0);
    results in_turn = s.found;
    close_stage();
    open_stage(c, true);
    assert_ok(predict_all(&error));
    assert_true(s.in_background >= 2);
    assert_int_equal(s.found.count, DOCUMENTS);
    assert_memory_equal(s.found.losses, in_turn.losses, sizeof in_turn.losses);
    close_stage();
    corpus_close(c);
}

TEST(a_cpu_starts_no_thread_and_has_the_same_results) {
    check_results(NULL);
    check_results(SETTINGS("prediction.window_words=90"));
}

TEST(a_flush_gives_every_answer_and_a_lone_document_takes_no_thread) {
    sl_error error;
    corpus *c = corpus_open(2, NULL);
    open_stage(c, true);
    for (int i = 0; i < 3; i++) {
        assert_ok(sl_batcher_put(&s.batcher, c->documents[i], &error));
        assert_ok(sl_batcher_flush(&s.batcher, &error));
        assert_int_equal(s.found.count, i + 1);
    }
    assert_int_equal(s.in_background, 0);
    close_stage();
    corpus_close(c);
}

/* Returns how many documents the first pass has, and leaves that at the gate. */
static int start_first_pass(void) {
    sl_error error;
    for (int i = 0; !s.predictor.pending; i++)
        assert_ok(sl_batcher_put(&s.batcher, s.corpus->documents[i], &error));
    return (int)s.predictor.pending->work.count;
}

TEST(everything_before_a_failure_is_delivered_and_nothing_after) {
    sl_error error;
    corpus *c = corpus_open(20, NULL);
    open_stage(c, true);
    int first_pack = start_first_pass();
    sem_post(&s.gate);
    sem_post(&s.gate);
    assert_fails_with(sl_batcher_finish(&s.batcher, sl_fail(&error, "a bad record"), &error),
                      "a bad record");
    assert_int_equal(s.found.count, first_pack + 1);
    close_stage();

    open_stage(c, true);
    s.failing_pass = 2;
    assert_fails_with(predict_all(&error), "the card fell off");
    assert_int_equal(s.found.count, first_pack);
    assert_int_equal(s.in_background, 2);
    close_stage();

    open_stage(c, true);
    s.failing_document = 3;
    assert_fails_with(predict_all(&error), "the pipe is closed");
    assert_int_equal(s.found.count, 3);
    close_stage();
    corpus_close(c);
}

static void *open_gate_once_stopped(void *worker) {
    while (!atomic_load(&((sl_worker *)worker)->stop))
        sched_yield();
    sem_post(&s.gate);
    return NULL;
}

TEST(a_stop_reaches_the_pass_that_is_under_way) {
    sl_error error;
    pthread_t opener;
    corpus *c = corpus_open(20, NULL);
    open_stage(c, true);
    start_first_pass();
    pthread_create(&opener, NULL, open_gate_once_stopped, &s.predictor.pending->worker);
    s.stop = true;
    assert_int_equal(sl_batcher_finish(&s.batcher, SL_OK, &error), SL_STOPPED);
    pthread_join(opener, NULL);
    assert_int_equal(s.found.count, 0);
    close_stage();
    corpus_close(c);
}

static bool is_last_window_waiting(void *context) {
    (void)context;
    return s.stop |= s.batcher.waiting.is_window && s.batcher.waiting.owns_documents;
}

static sl_status wait_while_the_document_lives(void *predictor, sl_error *error) {
    if (s.stop && s.predictor.pending) {
        assert_true(s.batcher.waiting.owns_documents);
        s.waits_after_stop++;
    }
    return sl_running_consumer(predictor).wait(predictor, error);
}

TEST(a_stop_before_the_last_window_waits_for_the_one_before) {
    sl_error error;
    corpus *c = corpus_open(30, SETTINGS("prediction.window_words=90"));
    open_stage(c, true);
    s.log.should_stop = is_last_window_waiting;
    s.batcher.frees_documents = true;
    s.batcher.consumer.wait = wait_while_the_document_lives;
    for (int i = 0; i < 10; i++)
        sem_post(&s.gate);
    sl_status status = sl_batcher_put(&s.batcher, c->documents[0], &error);
    c->documents[0] = (sl_document){0};
    assert_int_equal(sl_batcher_finish(&s.batcher, status, &error), SL_STOPPED);
    assert_int_equal(s.waits_after_stop, 1);
    close_stage();
    corpus_close(c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_host_delivers_and_reads_on_while_a_pass_has_not_ended),
        cmocka_unit_test(a_cpu_starts_no_thread_and_has_the_same_results),
        cmocka_unit_test(a_flush_gives_every_answer_and_a_lone_document_takes_no_thread),
        cmocka_unit_test(everything_before_a_failure_is_delivered_and_nothing_after),
        cmocka_unit_test(a_stop_reaches_the_pass_that_is_under_way),
        cmocka_unit_test(a_stop_before_the_last_window_waits_for_the_one_before),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
