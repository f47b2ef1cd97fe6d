#include "predict/predictor.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "data/parts.h"
#include "plan/host_memory.h"
#include "predict/entity_memory.h"

/* A document of more words fills a micro-batch well enough by itself. */
enum { SHORT_WORDS = 256, PACKED_WORDS_A_SEGMENT = 400, FEWEST_PACKED_WORDS = 800 };

/* For packing, longer words count as several. */
enum { MOST_BYTES_A_WORD = 32 };

int64_t sl_predictor_room(const sl_predictor *r) {
    const sl_planning *terms = &r->planner->terms;
    if (!r->bounded || !terms->traits.on_host)
        return 0;
    int64_t held = r->engine ? sl_planner_peak(r->planner).bytes - terms->document_bytes
                             : terms->process_bytes;
    return sl_reading_room(terms->budget, held + r->reader_bytes);
}

static sl_status make_example(const sl_predictor *r, sl_example *example,
                              const sl_document *document, int32_t first, int32_t last,
                              int64_t held_bytes, sl_error *error) {
    return sl_example_create_within(example, document, first, last, r->spec->tokenizer,
                                    &r->spec->config,
                                    sl_reading_room(sl_predictor_room(r), held_bytes), error);
}

/* The most that a prediction can come to. */
typedef struct {
    int64_t spans, slots;
    bool windowed;
} extent;

static extent extent_of(int64_t words, const sl_config *config) {
    int64_t window = config->prediction.window_words;
    double a_word = fmin(config->model.spans_per_word, (double)config->model.max_span_width);
    extent e = {.spans = (int64_t)(a_word * (double)words) + 1,
                .windowed = window && words > window};
    int64_t extra = config->model.extra_spans;
    int64_t in_window =
        (e.windowed ? (int64_t)(a_word * (double)window) : e.spans) + sl_min(extra, words);
    /* Each window has its extra spans, and a cut at a sentence's end may leave one short. */
    e.spans += sl_min(extra * (e.windowed ? 2 * sl_divide_up(words, window) : 1), words);
    e.slots = sl_min(config->model.max_antecedents, in_window) + e.windowed;
    return e;
}

int64_t sl_window_host_bytes(const sl_planner *planner, const sl_example *window) {
    const sl_config *config = planner->terms.config;
    int64_t width = planner->model->span_width;
    return sl_pass_output_bytes(window, config, width) +
           sl_entity_memory_bytes(width, sl_kept_count(window, config));
}

/* For the prediction of a document of so many words, and the output of its example at hand. */
static int64_t prediction_bytes(const sl_planner *planner, int64_t words,
                                const sl_example *example) {
    const sl_config *config = planner->terms.config;
    extent e = extent_of(words, config);
    return sl_decode_bytes(e.spans, e.slots) + (e.windowed
                                                    ? sl_window_host_bytes(planner, example)
                                                    : sl_pass_output_bytes(example, config, 0));
}

/* Any window is planned as if it had mentions to remember. `host_bytes` are those of the document
 * and the window's example. */
static sl_status plan_window(sl_planner *planner, int64_t words, const sl_example *window,
                             int64_t host_bytes, sl_tiling *tiling, sl_error *error) {
    sl_task task =
        extent_of(words, planner->terms.config).windowed ? SL_PREDICT_WINDOW : SL_PREDICT;
    return sl_planner_add(planner, window, task,
                          host_bytes + prediction_bytes(planner, words, window), tiling, error);
}

sl_status sl_predictor_plan_synthetic(void *count, sl_planner *planner, sl_error *error) {
    int64_t words = *(int64_t *)count;
    const sl_config *config = planner->terms.config;
    int64_t at_once = extent_of(words, config).windowed ? config->prediction.window_words : words;
    sl_example window;
    SL_TRY(sl_example_synthetic(&window, at_once, SL_ASSUMED_PIECES_A_WORD, config, error));
    int64_t host_bytes = sl_synthetic_host_bytes(words) + sl_example_bytes(&window);
    sl_status status = plan_window(planner, words, &window, host_bytes, &(sl_tiling){0}, error);
    sl_example_free(&window);
    return status;
}

static void advance(sl_predictor *r, int64_t words) {
    r->progress.done += words;
    if (r->engine)
        sl_log_progress(r->log, r->progress);
}

typedef struct {
    sl_document *document;
    int64_t host_bytes, held_bytes; /* the document's */
    sl_parts windows;
    sl_decoded prediction;
    sl_entity_memory *memory;
} windowing;

static sl_status run_window(sl_predictor *r, windowing *w, sl_error *error) {
    int32_t first = w->windows.first;
    const sl_config *config = &r->spec->config;
    sl_status status;
    sl_example window;
    sl_pass_output output = {0};
    sl_pass pass = {.example = &window};
    SL_TRY(sl_check_stop(r->log, error));
    SL_TRY(
        make_example(r, &window, &w->windows.view, first, w->windows.last, w->held_bytes, error));
    int64_t bytes =
        r->reader_bytes + w->host_bytes + sl_example_host_bytes(&window, &w->windows.view, first);
    SL_CHECK(plan_window(r->planner, w->document->word_count, &window, bytes, &pass.tiling, error));
    if (r->engine) {
        pass.earlier = sl_entity_memory_mentions(w->memory);
        SL_CHECK(sl_pass_output_create(&output, &window, config, error));
        SL_CHECK(
            sl_pass_output_extend(&output, &window, config, r->planner->model->span_width, error));
        SL_CHECK(sl_engine_predict(r->engine, pass, &output, error));
        sl_decode_add(&w->prediction, first, &output, pass.earlier, config);
        SL_CHECK(sl_entity_memory_update(w->memory, w->document, &w->prediction, &output, config,
                                         error));
    }
    advance(r, window.words);
done:
    sl_pass_output_free(&output);
    sl_example_free(&window);
    return status;
}

static int64_t spans_in_windows(const sl_document *document, const sl_config *config) {
    int64_t spans = 0;
    for (int32_t first = 0, last; first < document->word_count; first = last) {
        last = sl_part_end(document, first, document->word_count, config->prediction.window_words);
        sl_example size = {.words = last - first,
                           .candidate_count = (last - first) * config->model.max_span_width};
        spans += sl_kept_count(&size, config);
    }
    return spans;
}

static sl_status run_windows(sl_predictor *r, sl_document *document, sl_error *error) {
    const sl_config *config = &r->spec->config;
    extent e = extent_of(document->word_count, config);
    windowing w = {.document = document,
                   .host_bytes = sl_document_host_bytes(document),
                   .held_bytes = sl_document_held_bytes(document)};
    sl_status status;
    SL_CHECK(sl_parts_open(&w.windows, document, document->word_count,
                           config->prediction.window_words, error));
    if (r->engine) {
        SL_CHECK(
            sl_decode_create(&w.prediction, spans_in_windows(document, config), e.slots, error));
        SL_CHECK(sl_entity_memory_create(&w.memory, r->planner->model->span_width, error));
        if (config->prediction.anchor_names != SL_NO)
            SL_CHECK(sl_decode_anchor_names(&w.prediction, document, error));
    }
    while (sl_parts_next(&w.windows))
        SL_CHECK(run_window(r, &w, error));
    if (r->engine)
        status = r->consume(r->context, document, &w.prediction, error);
done:
    sl_parts_close(&w.windows);
    sl_entity_memory_free(w.memory);
    sl_decode_free(&w.prediction);
    return status;
}

static sl_status deliver(sl_predictor *r, sl_document *document, const sl_pass_output *output,
                         sl_error *error) {
    const sl_config *config = &r->spec->config;
    sl_decoded prediction;
    sl_status status =
        sl_decode_create(&prediction, output->kept_count,
                         sl_min(config->model.max_antecedents, output->kept_count), error);
    if (status == SL_OK && config->prediction.anchor_names == SL_YES)
        status = sl_decode_anchor_names(&prediction, document, error);
    if (status == SL_OK) {
        sl_decode_add(&prediction, 0, output, NULL, config);
        status = r->consume(r->context, document, &prediction, error);
    }
    sl_decode_free(&prediction);
    return status;
}

/* Whole documents that are held together. */
typedef struct {
    sl_document *documents;
    int64_t count;
    sl_example examples[SL_MOST_PACKED], joined;
    sl_tiling tilings[SL_MOST_PACKED];
    sl_pass_output outputs[SL_MOST_PACKED];
} group;

/* They go through the encoder together if that fits, and else one by one. */
static sl_status run_group(sl_predictor *r, group *g, sl_error *error) {
    const sl_config *config = &r->spec->config;
    int64_t bytes = r->reader_bytes;
    SL_TRY(sl_check_stop(r->log, error));
    for (int64_t i = 0; i < g->count; i++) {
        sl_document *document = &g->documents[i];
        sl_example *example = &g->examples[i];
        SL_TRY(make_example(r, example, document, 0, document->word_count,
                            sl_document_held_bytes(document), error));
        bytes += sl_document_host_bytes(document) + sl_example_host_bytes(example, document, 0) +
                 prediction_bytes(r->planner, document->word_count, example);
    }
    for (int64_t i = 0; i < g->count; i++)
        SL_TRY(
            sl_planner_add(r->planner, &g->examples[i], SL_PREDICT, bytes, &g->tilings[i], error));
    sl_pass pack = {.example = &g->joined, .members = g->examples, .member_count = g->count};
    if (g->count > 1)
        SL_TRY(sl_example_join(&g->joined, g->examples, g->count, error));
    bool packed = g->count > 1 && sl_planner_add_pack(r->planner, &pack);
    for (int64_t i = 0; i < g->count && r->engine; i++)
        SL_TRY(sl_pass_output_create(&g->outputs[i], &g->examples[i], config, error));
    if (packed && r->engine)
        SL_TRY(sl_engine_predict(r->engine, pack, g->outputs, error));
    for (int64_t i = 0; i < g->count; i++) {
        sl_pass alone = {.example = &g->examples[i], .tiling = g->tilings[i]};
        if (!packed && r->engine)
            SL_TRY(sl_engine_predict(r->engine, alone, &g->outputs[i], error));
        if (r->engine)
            SL_TRY(deliver(r, &g->documents[i], &g->outputs[i], error));
        advance(r, g->examples[i].words);
    }
    return SL_OK;
}

static sl_status run_whole(sl_predictor *r, sl_document *documents, int64_t count,
                           sl_error *error) {
    group g = {.documents = documents, .count = count};
    sl_status status = run_group(r, &g, error);
    sl_example_free(&g.joined);
    for (int64_t i = 0; i < count; i++) {
        sl_example_free(&g.examples[i]);
        sl_pass_output_free(&g.outputs[i]);
    }
    return status;
}

sl_status sl_predictor_flush(sl_predictor *r, sl_error *error) {
    sl_status status = run_whole(r, r->waiting, r->waiting_count, error);
    for (int64_t i = 0; i < r->waiting_count && r->frees_documents; i++)
        sl_document_free(&r->waiting[i]);
    r->waiting_count = r->waiting_words = 0;
    return status;
}

sl_status sl_predictor_put(sl_predictor *r, sl_document document, sl_error *error) {
    int64_t words = document.word_count;
    bool windowed = extent_of(words, &r->spec->config).windowed;
    int64_t size = sl_max(words, document.word_offsets[words] / MOST_BYTES_A_WORD);
    /* What passes through can be far larger than the words. */
    if (!windowed && size <= SHORT_WORDS && sl_document_host_bytes(&document) <= 1 << 18) {
        r->waiting[r->waiting_count++] = document;
        r->waiting_words += size;
        int64_t enough =
            sl_max(PACKED_WORDS_A_SEGMENT * r->planner->terms.traits.segments_per_batch,
                   FEWEST_PACKED_WORDS);
        bool full = r->waiting_count == SL_MOST_PACKED || r->waiting_words >= enough;
        return full ? sl_predictor_flush(r, error) : SL_OK;
    }
    sl_status status = sl_predictor_flush(r, error);
    if (status == SL_OK)
        status = windowed ? run_windows(r, &document, error) : run_whole(r, &document, 1, error);
    if (r->frees_documents)
        sl_document_free(&document);
    return status;
}
