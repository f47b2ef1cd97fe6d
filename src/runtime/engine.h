/* A model on a device, within a budget: plans the job, takes the memory, and runs documents. */
#ifndef SL_RUNTIME_ENGINE_H
#define SL_RUNTIME_ENGINE_H

#include "model_io/model_spec.h"
#include "plan/planner.h"
#include "runtime/devices.h"
#include "runtime/overshoot.h"

typedef struct {
    const sl_model_spec *spec;
    sl_device_options devices;
    bool training;
    int64_t data_bytes;     /* main memory that the documents hold throughout */
    int64_t document_bytes; /* and the most that one takes while it is at hand, if known */
    /* Gives the planner every document that is known beforehand. It may be called repeatedly. */
    sl_status (*list_documents)(void *context, sl_planner *planner, sl_error *error);
    void *context;
    /* For one of several ranks: its share of the host's main memory, and a call between opening the
     * device and planning for it, which may add to the traits' runtime_bytes. */
    int64_t host_share;
    sl_status (*prepare_device)(void *context, sl_backend *backend, sl_error *error);
} sl_job;

typedef struct {
    sl_planner planner;
    sl_backend backend;
    sl_model *model;
    sl_optimizer optimizer; /* when training */
    sl_overshoot overshoot;
} sl_engine;

/* An engine must stay where it is, and be closed even after a failure. */

/* Only plans, and so can do without the device: engine->backend has no more than a name then. A
 * plan that does not fit is no error. */
sl_status sl_engine_plan(sl_engine *engine, const sl_job *job, const sl_log *log, sl_error *error);

/* Plans on the first device with room, or with resources.wait waits for one, and takes the memory.
 * The weights are not loaded yet. */
sl_status sl_engine_open(sl_engine *engine, const sl_job *job, const sl_log *log, sl_error *error);

void sl_engine_close(sl_engine *engine);

/* Runs a pass that the engine's planner has taken in, without dropout, and first makes the arena
 * hold it. It refuses if the plan no longer fits. */
sl_status sl_engine_predict(sl_engine *engine, sl_pass pass, sl_pass_output *outputs,
                            sl_error *error);

#endif
