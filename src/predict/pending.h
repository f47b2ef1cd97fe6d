/* A piece of work from its planning until its outputs are decoded. */
#ifndef SL_PREDICT_PENDING_H
#define SL_PREDICT_PENDING_H

#include "base/worker.h"
#include "predict/work_plan.h"
#include "runtime/engine.h"

typedef struct {
    sl_engine *engine;
    sl_work work;
    sl_work_plan plan;
    sl_pass_output *outputs; /* one for each example */
    sl_worker worker;

    /* Once it has been waited for. */
    int64_t finished; /* how many of the examples have their outputs */
    sl_status status; /* why the others have not */
    sl_error error;
} sl_pending;

/* Takes the work over, plans it, and makes room for its outputs. It leaves the engine's device
 * alone, which may be busy. Free it even after a failure. */
sl_status sl_pending_create(sl_pending **pending, sl_engine *engine, sl_work *work,
                            sl_error *error);

/* Runs its passes on the idle device. `earlier` is for a window. If they run `in_background`, use
 * nothing of the engine but its planner and its model's sizes until they have been waited for. */
void sl_pending_start(sl_pending *pending, const sl_earlier_mentions *earlier, bool in_background);

/* A stop that `log` asks for ends the passes early. */
void sl_pending_wait(sl_pending *pending, const sl_log *log);

/* Stops the passes if they still run. Takes NULL. */
void sl_pending_free(sl_pending *pending);

#endif
