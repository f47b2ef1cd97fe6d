/* A plan for people and for scripts. */
#ifndef SL_PLAN_REPORT_H
#define SL_PLAN_REPORT_H

#include "plan/planner.h"

/* The table of bytes by purpose, and the settings for the hardest document. */
void sl_plan_report_text(const sl_planner *planner, const char *device, sl_text *text);

/* What `plan --json` prints. NULL if out of memory. */
json_t *sl_plan_report_json(const sl_planner *planner);

/* For a plan that does not fit: names the document and the bytes needed, and lists the changes that
 * would make it fit. Returns SL_ERROR_BUDGET. */
sl_status sl_refuse_with_advice(const sl_planner *planner, sl_error *error);

/* The document that a report names; NULL if there is none. */
const sl_hardest *sl_plan_report_subject(const sl_planner *planner);

#endif
