/* Shares a host's cards, cores and main memory among its ranks. Each function is a collective. */
#ifndef SL_DISTRIBUTED_PLACEMENT_H
#define SL_DISTRIBUTED_PLACEMENT_H

#include "distributed/ranks.h"
#include "runtime/engine.h"

/* Narrows the device to the CPU, or to a card that no other rank has. With `only_planning`, the
 * cards need not be here. */
sl_status sl_placement_choose_device(sl_ranks *ranks, sl_device_options *devices,
                                     bool only_planning, const sl_log *log, sl_error *error);

/* Warns if any rank holds more memory than it planned. */
sl_status sl_placement_check_memory(sl_ranks *ranks, sl_engine *engine, const sl_log *log,
                                    sl_error *error);

typedef struct {
    int cores;
    int64_t bytes; /* of main memory, with what the rank holds already */
    bool confined; /* to one core, by the launcher, on a host that has many more than ranks */
} sl_host_share;

sl_status sl_placement_share_host(sl_ranks *ranks, sl_host_share *share, sl_error *error);

#endif
