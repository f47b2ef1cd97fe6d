/* The steps of opening an engine on one device, which engine_open.c tries on each. */
#ifndef SL_RUNTIME_ENGINE_STEPS_H
#define SL_RUNTIME_ENGINE_STEPS_H

#include "runtime/engine.h"

sl_status sl_job_check_precision(const sl_job *job, sl_error *error);
sl_status sl_job_cards(const sl_job *job, const sl_log *log, sl_cards *cards, sl_error *error);

/* Whether NVML sees other jobs on the card, whose memory a context of ours could take. */
bool sl_card_is_shared(sl_memory memory);

/* Plans within the budget, or within what the device has free if that is less. Sets `later` if the
 * job would fit once the device has more room. */
sl_status sl_engine_plan_for_device(sl_engine *engine, const sl_job *job, sl_memory memory,
                                    bool *later, const sl_log *log, sl_error *error);

sl_status sl_engine_take_memory(sl_engine *engine, const sl_job *job, sl_error *error);

#endif
