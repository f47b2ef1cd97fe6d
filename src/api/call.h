/* The border between a caller of spanlink.h and the code inside. */
#ifndef SL_API_CALL_H
#define SL_API_CALL_H

#include <fenv.h>
#include <locale.h>

#include "base/log.h"
#include "spanlink.h"

/* It must stay where it is from `begin` to `end`. */
typedef struct {
    sl_log log; /* leads to the listener */
    sl_error error;
    bool report_waits; /* the option */

    spanlink_listener listener;
    locale_t own_locale, callers_locale;
    fenv_t own_floats, callers_floats;
    double next_question; /* when `should_stop` may be asked again */
    bool stopped;
} sl_call;

/* Until the end, this thread reads and writes numbers as the C locale does, and rounds them to
 * nearest. */
void sl_call_begin(sl_call *call, const spanlink_listener *listener);
spanlink_status sl_call_end(sl_call *call, sl_status status, spanlink_error *error);

/* For an argument that must not be NULL. */
#define sl_require(pointer, error) \
    ((pointer) ? SL_OK : sl_fail_as(SL_ERROR_USAGE, error, "the argument `%s` is NULL", #pointer))

#endif
