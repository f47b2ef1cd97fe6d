/* Documents share a pass where the budget has room to spare, and never at the cost of fitting. */
#include "base/array.h"
#include "kernels/cuda.h"
#include "predict/files.h"
#include "predict/kept_work.h"
#include "tests/support/corpus.h"

static void feed(const corpus *c, sl_work_consumer consumer, bool packs) {
    sl_error error;
    sl_batcher batcher = {consumer, .tokenizer = c->rig->spec.tokenizer};
    for (int i = 0; i < DOCUMENTS; i++) {
        assert_ok(sl_batcher_put(&batcher, c->documents[i], &error));
        if (!packs)
            assert_ok(sl_batcher_flush(&batcher, &error));
    }
    assert_ok(sl_batcher_finish(&batcher, SL_OK, &error));
}

typedef struct {
    sl_planner planner;
    bool fits;
    int64_t peak, works, passes, most_pieces;
} outline;

static sl_status count_passes(void *context, sl_work *work, sl_error *error) {
    outline *o = context;
    sl_work_plan plan;
    sl_status status = sl_plan_work(&o->planner, work, &plan, error);
    o->works++;
    o->passes += plan.count;
    o->most_pieces = sl_max(o->most_pieces, work->size.pieces);
    sl_work_plan_free(&plan);
    return status;
}

static outline plan_on(const corpus *c, sl_traits traits, int64_t budget, bool packs) {
    sl_error error;
    const sl_model_spec *spec = &c->rig->spec;
    outline o = {0};
    sl_planning terms = {&spec->config, &spec->architecture, traits, .budget = budget};
    assert_ok(sl_planner_open(&o.planner, terms, &error));
    feed(c, (sl_work_consumer){&o.planner, count_passes, .context = &o}, packs);
    o.fits = o.planner.fits;
    o.peak = sl_planner_peak(&o.planner).bytes;
    sl_planner_close(&o.planner);
    return o;
}

static const int64_t plenty = (int64_t)64 << 30;

TEST(long_documents_are_packed_up_to_what_the_device_gains_from) {
    corpus *c = corpus_open(60, NULL);
    outline cpu = plan_on(c, c->rig->engine.backend.traits, plenty, true);
    outline gpu = plan_on(c, sl_cuda_planning_traits(SL_PRECISION_BF16), plenty, true);
    assert_in_range(cpu.passes, 2, DOCUMENTS / 2);
    assert_in_range(cpu.most_pieces, 1500, 2048);
    assert_in_range(gpu.passes, 1, 2);
    corpus_close(c);
}

static void check_budgets(const corpus *c, sl_traits traits) {
    int64_t least = plan_on(c, traits, 0, false).peak, most = plan_on(c, traits, plenty, true).peak;
    assert_int_equal(plan_on(c, traits, 0, true).peak, least);
    assert_false(plan_on(c, traits, least - 1, true).fits);
    bool halves = false;
    for (int64_t spare = 0; spare < 2 * (most - least); spare = 2 * spare + 1000) {
        outline packed = plan_on(c, traits, least + spare, true);
        assert_true(packed.fits);
        assert_true(packed.peak <= least + spare);
        halves |= packed.works < packed.passes && packed.passes < DOCUMENTS;
    }
    assert_true(halves);
}

TEST(a_job_that_fits_unpacked_fits_packed) {
    for (int sentences = 4; sentences < 100; sentences *= 12) {
        corpus *c = corpus_open(sentences, NULL);
        check_budgets(c, c->rig->engine.backend.traits);
        check_budgets(c, sl_cuda_planning_traits(SL_PRECISION_BF16));
        corpus_close(c);
    }
}

/* Returns the plan's peak. */
static int64_t predict(results *found, int64_t budget, bool packs) {
    sl_engine *engine = &found->corpus->rig->engine;
    sl_predictor predictor = {engine, note_loss, .context = found};
    engine->planner.terms.budget = budget;
    sl_planner_restart(&engine->planner);
    feed(found->corpus, sl_planning_consumer(&engine->planner), packs);
    int64_t peak = sl_planner_peak(&engine->planner).bytes;
    feed(found->corpus, sl_running_consumer(&predictor), packs);
    sl_predictor_close(&predictor);
    assert_int_equal(found->count, DOCUMENTS);
    assert_true(sl_planner_peak(&engine->planner).bytes <= budget);
    return peak;
}

TEST(whole_and_halved_packs_give_each_documents_own_result_in_order) {
    corpus *c = corpus_open(12, NULL);
    results alone = {.corpus = c};
    int64_t peak = predict(&alone, plenty, false);
    const int64_t budgets[] = {plenty, peak + 200000, peak};
    for (int b = 0; b < SL_COUNT(budgets); b++) {
        results packed = {.corpus = c};
        predict(&packed, budgets[b], true);
        for (int i = 0; i < DOCUMENTS; i++)
            assert_near("a loss", packed.losses[i], alone.losses[i], 1e-4 * alone.losses[i]);
    }
    corpus_close(c);
}

TEST(work_that_was_planned_is_not_counted_again_when_it_runs) {
    corpus *c = corpus_open(12, NULL);
    sl_engine *engine = &c->rig->engine;
    sl_predictor predictor = {engine, note_loss, .context = &(results){.corpus = c}};
    int64_t before = engine->planner.measures->counted;
    feed(c, sl_planning_consumer(&engine->planner), true);
    int64_t planned = engine->planner.measures->counted;
    assert_in_range(planned - before, 2, DOCUMENTS / 2);
    feed(c, sl_running_consumer(&predictor), true);
    assert_int_equal(engine->planner.measures->counted, planned);
    sl_predictor_close(&predictor);
    corpus_close(c);
}

/* Returns the plan's peak. */
static int64_t plan_and_keep(const corpus *c, sl_kept_work *kept, int64_t budget) {
    sl_planner *planner = &c->rig->engine.planner;
    planner->terms.budget = budget;
    sl_planner_restart(planner);
    *kept = (sl_kept_work){0};
    feed(c, sl_keeping_consumer(kept, planner), true);
    sl_kept_work_settle(kept);
    assert_true(planner->fits);
    return sl_planner_peak(planner).bytes;
}

static void check_keeping(const char *const *settings) {
    sl_error error;
    sl_kept_work kept;
    corpus *c = corpus_open(12, settings);
    results read_twice = {.corpus = c}, read_once = {.corpus = c};
    int64_t peak = predict(&read_twice, plenty, true);
    sl_predictor predictor = {&c->rig->engine, note_loss, .context = &read_once};
    int64_t with_kept = plan_and_keep(c, &kept, plenty);
    assert_true(kept.bytes > 0);
    assert_int_equal(with_kept, peak + kept.bytes);
    assert_ok(sl_kept_work_feed(&kept, sl_running_consumer(&predictor), &error));
    assert_memory_equal(read_once.losses, read_twice.losses, sizeof read_once.losses);
    sl_kept_work_drop(&kept);
    assert_true(plan_and_keep(c, &kept, with_kept - 1) <= peak);
    assert_true(kept.incomplete);
    sl_predictor_close(&predictor);
    corpus_close(c);
}

TEST(work_is_kept_only_in_memory_that_the_plan_can_spare) {
    check_keeping(NULL);
    check_keeping(SETTINGS("prediction.window_words=90"));
}

static void remove_input(void *path, const sl_progress *progress) {
    if (strcmp(progress->task, "predicting") == 0)
        remove(path);
}

static sl_status count_document(void *count, sl_document *document, const sl_decoded *decoded,
                                sl_error *error) {
    (void)document, (void)decoded, (void)error;
    ++*(int *)count;
    return SL_OK;
}

/* The file is removed between planning and running. */
static bool is_read_once(const char *line, int times) {
    sl_error error;
    sl_text lines = {0};
    for (int i = 0; i < times; i++)
        sl_text_add(&lines, line);
    sl_path path = scratch_file("once.jsonl", lines.data);
    sl_path model = reference_path("coarse_to_fine", "model.tar.gz");
    sl_outputs outputs = sl_outputs_of(NULL, NULL);
    sl_files files = {.model = model.text,
                      .inputs = (const char *[]){path.text},
                      .input_count = 1,
                      .reading = {.outputs = &outputs},
                      .devices = {.device = SL_DEVICE_CPU, .threads = 1}};
    sl_log log = {.progress = remove_input, .context = path.text};
    int count = 0;
    sl_text_free(&lines);
    if (sl_files_predict(&files, count_document, &count, &log, &error) == SL_OK)
        assert_int_equal(count, times);
    else
        assert_non_null(strstr(error.message, "cannot open"));
    return count > 0;
}

TEST(a_file_is_read_once_unless_it_is_large_or_has_warnings) {
    assert_true(is_read_once("{\"text\": \"She left.\"}\n", 100));
    assert_false(is_read_once("{\"text\": \"She left.\"}\n", 10000));
    assert_false(is_read_once("{\"text\": \"Zo\xeb left.\"}\n", 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_documents_are_packed_up_to_what_the_device_gains_from),
        cmocka_unit_test(a_job_that_fits_unpacked_fits_packed),
        cmocka_unit_test(whole_and_halved_packs_give_each_documents_own_result_in_order),
        cmocka_unit_test(work_that_was_planned_is_not_counted_again_when_it_runs),
        cmocka_unit_test(work_is_kept_only_in_memory_that_the_plan_can_spare),
        cmocka_unit_test(a_file_is_read_once_unless_it_is_large_or_has_warnings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
