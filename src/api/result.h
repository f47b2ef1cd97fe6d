/* A document's clusters, as a caller reads them. */
#ifndef SL_API_RESULT_H
#define SL_API_RESULT_H

#include "api/answers.h"
#include "predict/decode.h"
#include "spanlink.h"

/* Start from {0}. */
typedef struct {
    sl_clusters clusters;
    sl_attribute_list attributes;
    spanlink_mention *mentions; /* parallel to clusters.mentions */
    int64_t *cluster_starts;    /* [clusters.count + 1] into `mentions` */
    sl_text texts;              /* every mention's, each followed by a NUL */
    sl_answers answers;
    bool predicted; /* else the caller gave the clusters, or there are none */
} sl_result;

/* Refuses mentions whose texts take more than `room` bytes; 0 is no limit. After a failure the
 * result is {0}. */
sl_status sl_result_create(sl_result *result, const sl_document *input,
                           const sl_decoded *prediction, int64_t room, sl_error *error);

/* The same for clusters that a caller gave, which it takes from `input` and merges where they share
 * a span. */
sl_status sl_result_take_clusters(sl_result *result, sl_document *input, sl_error *error);

/* A view of both, which owns nothing. */
sl_document sl_with_result(const sl_document *input, const sl_result *result);

void sl_result_free(sl_result *result);

#endif
