/* Says why a job does not fit, and tries each way out so as to list only those that work. */
#ifndef SL_PLAN_ADVICE_H
#define SL_PLAN_ADVICE_H

#include "plan/planner.h"

/* For a plan that does not fit: names the document and the bytes needed, and lists the changes that
 * would make it fit. Returns SL_ERROR_BUDGET. */
sl_status sl_refuse_with_advice(const sl_planner *planner, sl_error *error);

#endif
