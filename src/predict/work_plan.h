/* Takes the batcher's work into a plan. */
#ifndef SL_PREDICT_WORK_PLAN_H
#define SL_PREDICT_WORK_PLAN_H

#include "predict/batcher.h"

/* A pass over one of the work's examples, or over several that are packed. */
typedef struct {
    sl_pass pass; /* without a model */
    sl_example joined;
    int64_t first, count; /* of the examples */
} sl_planned_pass;

/* The passes that do a piece of work, in order. They point to its examples. */
typedef struct {
    sl_planned_pass *passes;
    int64_t count;
} sl_work_plan;

/* A pack that does not fit is halved, down to single documents. Work that does not fit is no error:
 * see planner->fits. Free the plan even after a failure. */
sl_status sl_plan_work(sl_planner *planner, const sl_work *work, sl_work_plan *plan,
                       sl_error *error);
void sl_work_plan_free(sl_work_plan *plan);

/* Keeps nothing of the passes. */
sl_status sl_plan_only(sl_planner *planner, const sl_work *work, sl_error *error);

/* The consumer that only plans. */
sl_work_consumer sl_planning_consumer(sl_planner *planner);

/* Plans for a document of `*(int64_t *)words` words in one sentence. It is a `list_documents`. */
sl_status sl_plan_synthetic(void *words, sl_planner *planner, sl_error *error);

#endif
