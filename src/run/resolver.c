#include "run/resolver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "model/entity_memory.h"

/* A parsed JSON value takes many times its text. */
enum {
    HOST_BYTES_A_WORD = 512,
    HOST_BYTES_A_BYTE = 8,
    HOST_BYTES_A_JSON_BYTE = 32,
    BYTES_A_WORD = 6
};

/* A document of more words fills a micro-batch well enough by itself. */
enum { SHORT_WORDS = 256, PACKED_WORDS_A_SEGMENT = 400, FEWEST_PACKED_WORDS = 800 };

int64_t sl_document_host_bytes(const sl_document *document, int64_t words) {
    if (!document)
        return (HOST_BYTES_A_WORD + HOST_BYTES_A_BYTE * BYTES_A_WORD) * words;
    int64_t text = document->word_offsets[words] + document->text_length;
    int64_t json = document->other_members ? (int64_t)strlen(document->other_members) : 0;
    int64_t used =
        HOST_BYTES_A_WORD * words + HOST_BYTES_A_BYTE * text + HOST_BYTES_A_JSON_BYTE * json;
    /* What the reader frees serves again. */
    return sl_max(used, document->reading_bytes + used / 4);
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
    return sl_outcome_bytes(window, config, width) +
           sl_entity_memory_bytes(width, sl_kept_count(window, config));
}

static int64_t host_bytes(const sl_planner *planner, const sl_document *document, int64_t words,
                          const sl_example *example) {
    const sl_config *config = planner->terms.config;
    extent e = extent_of(words, config);
    return sl_document_host_bytes(document, words) + sl_prediction_bytes(e.spans, e.slots) +
           sl_example_bytes(example) +
           (e.windowed ? sl_window_host_bytes(planner, example)
                       : sl_outcome_bytes(example, config, 0));
}

/* Any window is planned as if it had mentions to recall. */
static sl_status plan_window(sl_planner *planner, const sl_document *document, int64_t words,
                             const sl_example *window, sl_tiling *tiling, sl_error *error) {
    sl_task task =
        extent_of(words, planner->terms.config).windowed ? SL_PREDICT_WINDOW : SL_PREDICT;
    return sl_planner_add(planner, window, task, host_bytes(planner, document, words, window),
                          tiling, error);
}

sl_status sl_resolver_imagine(void *count, sl_planner *planner, sl_error *error) {
    int64_t words = *(int64_t *)count;
    const sl_config *config = planner->terms.config;
    int64_t at_once = extent_of(words, config).windowed ? config->prediction.window_words : words;
    sl_example window;
    SL_TRY(sl_example_imagine(&window, at_once, SL_ASSUMED_PIECES_A_WORD, config, error));
    sl_status status = plan_window(planner, NULL, words, &window, &(sl_tiling){0}, error);
    sl_example_free(&window);
    return status;
}

static void advance(sl_resolver *r, int64_t words) {
    r->progress.done += words;
    if (r->engine)
        sl_log_progress(r->log, r->progress);
}

typedef struct {
    sl_document *document;
    sl_prediction prediction;
    sl_entity_memory *memory;
} windowing;

static sl_status run_window(sl_resolver *r, windowing *w, int32_t first, int32_t last,
                            sl_error *error) {
    const sl_config *config = &r->blueprint->config;
    sl_status status;
    sl_example window;
    sl_outcome outcome = {0};
    sl_pass pass = {.example = &window};
    SL_TRY(sl_check_stop(r->log, error));
    SL_TRY(sl_example_create(&window, w->document, first, last, r->blueprint->tokenizer, config,
                             error));
    SL_CHECK(plan_window(r->planner, w->document, w->document->word_count, &window, &pass.tiling,
                         error));
    if (r->engine) {
        pass.recall = sl_entity_memory_recall(w->memory);
        SL_CHECK(sl_outcome_create(&outcome, &window, config, error));
        SL_CHECK(
            sl_outcome_extend(&outcome, &window, config, r->planner->model->span_width, error));
        SL_CHECK(sl_engine_predict(r->engine, pass, &outcome, error));
        sl_prediction_add(&w->prediction, first, &outcome, pass.recall, config);
        SL_CHECK(sl_entity_memory_update(w->memory, w->document, &w->prediction, &outcome, config,
                                         error));
    }
    advance(r, window.words);
done:
    sl_outcome_free(&outcome);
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

static sl_status run_windows(sl_resolver *r, sl_document *document, sl_error *error) {
    const sl_config *config = &r->blueprint->config;
    extent e = extent_of(document->word_count, config);
    windowing w = {.document = document};
    sl_status status = SL_OK;
    if (r->engine) {
        SL_CHECK(sl_prediction_create(&w.prediction, spans_in_windows(document, config), e.slots,
                                      error));
        SL_CHECK(sl_entity_memory_create(&w.memory, r->planner->model->span_width, error));
        if (config->prediction.anchor_names != SL_NO)
            SL_CHECK(sl_prediction_anchor_names(&w.prediction, document, error));
    }
    for (int32_t first = 0, last; first < document->word_count; first = last) {
        last = sl_part_end(document, first, document->word_count, config->prediction.window_words);
        SL_CHECK(run_window(r, &w, first, last, error));
    }
    if (r->engine)
        status = r->consume(r->context, document, &w.prediction, error);
done:
    sl_entity_memory_free(w.memory);
    sl_prediction_free(&w.prediction);
    return status;
}

static sl_status deliver(sl_resolver *r, sl_document *document, const sl_outcome *outcome,
                         sl_error *error) {
    const sl_config *config = &r->blueprint->config;
    sl_prediction prediction;
    sl_status status =
        sl_prediction_create(&prediction, outcome->kept_count,
                             sl_min(config->model.max_antecedents, outcome->kept_count), error);
    if (status == SL_OK && config->prediction.anchor_names == SL_YES)
        status = sl_prediction_anchor_names(&prediction, document, error);
    if (status == SL_OK) {
        sl_prediction_add(&prediction, 0, outcome, NULL, config);
        status = r->consume(r->context, document, &prediction, error);
    }
    sl_prediction_free(&prediction);
    return status;
}

/* Whole documents that are held together. */
typedef struct {
    sl_document *documents;
    int64_t count;
    sl_example examples[SL_MOST_PACKED], joined;
    sl_tiling tilings[SL_MOST_PACKED];
    sl_outcome outcomes[SL_MOST_PACKED];
} group;

/* They go through the encoder together if that fits, and else one by one. */
static sl_status run_group(sl_resolver *r, group *g, sl_error *error) {
    const sl_config *config = &r->blueprint->config;
    int64_t bytes = 0;
    SL_TRY(sl_check_stop(r->log, error));
    for (int64_t i = 0; i < g->count; i++) {
        sl_document *document = &g->documents[i];
        SL_TRY(sl_example_create(&g->examples[i], document, 0, document->word_count,
                                 r->blueprint->tokenizer, config, error));
        bytes += host_bytes(r->planner, document, document->word_count, &g->examples[i]);
    }
    for (int64_t i = 0; i < g->count; i++)
        SL_TRY(
            sl_planner_add(r->planner, &g->examples[i], SL_PREDICT, bytes, &g->tilings[i], error));
    sl_pass pack = {.example = &g->joined, .members = g->examples, .member_count = g->count};
    if (g->count > 1)
        SL_TRY(sl_example_join(&g->joined, g->examples, g->count, error));
    bool packed = g->count > 1 && sl_planner_add_pack(r->planner, &pack);
    for (int64_t i = 0; i < g->count && r->engine; i++)
        SL_TRY(sl_outcome_create(&g->outcomes[i], &g->examples[i], config, error));
    if (packed && r->engine)
        SL_TRY(sl_engine_predict(r->engine, pack, g->outcomes, error));
    for (int64_t i = 0; i < g->count; i++) {
        sl_pass alone = {.example = &g->examples[i], .tiling = g->tilings[i]};
        if (!packed && r->engine)
            SL_TRY(sl_engine_predict(r->engine, alone, &g->outcomes[i], error));
        if (r->engine)
            SL_TRY(deliver(r, &g->documents[i], &g->outcomes[i], error));
        advance(r, g->examples[i].words);
    }
    return SL_OK;
}

static sl_status run_whole(sl_resolver *r, sl_document *documents, int64_t count, sl_error *error) {
    group g = {.documents = documents, .count = count};
    sl_status status = run_group(r, &g, error);
    sl_example_free(&g.joined);
    for (int64_t i = 0; i < count; i++) {
        sl_example_free(&g.examples[i]);
        sl_outcome_free(&g.outcomes[i]);
    }
    return status;
}

sl_status sl_resolver_flush(sl_resolver *r, sl_error *error) {
    sl_status status = run_whole(r, r->waiting, r->waiting_count, error);
    for (int64_t i = 0; i < r->waiting_count && r->frees_documents; i++)
        sl_document_free(&r->waiting[i]);
    r->waiting_count = r->waiting_words = 0;
    return status;
}

sl_status sl_resolver_put(sl_resolver *r, sl_document document, sl_error *error) {
    int64_t words = document.word_count;
    bool windowed = extent_of(words, &r->blueprint->config).windowed;
    /* What passes through can be far larger than the words. */
    if (!windowed && words <= SHORT_WORDS && sl_document_host_bytes(&document, words) <= 1 << 18) {
        r->waiting[r->waiting_count++] = document;
        r->waiting_words += words;
        int64_t enough =
            sl_max(PACKED_WORDS_A_SEGMENT * r->planner->terms.traits.segments_per_batch,
                   FEWEST_PACKED_WORDS);
        bool full = r->waiting_count == SL_MOST_PACKED || r->waiting_words >= enough;
        return full ? sl_resolver_flush(r, error) : SL_OK;
    }
    sl_status status = sl_resolver_flush(r, error);
    if (status == SL_OK)
        status = windowed ? run_windows(r, &document, error) : run_whole(r, &document, 1, error);
    if (r->frees_documents)
        sl_document_free(&document);
    return status;
}
