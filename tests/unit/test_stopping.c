/* A prediction can be stopped before any of its operations, and the next one is none the worse. */
#include "data/reader.h"
#include "predict/predictor.h"
#include "tests/support/device.h"

typedef struct {
    int64_t questions, stop_from;
    double loss;
} trial;

static bool should_stop(void *context) {
    trial *t = context;
    return ++t->questions > t->stop_from;
}

static sl_status add_loss(void *context, sl_document *document, const sl_decoded *prediction,
                          sl_error *error) {
    (void)document, (void)error;
    ((trial *)context)->loss += prediction->loss;
    return SL_OK;
}

static sl_status predict(rig *r, const sl_document *document, trial *t) {
    sl_error error;
    sl_log log = {.should_stop = should_stop, .context = t};
    sl_predictor predictor = {&r->engine, add_loss, t, .log = &log};
    sl_batcher batcher = {sl_running_consumer(&predictor), r->spec.tokenizer, .log = &log};
    r->engine.backend.log = &log;
    sl_status status = sl_batcher_put(&batcher, *document, &error);
    if (status == SL_OK)
        status = sl_batcher_put(&batcher, *document, &error);
    status = sl_batcher_finish(&batcher, status, &error);
    sl_predictor_close(&predictor);
    r->engine.backend.log = NULL;
    return status;
}

static void check_stops(const char *const *settings) {
    sl_error error;
    sl_reader *reader;
    sl_document document;
    rig *r = rig_open((rig_options){"coarse_to_fine", settings, .threads = 1});
    assert_ok(sl_reader_open(&reader, FIXTURES "two_speakers.jsonl", (sl_read_options){0}, &error));
    assert_ok(sl_reader_next(reader, &document, &(bool){0}, &error));
    trial whole = {.stop_from = INT64_MAX}, again = whole;
    assert_int_equal(predict(r, &document, &whole), SL_OK);
    assert_true(whole.questions > 50 && whole.loss > 0);
    for (int64_t question = 0; question < whole.questions; question++)
        assert_int_equal(predict(r, &document, &(trial){.stop_from = question}), SL_STOPPED);
    assert_int_equal(predict(r, &document, &again), SL_OK);
    assert_true(again.loss == whole.loss);
    sl_document_free(&document);
    sl_reader_close(reader);
    rig_close(r);
}

TEST(in_a_pack) {
    check_stops(SETTINGS("prediction.mention_threshold=-5"));
}

TEST(in_windows) {
    check_stops(SETTINGS("prediction.window_words=7"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(in_a_pack), cmocka_unit_test(in_windows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
