/* Finds a device with room for a job, or waits for one. */
#ifndef SL_RUNTIME_ENGINE_OPEN_H
#define SL_RUNTIME_ENGINE_OPEN_H

#include "runtime/engine.h"

/* Plans on the first device with room, or with resources.wait waits for one, and takes the memory.
 * The weights are not loaded yet. */
sl_status sl_engine_open(sl_engine *engine, const sl_job *job, const sl_log *log, sl_error *error);

#endif
