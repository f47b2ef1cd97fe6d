/* Whether to try a request to the hub again, and after how long. */
#ifndef SL_STORE_HUB_RETRY_H
#define SL_STORE_HUB_RETRY_H

#include <stddef.h>

#include "base/log.h"

/* What one response says about trying again. Start from {0}. */
typedef struct {
    bool is_transient;  /* the failure is worth another try */
    bool is_rate_limit; /* HTTP 429 */
    /* Seconds to wait by the RateLimit and Retry-After headers; 0 where they do not say. */
    int64_t until_reset, until_retry;
} sl_hub_failure;

/* Takes any line of the response's headers, which need not end in NUL. */
void sl_hub_failure_take_header(sl_hub_failure *failure, const char *line, size_t length);

/* Says whether to try again after `failures` in a row. If so, it first warns of `error`, which is
 * about the file `name`, and waits. */
bool sl_pause_to_retry(const sl_hub_failure *failure, int failures, int attempts, const char *name,
                       const sl_log *log, sl_error *error);

#endif
