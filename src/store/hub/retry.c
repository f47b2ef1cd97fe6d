/* Rate limits are waited out as huggingface_hub does: for as long as RateLimit says if its quota is
 * spent, else as Retry-After says, and a second more since both are rounded. */
#include "store/hub/retry.h"

#include <ctype.h>
#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/text.h"

enum { RATE_LIMIT_ATTEMPTS = 6, LONGEST_BACKOFF_SECONDS = 8, LONGEST_WAIT_SECONDS = 24 * 3600 };

/* A wait of that many seconds and one more; 0 if the text is no number. */
static int64_t wait_for(const char *text) {
    text += strspn(text, " \t");
    return isdigit((unsigned char)*text) ? sl_min(strtoll(text, NULL, 10), INT32_MAX) + 1 : 0;
}

/* What follows ";KEY=" in an item such as "api";r=0;t=55, or "". */
static const char *parameter(const char *item, char key) {
    while ((item = strchr(item, ';'))) {
        item += 1 + strspn(item + 1, " \t");
        const char *sign = *item == key ? item + 1 + strspn(item + 1, " \t") : "";
        if (*sign == '=')
            return sign + 1;
    }
    return "";
}

void sl_hub_failure_take_header(sl_hub_failure *failure, const char *line, size_t length) {
    char name[1024];
    snprintf(name, sizeof name, "%.*s", (int)length, line);
    char *value = strchr(name, ':');
    if (!value)
        return;
    *value++ = '\0';
    if (strcasecmp(name, "retry-after") == 0) {
        time_t date = strchr(value, ':') ? curl_getdate(value, NULL) : -1;
        failure->until_retry = date >= 0 ? sl_max(date - time(NULL), 0) + 1 : wait_for(value);
    }
    if (strcasecmp(name, "ratelimit") != 0)
        return;
    for (const char *item; (item = strsep(&value, ","));) {
        const char *remaining = parameter(item, 'r');
        char *end;
        if (strtoll(remaining, &end, 10) == 0 && end != remaining)
            failure->until_reset = sl_max(failure->until_reset, wait_for(parameter(item, 't')));
    }
}

static double pause_after(const sl_hub_failure *failure, int failures) {
    if (failure->is_rate_limit && failure->until_reset)
        return (double)failure->until_reset;
    if (failure->until_retry)
        return (double)failure->until_retry;
    if (failure->is_rate_limit)
        return (double)sl_min(1 << (failures - 1), LONGEST_BACKOFF_SECONDS);
    return 0.125 * (1 << failures);
}

bool sl_pause_to_retry(const sl_hub_failure *failure, int failures, int attempts, const char *name,
                       const sl_log *log, sl_error *error) {
    if (!failure->is_transient)
        return false;
    double seconds = pause_after(failure, failures);
    if (seconds > LONGEST_WAIT_SECONDS)
        sl_error_append(error, ", and asks for a wait of %s", sl_label_seconds(seconds).text);
    if (seconds > LONGEST_WAIT_SECONDS ||
        failures >= (failure->is_rate_limit ? RATE_LIMIT_ATTEMPTS : attempts)) {
        if (failure->is_rate_limit)
            sl_error_append(error, "; try later, or with a token (HF_TOKEN), which has a limit of "
                                   "its own");
        return false;
    }
    sl_warn(log, "%s: %s; trying again in %g s", name, error->message, seconds);
    return sl_wait(log, seconds, error) == SL_OK;
}
