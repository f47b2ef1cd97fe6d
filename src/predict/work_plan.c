#include "predict/work_plan.h"

#include "plan/host_memory.h"

sl_status sl_plan_work(sl_planner *planner, const sl_work *work, sl_work_plan *plan,
                       sl_error *error) {
    const sl_config *config = planner->terms.config;
    int64_t bytes = work->host_bytes;
    for (const sl_example *example = work->examples; example < work->examples + work->count;
         example++)
        bytes += work->is_window ? sl_window_host_bytes(example, config, planner->model->span_width)
                                 : sl_output_host_bytes(example, config);
    /* Even the first window is planned as if there were earlier mentions. */
    sl_task task = work->is_window ? SL_PREDICT_WINDOW : SL_PREDICT;
    for (int64_t i = 0; i < work->count; i++)
        SL_TRY(sl_planner_add(planner, &work->examples[i], task, bytes, &plan->tilings[i], error));
    plan->pack =
        (sl_pass){.example = &work->joined, .members = work->examples, .member_count = work->count};
    plan->packed = work->count > 1 && sl_planner_add_pack(planner, &plan->pack);
    return SL_OK;
}

static sl_status only_plan(void *planner, const sl_work *work, sl_error *error) {
    sl_work_plan unused;
    return sl_plan_work(planner, work, &unused, error);
}

static int64_t process_bytes(const void *planner) {
    return ((const sl_planner *)planner)->terms.process_bytes;
}

sl_work_consumer sl_planning_consumer(sl_planner *planner) {
    return (sl_work_consumer){&planner->terms, only_plan, process_bytes, planner};
}

sl_status sl_plan_synthetic(void *words, sl_planner *planner, sl_error *error) {
    sl_work work;
    SL_TRY(sl_synthetic_work(&work, *(int64_t *)words, planner->terms.config, error));
    sl_status status = only_plan(planner, &work, error);
    sl_example_free(work.examples);
    return status;
}
