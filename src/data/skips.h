/* --skip-bad: going on past bad input, and counting it. */
#ifndef SL_DATA_SKIPS_H
#define SL_DATA_SKIPS_H

#include "data/read/input.h"

/* These warn of the `cause`, and count it in the options' `skips`. */
void sl_skip_file(sl_input *input, const sl_error *cause);

/* Moves to where the next document may start. If there is no telling, it skips the rest of the
 * file, and returns false. */
bool sl_skip_document(sl_input *input, const sl_error *cause);

/* At a job's end: gives the counts, and returns its `outcome`, which is a failure if nothing was
 * left to read. `skips` may be NULL. */
sl_status sl_skips_report(const sl_skips *skips, sl_status outcome, const sl_log *log,
                          sl_error *error);

#endif
