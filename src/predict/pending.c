#include "predict/pending.h"

#include <stdlib.h>

#include "base/array.h"

static sl_status make_outputs(sl_pending *p, sl_error *error) {
    const sl_model *model = p->engine->model;
    const sl_work *work = &p->work;
    if (!(p->outputs = sl_allocate(work->count, sizeof *p->outputs)))
        return sl_out_of_memory(error);
    for (const sl_planned_pass *next = p->plan.passes; next < p->plan.passes + p->plan.count;
         next++)
        SL_TRY(sl_pass_output_create(p->outputs + next->first, work->examples + next->first,
                                     next->count, &model->config, error));
    if (!work->is_window)
        return SL_OK;
    return sl_pass_output_extend(p->outputs, work->examples, &model->config, model->span_width,
                                 error);
}

sl_status sl_pending_create(sl_pending **pending, sl_engine *engine, sl_work *work,
                            sl_error *error) {
    sl_pending *p = *pending = sl_allocate(1, sizeof *p);
    if (!p)
        return sl_out_of_memory(error);
    p->engine = engine;
    p->work = *work;
    *work = (sl_work){0};
    SL_TRY(sl_plan_work(&engine->planner, &p->work, &p->plan, error));
    return make_outputs(p, error);
}

static void run_passes(void *context, const sl_log *log) {
    sl_pending *p = context;
    sl_backend *backend = &p->engine->backend;
    const sl_log *callers = backend->log;
    backend->log = log;
    for (int64_t i = 0; i < p->plan.count && p->status == SL_OK; i++) {
        const sl_planned_pass *next = &p->plan.passes[i];
        p->status = sl_engine_predict(p->engine, next->pass, p->outputs + next->first, &p->error);
        p->finished += p->status == SL_OK ? next->count : 0;
    }
    backend->log = callers;
}

void sl_pending_start(sl_pending *p, const sl_earlier_mentions *earlier, bool in_background) {
    p->plan.passes->pass.earlier = earlier;
    p->status = sl_engine_follow_plan(p->engine, &p->error);
    if (!in_background || !sl_worker_start(&p->worker, run_passes, p))
        run_passes(p, p->engine->backend.log);
}

void sl_pending_wait(sl_pending *p, const sl_log *log) {
    sl_worker_wait(&p->worker, log);
    if (p->finished)
        sl_overshoot_check(&p->engine->overshoot, p->engine->backend.log);
}

void sl_pending_free(sl_pending *p) {
    if (!p)
        return;
    sl_worker_stop(&p->worker);
    for (int64_t i = 0; p->outputs && i < p->work.count; i++)
        sl_pass_output_free(&p->outputs[i]);
    free(p->outputs);
    sl_work_plan_free(&p->plan);
    sl_work_free(&p->work);
    free(p);
}
