/* Shows plans on standard output. */
#ifndef SL_CLI_PLAN_H
#define SL_CLI_PLAN_H

#include "plan/report.h"

extern const sl_plan_viewer sl_plan_table;

#endif
