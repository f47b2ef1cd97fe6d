/* Plans a job for one device. */
#ifndef SL_RUNTIME_ENGINE_PLAN_H
#define SL_RUNTIME_ENGINE_PLAN_H

#include "plan/report.h"
#include "runtime/engine.h"

/* Only plans, and so can do without the device: engine->backend has no more than a name then. A
 * plan that does not fit is no error. */
sl_status sl_engine_plan(sl_engine *engine, const sl_job *job, const sl_log *log, sl_error *error);

/* Shows the plan if there is a viewer, and then refuses it unless it fits. */
sl_status sl_engine_show_plan(const sl_engine *engine, sl_plan_viewer viewer, sl_error *error);

/* Whether NVML sees other jobs on the card, whose memory a context of ours could take. */
bool sl_card_is_shared(sl_memory memory);

/* Plans within the budget, or within what the device has free if that is less. Sets `later` if the
 * job would fit once the device has more room. */
sl_status sl_engine_plan_for_device(sl_engine *engine, const sl_job *job, sl_memory memory,
                                    bool *later, const sl_log *log, sl_error *error);

#endif
