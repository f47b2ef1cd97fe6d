/* Scoring against a partly labelled key, which can judge only the links among its own mentions. */
#ifndef SL_METRICS_PARTIAL_H
#define SL_METRICS_PARTIAL_H

#include "base/log.h"
#include "data/clusters.h"

/* Leaves the response with just the key's mentions. One that it lacked is a cluster of its own.
 * Both are grouped. */
sl_status sl_restrict_to_key(sl_clusters *response, const sl_clusters *key, sl_error *error);

/* Says so, if that was done to any documents. */
void sl_note_partly_labelled(int64_t documents, const sl_log *log);

#endif
