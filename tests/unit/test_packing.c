/* Documents share a pass where the budget has room to spare, and never at the cost of fitting. */
#include "base/array.h"
#include "data/reader.h"
#include "kernels/cuda.h"
#include "predict/predictor.h"
#include "predict/work_plan.h"
#include "tests/support/device.h"

enum { DOCUMENTS = 40 };

typedef struct {
    rig *rig;
    sl_document documents[DOCUMENTS];
} corpus;

/* Of `least` to twice as many sentences, of five words each. */
static corpus *corpus_open(int least) {
    sl_error error;
    corpus *c = calloc(1, sizeof *c);
    sl_text lines = {0};
    if (!c)
        fail_with("out of memory");
    for (int i = 0; i < DOCUMENTS; i++) {
        sl_text_add(&lines, "{\"sentences\": [");
        for (int s = 0; s < least + i * 7 % least; s++)
            sl_text_printf(&lines, "%s[\"%s\", \"saw\", \"the\", \"ferry\", \".\"]", s ? ", " : "",
                           (s + i) % 3 ? "She" : "It");
        sl_text_add(&lines, "]}\n");
    }
    sl_reader *reader;
    sl_path path = scratch_file("corpus.jsonl", lines.data);
    assert_ok(sl_reader_open(&reader, path.text, (sl_read_options){0}, &error));
    for (int i = 0; i < DOCUMENTS; i++)
        assert_ok(sl_reader_next(reader, &c->documents[i], &(bool){0}, &error));
    sl_reader_close(reader);
    sl_text_free(&lines);
    c->rig = rig_open((rig_options){.reference = "coarse_to_fine"});
    return c;
}

static void corpus_close(corpus *c) {
    for (int i = 0; i < DOCUMENTS; i++)
        sl_document_free(&c->documents[i]);
    rig_close(c->rig);
    free(c);
}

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
    corpus *c = corpus_open(60);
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
        corpus *c = corpus_open(sentences);
        check_budgets(c, c->rig->engine.backend.traits);
        check_budgets(c, sl_cuda_planning_traits(SL_PRECISION_BF16));
        corpus_close(c);
    }
}

typedef struct {
    const corpus *corpus;
    int count;
    double losses[DOCUMENTS];
} results;

static sl_status note_loss(void *context, sl_document *document, const sl_decoded *decoded,
                           sl_error *error) {
    (void)error;
    results *found = context;
    assert_ptr_equal(document->key, found->corpus->documents[found->count].key);
    found->losses[found->count++] = decoded->loss;
    return SL_OK;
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
    corpus *c = corpus_open(12);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_documents_are_packed_up_to_what_the_device_gains_from),
        cmocka_unit_test(a_job_that_fits_unpacked_fits_packed),
        cmocka_unit_test(whole_and_halved_packs_give_each_documents_own_result_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
