/* A plan for people and for scripts. */
#ifndef SL_PLAN_REPORT_H
#define SL_PLAN_REPORT_H

#include "plan/planner.h"

/* The table of bytes by purpose, and the settings for the hardest document. */
void sl_plan_report_text(const sl_planner *planner, const char *device, sl_text *text);

/* What `plan --json` prints. NULL if out of memory. */
json_t *sl_plan_report_json(const sl_planner *planner);

/* The document that a report names; NULL if there is none. */
const sl_hardest *sl_plan_report_subject(const sl_planner *planner);

/* Is shown a finished plan, whether or not it fits. */
typedef struct {
    sl_status (*show)(const void *context, const sl_planner *planner, const char *device,
                      sl_error *error);
    const void *context;
} sl_plan_viewer;

#endif
