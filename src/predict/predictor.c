#include "predict/predictor.h"

#include <stdlib.h>

#include "base/array.h"
#include "predict/work_plan.h"

void sl_predictor_close(sl_predictor *p) {
    sl_decode_free(&p->decoded);
    sl_entity_memory_free(p->memory);
    p->memory = NULL;
}

static sl_status begin_document(sl_predictor *p, const sl_work *work, int64_t index,
                                sl_error *error) {
    const sl_model *model = p->engine->model;
    int anchors = model->config.prediction.anchor_names;
    sl_predictor_close(p);
    const sl_work_item *item = &work->items[index];
    p->document = item->document;
    SL_TRY(sl_decode_create(&p->decoded, item->extent.spans, item->extent.slots, error));
    if (anchors == SL_YES || (anchors == SL_AUTO && work->is_window))
        SL_TRY(sl_decode_anchor_names(&p->decoded, &p->document, error));
    return work->is_window ? sl_entity_memory_create(&p->memory, model->span_width, error) : SL_OK;
}

static sl_status end_document(sl_predictor *p, sl_document *document, sl_error *error) {
    sl_status status = p->receive(p->context, document, &p->decoded, error);
    sl_predictor_close(p);
    return status;
}

static void advance(sl_predictor *p, const sl_example *example) {
    p->progress.done += example->words;
    sl_log_progress(p->log, p->progress);
}

static sl_status run_window(sl_predictor *p, const sl_work *work, const sl_work_plan *plan,
                            sl_pass_output *output, sl_error *error) {
    const sl_model *model = p->engine->model;
    const sl_example *window = work->examples;
    if (work->first_word == 0)
        SL_TRY(begin_document(p, work, 0, error));
    sl_document *document = &work->items->document;
    sl_pass pass = plan->passes->pass;
    pass.earlier = sl_entity_memory_mentions(p->memory);
    SL_TRY(sl_pass_output_extend(output, window, &model->config, model->span_width, error));
    SL_TRY(sl_engine_predict(p->engine, pass, output, error));
    sl_decode_add(&p->decoded, work->first_word, output, pass.earlier, &model->config);
    SL_TRY(
        sl_entity_memory_update(p->memory, document, &p->decoded, output, &model->config, error));
    sl_pass_output_free(output);
    advance(p, window);
    bool is_last = work->first_word + window->words == document->word_count;
    return is_last ? end_document(p, document, error) : SL_OK;
}

static sl_status run_whole(sl_predictor *p, const sl_work *work, const sl_work_plan *plan,
                           sl_pass_output *outputs, sl_error *error) {
    for (const sl_planned_pass *next = plan->passes; next < plan->passes + plan->count; next++) {
        SL_TRY(sl_engine_predict(p->engine, next->pass, outputs + next->first, error));
        for (int64_t i = next->first; i < next->first + next->count; i++) {
            SL_TRY(begin_document(p, work, i, error));
            sl_decode_add(&p->decoded, 0, &outputs[i], NULL, &p->engine->model->config);
            SL_TRY(end_document(p, &work->items[i].document, error));
            advance(p, &work->examples[i]);
        }
    }
    return SL_OK;
}

static sl_status run(void *context, sl_work *work, sl_error *error) {
    sl_predictor *p = context;
    sl_work_plan plan;
    sl_pass_output *outputs = sl_allocate(work->count, sizeof *outputs);
    if (!outputs)
        return sl_out_of_memory(error);
    sl_status status;
    SL_CHECK(sl_plan_work(&p->engine->planner, work, &plan, error));
    for (int64_t i = 0; i < work->count; i++)
        SL_CHECK(sl_pass_output_create(&outputs[i], &work->examples[i], &p->engine->model->config,
                                       error));
    status = (work->is_window ? run_window : run_whole)(p, work, &plan, outputs, error);
done:
    for (int64_t i = 0; i < work->count; i++)
        sl_pass_output_free(&outputs[i]);
    free(outputs);
    sl_work_plan_free(&plan);
    return status;
}

static int64_t bytes_beside_documents(const void *context) {
    const sl_planner *planner = &((const sl_predictor *)context)->engine->planner;
    return sl_planner_peak(planner).bytes - planner->terms.document_bytes;
}

sl_work_consumer sl_running_consumer(sl_predictor *p) {
    return (sl_work_consumer){&p->engine->planner, run, bytes_beside_documents, p};
}
