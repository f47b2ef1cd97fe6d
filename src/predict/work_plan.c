#include "predict/work_plan.h"

#include <stdlib.h>

#include "base/array.h"
#include "plan/host_memory.h"

static int64_t host_bytes(const sl_planner *planner, const sl_work *work, int64_t index) {
    const sl_example *example = &work->examples[index];
    const sl_config *config = planner->terms.config;
    return work->reader_bytes + work->items[index].host_bytes +
           (work->is_window ? sl_window_host_bytes(example, config, planner->model->span_width)
                            : sl_output_host_bytes(example, config));
}

static sl_status plan_part(sl_planner *planner, const sl_work *work, int64_t first, int64_t count,
                           sl_work_plan *plan, sl_error *error) {
    const sl_example *examples = work->examples + first;
    sl_planned_pass *next = &plan->passes[plan->count++];
    *next = (sl_planned_pass){{.example = examples}, .first = first, .count = count};
    /* Even the first window is planned as if there were earlier mentions. */
    if (count == 1)
        return sl_planner_add(planner, examples, work->is_window ? SL_PREDICT_WINDOW : SL_PREDICT,
                              host_bytes(planner, work, first), &next->pass.tiling, error);
    SL_TRY(sl_example_join(&next->joined, examples, count, error));
    next->pass = (sl_pass){.example = &next->joined, .members = examples, .member_count = count};
    if (sl_planner_add_pack(planner, &next->pass))
        return SL_OK;
    sl_example_free(&next->joined);
    plan->count--;
    SL_TRY(plan_part(planner, work, first, count / 2, plan, error));
    return plan_part(planner, work, first + count / 2, count - count / 2, plan, error);
}

sl_status sl_plan_work(sl_planner *planner, const sl_work *work, sl_work_plan *plan,
                       sl_error *error) {
    *plan = (sl_work_plan){.passes = sl_allocate(work->count, sizeof *plan->passes)};
    if (!plan->passes)
        return sl_out_of_memory(error);
    if (work->count > 1) {
        for (int64_t i = 0; i < work->count; i++)
            SL_TRY(sl_planner_add_member(planner, &work->examples[i], host_bytes(planner, work, i),
                                         error));
        sl_planner_hold_pack(planner, sl_pack_bytes(work->size));
    }
    return plan_part(planner, work, 0, work->count, plan, error);
}

void sl_work_plan_free(sl_work_plan *plan) {
    for (int64_t i = 0; i < plan->count; i++)
        sl_example_free(&plan->passes[i].joined);
    free(plan->passes);
    *plan = (sl_work_plan){0};
}

sl_status sl_plan_only(sl_planner *planner, const sl_work *work, sl_error *error) {
    sl_work_plan plan;
    sl_status status = sl_plan_work(planner, work, &plan, error);
    sl_work_plan_free(&plan);
    return status;
}

static sl_status take(void *planner, sl_work *work, sl_error *error) {
    return sl_plan_only(planner, work, error);
}

/* A pack may be waiting. */
static int64_t bytes_beside_documents(const void *context) {
    const sl_planner *planner = context;
    return planner->terms.process_bytes + sl_planner_pack_room(planner) - SL_NEGLIGIBLE_BYTES;
}

sl_work_consumer sl_planning_consumer(sl_planner *planner) {
    return (sl_work_consumer){planner, take, bytes_beside_documents, .context = planner};
}

sl_status sl_plan_synthetic(void *words, sl_planner *planner, sl_error *error) {
    sl_work work;
    sl_status status = sl_synthetic_work(&work, *(int64_t *)words, planner->terms.config, error);
    if (status == SL_OK)
        status = sl_plan_only(planner, &work, error);
    sl_work_free(&work);
    return status;
}
