/* A model on a device, in the memory that its plan needs. engine_open.h opens one. */
#ifndef SL_RUNTIME_ENGINE_H
#define SL_RUNTIME_ENGINE_H

#include "runtime/job.h"
#include "runtime/overshoot.h"

typedef struct {
    sl_planner planner;
    sl_backend backend;
    sl_model *model;
    sl_optimizer optimizer; /* when training */
    sl_overshoot overshoot;
} sl_engine;

/* An engine must stay where it is, and be closed even after a failure. */

/* Takes what the finished plan needs from the open back end, and lays the model out in it. */
sl_status sl_engine_take_memory(sl_engine *engine, const sl_job *job, sl_error *error);

void sl_engine_close(sl_engine *engine);

/* Makes the arena hold what the planner has taken in. It refuses if the plan no longer fits. */
sl_status sl_engine_follow_plan(sl_engine *engine, sl_error *error);

/* Runs a pass that the arena holds, without dropout. Another thread may use the planner meanwhile.
 */
sl_status sl_engine_predict(sl_engine *engine, sl_pass pass, sl_pass_output *outputs,
                            sl_error *error);

/* Refuses an output whose scores are not finite. */
sl_status sl_engine_check_output(const sl_engine *engine, const sl_example *example,
                                 const sl_pass_output *output, sl_error *error);

#endif
