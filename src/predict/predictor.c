#include "predict/predictor.h"

#include "data/text/language.h"

static void forget_document(sl_predictor *p) {
    sl_decode_free(&p->decoded);
    sl_entity_memory_free(p->memory);
    p->memory = NULL;
}

void sl_predictor_close(sl_predictor *p) {
    sl_pending_free(p->pending);
    p->pending = NULL;
    forget_document(p);
}

static void warn_of_language(sl_predictor *p) {
    const sl_document *document = &p->document;
    if (p->warned_of_language || !p->engine->model->config.prediction.expect_english ||
        !sl_is_not_english(document))
        return;
    p->warned_of_language = true;
    sl_warn(p->log,
            "%s: this is not English, the only language that this model knows, so its clusters "
            "mean little; train a model on this language. Later documents get no such warning",
            document->place ? document->place : document->key);
}

static sl_status begin_document(sl_predictor *p, const sl_work *work, int64_t index,
                                sl_error *error) {
    const sl_model *model = p->engine->model;
    int anchors = model->config.prediction.anchor_names;
    forget_document(p);
    const sl_work_item *item = &work->items[index];
    p->document = item->document;
    warn_of_language(p);
    SL_TRY(sl_decode_create(&p->decoded, item->extent.spans, item->extent.slots, error));
    SL_TRY(sl_decode_prepare(&p->decoded, item->extent.spans, &p->document, &model->config, error));
    if (anchors == SL_YES || (anchors == SL_AUTO && work->is_window))
        SL_TRY(sl_decode_anchor_names(&p->decoded, item->extent.spans, error));
    return work->is_window ? sl_entity_memory_create(&p->memory, model->span_width, error) : SL_OK;
}

static sl_status end_document(sl_predictor *p, sl_document *document, sl_error *error) {
    sl_status status = sl_decode_end(&p->decoded, error);
    if (status == SL_OK)
        status = p->receive(p->context, document, &p->decoded, error);
    forget_document(p);
    return status;
}

static void advance(sl_predictor *p, const sl_example *example) {
    p->progress.done += example->words;
    sl_log_progress(p->log, p->progress);
}

static sl_status decode_window(sl_predictor *p, const sl_work *work, sl_pass_output *output,
                               sl_error *error) {
    const sl_config *config = &p->engine->model->config;
    sl_document *document = &work->items->document;
    SL_TRY(sl_decode_add(&p->decoded, work->first_word, output,
                         sl_entity_memory_mentions(p->memory), config, error));
    SL_TRY(sl_entity_memory_update(p->memory, document, &p->decoded, output, config, error));
    sl_pass_output_free(output);
    advance(p, work->examples);
    bool is_last = work->first_word + work->examples->words == document->word_count;
    return is_last ? end_document(p, document, error) : SL_OK;
}

static sl_status decode_whole(sl_predictor *p, const sl_work *work, int64_t index,
                              const sl_pass_output *output, sl_error *error) {
    SL_TRY(begin_document(p, work, index, error));
    SL_TRY(sl_decode_add(&p->decoded, 0, output, NULL, &p->engine->model->config, error));
    SL_TRY(end_document(p, &work->items[index].document, error));
    advance(p, &work->examples[index]);
    return SL_OK;
}

/* Decodes all that work which has been waited for has finished, and frees it. Takes NULL. */
static sl_status deliver(sl_predictor *p, sl_pending *ended, sl_error *error) {
    if (!ended)
        return SL_OK;
    const sl_work *work = &ended->work;
    sl_status status = SL_OK;
    for (int64_t i = 0; i < ended->finished; i++) {
        sl_pass_output *output = &ended->outputs[i];
        SL_CHECK(sl_engine_check_output(p->engine, &work->examples[i], output, error));
        SL_CHECK(work->is_window ? decode_window(p, work, output, error)
                                 : decode_whole(p, work, i, output, error));
    }
    if ((status = ended->status) != SL_OK)
        *error = ended->error;
done:
    sl_pending_free(ended);
    return status;
}

/* Returns the work that was under way, or NULL. The device is idle then. */
static sl_pending *await_pending(sl_predictor *p) {
    sl_pending *ended = p->pending;
    p->pending = NULL;
    if (ended)
        sl_pending_wait(ended, p->log);
    return ended;
}

static sl_status finish(void *predictor, sl_error *error) {
    return deliver(predictor, await_pending(predictor), error);
}

/* A window needs the entities of the one before it, so that must be decoded first. */
static sl_status start_window(sl_predictor *p, sl_pending *next, bool in_background,
                              sl_error *error) {
    if (next->work.first_word == 0)
        SL_TRY(begin_document(p, &next->work, 0, error));
    sl_pending_start(next, sl_entity_memory_mentions(p->memory), in_background);
    return SL_OK;
}

/* Starts `next`, and delivers the work before it. On a CPU the cores are the device, so nothing
 * would be gained by doing both at once. */
static sl_status take_turn(sl_predictor *p, sl_pending *next, sl_error *error) {
    sl_pending *ended = await_pending(p);
    bool is_window = next->work.is_window, on_host = p->engine->backend.traits.on_host;
    if (is_window || (ended && ended->status != SL_OK)) {
        SL_TRY(deliver(p, ended, error));
        ended = NULL;
    }
    bool in_background = !on_host && (ended || next->work.more_may_follow);
    if (is_window)
        return start_window(p, next, in_background, error);
    sl_pending_start(next, NULL, in_background);
    return deliver(p, ended, error);
}

/* After a failure no work is under way. */
static sl_status take(void *context, sl_work *work, sl_error *error) {
    sl_predictor *p = context;
    sl_pending *next;
    sl_status status = sl_pending_create(&next, p->engine, work, error);
    if (status == SL_OK) {
        status = take_turn(p, next, error);
    } else {
        sl_status earlier = finish(p, error);
        status = earlier == SL_OK ? status : earlier;
    }
    if (status != SL_OK) {
        sl_pending_free(next);
        return status;
    }
    p->pending = next;
    return next->worker.task ? SL_OK : finish(p, error);
}

static int64_t bytes_beside_documents(const void *context) {
    const sl_planner *planner = &((const sl_predictor *)context)->engine->planner;
    return sl_planner_peak(planner).bytes - planner->terms.document_bytes;
}

sl_work_consumer sl_running_consumer(sl_predictor *p) {
    return (sl_work_consumer){&p->engine->planner, take, bytes_beside_documents, p, finish};
}
