#include "base/log.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/system.h"

void sl_log_message(const sl_log *log, sl_log_level level, const char *format, ...) {
    if (!log || !log->message)
        return;
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    log->message(log->context, level, length < 0 ? format : text);
    if (length >= 0)
        free(text);
}

void sl_log_progress(const sl_log *log, sl_progress progress) {
    if (log && log->progress)
        log->progress(log->context, &progress);
}

sl_status sl_check_stop(const sl_log *log, sl_error *error) {
    bool stop = log && log->should_stop && log->should_stop(log->context);
    return stop ? sl_fail_as(SL_STOPPED, error, "stopped at the caller's request") : SL_OK;
}

sl_status sl_wait(const sl_log *log, double seconds, sl_error *error) {
    for (double end = sl_seconds() + seconds, left; (left = end - sl_seconds()) > 0;) {
        SL_TRY(sl_check_stop(log, error));
        sl_sleep(fmin(left, 0.1));
    }
    return SL_OK;
}
