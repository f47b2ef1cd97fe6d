#include "predict/kept_work.h"

#include <stdlib.h>

#include "base/array.h"
#include "predict/work_plan.h"

/* Reading is a small part of a CPU's job, and may be most of a GPU's. */
enum { MOST_BYTES = 8 << 20, MOST_BYTES_FOR_A_GPU = 256 << 20 };

static bool has_room(const sl_kept_work *kept) {
    const sl_planner *planner = kept->planner;
    return kept->bytes <= (planner->terms.traits.on_host ? MOST_BYTES : MOST_BYTES_FOR_A_GPU) &&
           sl_planner_can_keep(planner, kept->bytes);
}

static sl_status plan_and_keep(void *context, sl_work *work, sl_error *error) {
    sl_kept_work *kept = context;
    SL_TRY(sl_plan_only(kept->planner, work, error));
    if (kept->incomplete)
        return SL_OK;
    kept->bytes += sl_work_held_bytes(work);
    if (has_room(kept) &&
        SL_RESERVE(kept->works, kept->capacity, kept->count + 1, &(sl_error){{0}}) == SL_OK) {
        kept->works[kept->count++] = *work;
        *work = (sl_work){0};
    } else {
        sl_kept_work_drop(kept);
    }
    return SL_OK;
}

static int64_t bytes_beside_documents(const void *context) {
    const sl_kept_work *kept = context;
    sl_work_consumer planning = sl_planning_consumer(kept->planner);
    return planning.held_bytes(planning.context) + kept->bytes +
           (kept->beside_weights ? sl_planner_lasting_bytes(kept->planner) : 0);
}

sl_work_consumer sl_keeping_consumer(sl_kept_work *kept, sl_planner *planner) {
    kept->planner = planner;
    return (sl_work_consumer){planner, plan_and_keep, bytes_beside_documents, .context = kept};
}

sl_status sl_kept_work_plan(sl_kept_work *kept, sl_planner *planner, sl_error *error) {
    kept->planner = planner;
    for (int64_t i = 0; i < kept->count; i++)
        SL_TRY(sl_plan_only(planner, &kept->works[i], error));
    return SL_OK;
}

void sl_kept_work_settle(sl_kept_work *kept) {
    if (!has_room(kept))
        sl_kept_work_drop(kept);
    kept->planner->kept_bytes = kept->bytes;
}

sl_status sl_kept_work_feed(sl_kept_work *kept, sl_work_consumer consumer, sl_error *error) {
    for (int64_t i = 0; i < kept->count; i++) {
        kept->works[i].more_may_follow = i + 1 < kept->count;
        SL_TRY(consumer.take(consumer.context, &kept->works[i], error));
    }
    return sl_consumer_wait(&consumer, error);
}

void sl_kept_work_drop(sl_kept_work *kept) {
    for (int64_t i = 0; i < kept->count; i++)
        sl_work_free(&kept->works[i]);
    free(kept->works);
    *kept = (sl_kept_work){kept->planner, kept->beside_weights, .incomplete = true};
}
