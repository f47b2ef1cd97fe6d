#include "runtime/overshoot.h"

#include "base/array.h"
#include "base/system.h"
#include "base/text.h"

int64_t sl_overshoot_bytes(const sl_overshoot *o) {
    sl_backend *backend = o->backend;
    if (backend->traits.on_host && o->shares_process)
        return 0;
    int64_t held =
        backend->traits.on_host ? sl_peak_resident_bytes() : backend->ops->memory(backend).held;
    return sl_max(held - sl_max(sl_planner_peak(o->planner).bytes, o->earlier_plan), 0);
}

void sl_overshoot_report(sl_overshoot *o, const char *device, int64_t bytes, const sl_log *log) {
    if (!log || bytes <= 2 * o->reported)
        return;
    o->reported = bytes;
    sl_warn(log,
            "the job holds %s more on %s than was planned, since %s; to stay within %s, give a "
            "--budget that much lower",
            sl_label_bytes(bytes).text, device,
            o->backend->traits.on_host
                ? "something in the process took memory that the plan does not count"
                : "CUDA's libraries took more than their allowance",
            sl_label_bytes(o->planner->terms.budget).text);
}

void sl_overshoot_check(sl_overshoot *o, const sl_log *log) {
    sl_overshoot_report(o, o->backend->name, sl_overshoot_bytes(o), log);
}
