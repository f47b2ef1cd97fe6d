/* A job that holds more memory than it planned says so. */
#ifndef SL_RUNTIME_OVERSHOOT_H
#define SL_RUNTIME_OVERSHOOT_H

#include "kernels/backend.h"
#include "plan/planner.h"

typedef struct {
    sl_backend *backend;
    const sl_planner *planner;
    bool shares_process; /* so that its main memory cannot be told from its caller's */
    int64_t reported;
    int64_t earlier_plan; /* the highest peak of a plan that has shrunk since */
} sl_overshoot;

/* How much more than the plan the process holds on its card, or has held of main memory. */
int64_t sl_overshoot_bytes(const sl_overshoot *overshoot);

/* Warns the first time, and whenever `bytes` have doubled. `device` is for the message. */
void sl_overshoot_report(sl_overshoot *overshoot, const char *device, int64_t bytes,
                         const sl_log *log);

/* Both, for this process. */
void sl_overshoot_check(sl_overshoot *overshoot, const sl_log *log);

#endif
