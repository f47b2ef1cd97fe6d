/* A loaded model, and predicting with it. */
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/call.h"
#include "api/document.h"
#include "api/options.h"
#include "base/array.h"
#include "model_io/load_weights.h"
#include "plan/advice.h"
#include "plan/host_memory.h"
#include "predict/kept_work.h"
#include "predict/predictor.h"
#include "predict/work_plan.h"
#include "runtime/engine_open.h"

/* Less than this, left free in the heap, is within the plan's allowance for slack. */
enum { BYTES_WORTH_TRIMMING = 4 << 20 };

struct spanlink_model {
    pthread_mutex_t turn;
    spanlink_listener listener;
    sl_model_spec spec;
    sl_engine engine;
    char device[24]; /* the first word of the back end's name */
};

static sl_status load(spanlink_model *model, const char *name, const char *const *options,
                      sl_call *call) {
    const sl_log *log = &call->log;
    sl_error *error = &call->error;
    sl_api_options parsed;
    SL_TRY(sl_require(name, error));
    SL_TRY(sl_api_options_parse(&parsed, options, false, error));
    call->report_waits = parsed.report_waits;
    SL_TRY(sl_model_spec_open_model(&model->spec, name, parsed.assignments, log, error));
    sl_job job = sl_model_spec_job(&model->spec, parsed.devices);
    job.list_documents = sl_plan_synthetic;
    job.context = &parsed.words;
    SL_TRY(sl_engine_open(&model->engine, &job, log, error));
    sl_status status = sl_load_to_predict(&model->engine, &model->spec, log, error);
    model->engine.backend.log = NULL;
    sscanf(model->engine.backend.name, "%23s", model->device);
    return status;
}

static sl_status create(spanlink_model **model, const spanlink_listener *listener,
                        sl_error *error) {
    SL_TRY(sl_require(model, error));
    *model = sl_allocate(1, sizeof **model);
    if (!*model)
        return sl_out_of_memory(error);
    (*model)->listener = *listener;
    pthread_mutexattr_t kind; /* so that a listener that uses its model gets an error, not a hang */
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&(*model)->turn, &kind);
    pthread_mutexattr_destroy(&kind);
    return SL_OK;
}

spanlink_status spanlink_load(spanlink_model **model, const char *name, const char *const *options,
                              const spanlink_listener *listener, spanlink_error *error) {
    sl_call call;
    sl_call_begin(&call, listener);
    sl_status status = create(model, &call.listener, &call.error);
    if (status == SL_OK)
        status = load(*model, name, options, &call);
    if (status != SL_OK && model) {
        spanlink_model_free(*model);
        *model = NULL;
    }
    sl_cpu_end_workers();
    return sl_call_end(&call, status, error);
}

const char *spanlink_model_device(const spanlink_model *model) {
    return model ? model->device : NULL;
}

void spanlink_model_free(spanlink_model *model) {
    if (!model)
        return;
    sl_engine_close(&model->engine);
    sl_model_spec_close(&model->spec);
    pthread_mutex_destroy(&model->turn);
    free(model);
}

typedef struct {
    spanlink_document *const *documents;
    size_t count, delivered;
    const sl_planner *planner;
} batch;

/* The mentions' texts are not known to the plan. Ordinary ones fit its allowance for the document,
 * and others may have what the budget leaves. */
static int64_t room_for_texts(const sl_planner *planner, const sl_document *input) {
    if (!planner->terms.traits.on_host)
        return 0;
    int64_t held = sl_planner_peak(planner).bytes - sl_document_host_bytes(input) / 2;
    return sl_reading_room(planner->terms.budget, held);
}

static sl_status deliver(void *context, sl_document *input, const sl_decoded *prediction,
                         sl_error *error) {
    batch *b = context;
    sl_result *result = &b->documents[b->delivered++]->result;
    sl_result_free(result); /* a document may be in the batch twice */
    return sl_result_create(result, input, prediction, room_for_texts(b->planner, input), error);
}

static sl_status feed(sl_batcher *batcher, const batch *b, sl_error *error) {
    sl_status status = SL_OK;
    for (size_t i = 0; i < b->count && status == SL_OK; i++)
        status = sl_batcher_put(batcher, b->documents[i]->input, error);
    return sl_batcher_finish(batcher, status, error);
}

static sl_status run(spanlink_model *model, batch *b, sl_batcher *batcher, sl_kept_work *kept,
                     sl_error *error) {
    sl_predictor predictor = {
        &model->engine, deliver, b, batcher->log,
        .progress = {.task = "predicting", .unit = "words", .total = batcher->words}};
    batcher->consumer = sl_running_consumer(&predictor);
    sl_log_progress(batcher->log, predictor.progress);
    sl_status status = kept->incomplete ? feed(batcher, b, error)
                                        : sl_kept_work_feed(kept, batcher->consumer, error);
    sl_predictor_close(&predictor);
    return status;
}

/* Each call is planned afresh, so that no result or refusal depends on the calls before it. */
static sl_status plan_and_run(spanlink_model *model, batch *b, const sl_log *log, sl_error *error) {
    sl_planner *planner = &model->engine.planner;
    sl_kept_work kept = {.beside_weights = true};
    sl_batcher batcher = {sl_keeping_consumer(&kept, planner), model->spec.tokenizer, log,
                          .bounded = true};
    sl_status status;
    sl_planner_restart(planner);
    SL_CHECK(feed(&batcher, b, error));
    if (!planner->fits)
        SL_CHECK(sl_refuse_with_advice(planner, error));
    sl_kept_work_settle(&kept);
    /* The arena shrinks only when it must: mapping it anew would slow every short call. */
    planner->reserved_bytes = model->engine.backend.step.capacity;
    status = run(model, b, &batcher, &kept, error);
done:
    sl_kept_work_drop(&kept);
    return status;
}

static sl_status predict(spanlink_model *model, spanlink_document *const *documents, size_t count,
                         const sl_log *log, sl_error *error) {
    SL_TRY(sl_require(model, error));
    if (count > 0)
        SL_TRY(sl_require(documents, error));
    for (size_t i = 0; i < count; i++)
        if (!documents[i])
            return sl_fail_as(SL_ERROR_USAGE, error, "document %zu is NULL", i);
    if (pthread_mutex_lock(&model->turn) != 0)
        return sl_fail_as(SL_ERROR_USAGE, error, "a listener must not use its own model");
    for (size_t i = 0; i < count; i++)
        sl_result_free(&documents[i]->result);
    model->engine.backend.log = log;
    sl_status status =
        plan_and_run(model, &(batch){documents, count, 0, &model->engine.planner}, log, error);
    model->engine.backend.log = NULL;
    sl_cpu_end_workers();
#ifdef __GLIBC__
    const sl_planner *plan = &model->engine.planner;
    if (plan->terms.document_bytes + plan->pack_bytes + plan->kept_bytes > BYTES_WORTH_TRIMMING)
        malloc_trim(0);
#endif
    pthread_mutex_unlock(&model->turn);
    return status;
}

spanlink_status spanlink_predict(spanlink_model *model, spanlink_document *const *documents,
                                 size_t count, spanlink_error *error) {
    sl_call call;
    sl_call_begin(&call, model ? &model->listener : NULL);
    return sl_call_end(&call, predict(model, documents, count, &call.log, &call.error), error);
}
