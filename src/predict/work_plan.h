/* Takes the batcher's work into a plan. */
#ifndef SL_PREDICT_WORK_PLAN_H
#define SL_PREDICT_WORK_PLAN_H

#include "predict/batcher.h"

/* The passes that do a piece of work, with their tilings. */
typedef struct {
    bool packed; /* its documents fit through the encoder together, in `pack` */
    sl_pass pack;
    sl_tiling tilings[SL_MOST_PACKED]; /* else they go one by one */
} sl_work_plan;

/* Work that does not fit is no error: see planner->fits. */
sl_status sl_plan_work(sl_planner *planner, const sl_work *work, sl_work_plan *plan,
                       sl_error *error);

/* The consumer that only plans. */
sl_work_consumer sl_planning_consumer(sl_planner *planner);

/* Plans for a document of `*(int64_t *)words` words in one sentence. It is a `list_documents`. */
sl_status sl_plan_synthetic(void *words, sl_planner *planner, sl_error *error);

#endif
