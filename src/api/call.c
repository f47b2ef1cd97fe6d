#include "api/call.h"

#include <stdio.h>

#include "base/system.h"

_Static_assert(SL_ERROR == (int)SPANLINK_ERROR && SL_ERROR_USAGE == (int)SPANLINK_ERROR_USAGE &&
                   SL_ERROR_BUDGET == (int)SPANLINK_ERROR_BUDGET &&
                   SL_STOPPED == (int)SPANLINK_STOPPED,
               "a status keeps its value");

/* A question can be expensive: in Python it takes the interpreter's lock. */
static const double seconds_between_questions = 0.05;

const char *spanlink_version(void) {
    return SPANLINK_VERSION;
}

static void switch_to_caller(sl_call *call) {
    uselocale(call->callers_locale);
    fegetenv(&call->own_floats);
    fesetenv(&call->callers_floats);
}

static void switch_back(const sl_call *call) {
    uselocale(call->own_locale);
    fesetenv(&call->own_floats);
}

static void pass_progress(void *context, const sl_progress *progress) {
    sl_call *call = context;
    switch_to_caller(call);
    call->listener.progress(call->listener.context, progress->task, progress->unit, progress->done,
                            progress->total);
    switch_back(call);
}

static void pass_message(void *context, sl_log_level level, const char *text) {
    sl_call *call = context;
    if (level == SL_WAIT_NOTE && call->report_waits) {
        sl_log_progress(&call->log, (sl_progress){.task = text, .unit = "wait"});
    } else if (call->listener.message) {
        switch_to_caller(call);
        call->listener.message(call->listener.context, level == SL_WARNING, text);
        switch_back(call);
    }
}

static bool ask_to_stop(void *context) {
    sl_call *call = context;
    if (call->stopped || sl_seconds() < call->next_question)
        return call->stopped;
    switch_to_caller(call);
    call->stopped = call->listener.should_stop(call->listener.context);
    switch_back(call);
    call->next_question = sl_seconds() + seconds_between_questions;
    return call->stopped;
}

void sl_call_begin(sl_call *call, const spanlink_listener *listener) {
    *call = (sl_call){.listener = listener ? *listener : (spanlink_listener){0},
                      .own_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    call->callers_locale = uselocale(call->own_locale);
    fegetenv(&call->callers_floats);
    fesetenv(FE_DFL_ENV);
    call->log = (sl_log){.message = pass_message,
                         .progress = call->listener.progress ? pass_progress : NULL,
                         .should_stop = call->listener.should_stop ? ask_to_stop : NULL,
                         .context = call};
}

spanlink_status sl_call_end(sl_call *call, sl_status status, spanlink_error *error) {
    if (status != SL_OK && status != SL_STOPPED && call->stopped)
        status = sl_check_stop(&call->log, &call->error);
    if (status != SL_OK && error)
        snprintf(error->message, sizeof error->message, "%s", call->error.message);
    switch_to_caller(call);
    if (call->own_locale)
        freelocale(call->own_locale);
    return (spanlink_status)status;
}
