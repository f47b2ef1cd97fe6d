/* Keeps the work that is planned while there is little of it, so that it can be run without its
 * documents being read and cut into pieces again. */
#ifndef SL_PREDICT_KEPT_WORK_H
#define SL_PREDICT_KEPT_WORK_H

#include "predict/batcher.h"

/* Start from {0}, or {.beside_weights = true}. */
typedef struct {
    sl_planner *planner;
    bool beside_weights; /* the model is loaded already, which leaves documents less room */
    sl_work *works;
    int64_t count, capacity;
    int64_t bytes;   /* of main memory */
    bool incomplete; /* some work is not kept, and so none is */
} sl_kept_work;

/* The consumer that plans, and keeps. */
sl_work_consumer sl_keeping_consumer(sl_kept_work *kept, sl_planner *planner);

/* Takes what is kept into another plan. */
sl_status sl_kept_work_plan(sl_kept_work *kept, sl_planner *planner, sl_error *error);

/* Once the plan is otherwise complete: adds the memory of what is kept, or drops that if the budget
 * has none to spare. */
void sl_kept_work_settle(sl_kept_work *kept);

/* Gives all the work to a consumer, and waits for it. */
sl_status sl_kept_work_feed(sl_kept_work *kept, sl_work_consumer consumer, sl_error *error);

/* Frees the work, and keeps no more. */
void sl_kept_work_drop(sl_kept_work *kept);

#endif
