#include "runtime/engine.h"

#include <math.h>

#include "base/array.h"
#include "base/system.h"
#include "plan/advice.h"

sl_status sl_engine_take_memory(sl_engine *engine, const sl_job *job, sl_error *error) {
    const sl_planner *plan = &engine->planner;
    engine->overshoot =
        (sl_overshoot){&engine->backend, plan, .shares_process = job->devices.shares_process};
    int64_t moments = sl_optimizer_host_bytes(&plan->optimizer);
    int64_t available = sl_job_within_share(job, sl_available_bytes());
    if (!engine->backend.traits.on_host && moments > available)
        return sl_fail_as(SL_ERROR_BUDGET, error,
                          "the optimizer needs %s of main memory, but %s is free; try --set "
                          "training.optimizer=adafactor, which changes the result",
                          sl_label_bytes(moments).text, sl_label_bytes(available).text);
    SL_TRY(sl_backend_reserve_lasting(&engine->backend, sl_planner_lasting_bytes(plan), error));
    SL_TRY(sl_backend_reserve_step(&engine->backend, sl_planner_step_bytes(plan), error));
    SL_TRY(sl_model_create(&engine->model, &engine->backend, job->config, job->architecture,
                           job->training, error));
    if (!job->training)
        return SL_OK;
    return sl_optimizer_create(&engine->optimizer, engine->model, plan->terms.optimizer_on_host,
                               error);
}

void sl_engine_close(sl_engine *engine) {
    sl_optimizer_free(&engine->optimizer);
    sl_model_free(engine->model);
    sl_backend_close(&engine->backend);
    sl_planner_close(&engine->planner);
    *engine = (sl_engine){0};
}

sl_status sl_engine_check_output(const sl_engine *engine, const sl_example *example,
                                 const sl_pass_output *output, sl_error *error) {
    if (isfinite(output->loss))
        return SL_OK;
    return sl_fail(error, "%s: the model's scores are not finite; %s", example->name,
                   engine->backend.traits.precision == SL_PRECISION_FP16
                       ? "fp16 overflowed, so set precision=bf16 or precision=fp32"
                       : "its training diverged, so train at a lower rate");
}

sl_status sl_engine_follow_plan(sl_engine *engine, sl_error *error) {
    if (!engine->planner.fits)
        return sl_refuse_with_advice(&engine->planner, error);
    return sl_backend_reserve_step(&engine->backend, sl_planner_step_bytes(&engine->planner),
                                   error);
}

sl_status sl_engine_predict(sl_engine *engine, sl_pass pass, sl_pass_output *outputs,
                            sl_error *error) {
    pass.model = engine->model;
    sl_backend_begin(&engine->backend);
    sl_pass_run(&pass, outputs);
    return sl_backend_finish(&engine->backend, error);
}
