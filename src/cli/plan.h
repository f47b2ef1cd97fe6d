/* Printing a plan, for `plan` and `train --dry-run`. */
#ifndef SL_CLI_PLAN_H
#define SL_CLI_PLAN_H

#include "runtime/engine.h"

/* Prints the table, and refuses the job if it does not fit. */
sl_status sl_print_plan(const sl_engine *engine, sl_error *error);

#endif
