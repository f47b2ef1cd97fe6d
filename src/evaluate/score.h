/* Scores one set of labelled documents against another. */
#ifndef SL_EVALUATE_SCORE_H
#define SL_EVALUATE_SCORE_H

#include <stdbool.h>

#include "base/log.h"
#include "metrics/metrics.h"

typedef struct {
    const char *key, *response; /* files, folders, or "-" for standard input */
    const char *from;           /* the form of both; NULL tells each by its content */
    bool drop_singletons;
} sl_score_request;

/* Matches documents by name and adds their scores to `scores`. Warns of documents that one side
 * lacks and of words that differ. Fails if no documents match, or if two that do differ in length,
 * since their offsets would then mean different words. */
sl_status sl_score(sl_score_request request, sl_scores *scores, const sl_log *log, sl_error *error);

#endif
