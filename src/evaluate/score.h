/* Scores one or two sets of labelled documents against another. */
#ifndef SL_EVALUATE_SCORE_H
#define SL_EVALUATE_SCORE_H

#include <stdbool.h>

#include "base/log.h"
#include "data/document.h"
#include "data/read/options.h"
#include "metrics/bootstrap.h"
#include "metrics/metrics.h"

typedef struct {
    const char *key, *response; /* files, folders, or "-" for standard input */
    const char *against;        /* another response, or NULL */
    sl_read_options reading;    /* for all of them, with the `outputs` */
    bool drop_singletons;
} sl_score_request;

typedef struct {
    sl_scores total;
    sl_scores *scores;     /* [the key's documents] */
    sl_clusters *clusters; /* likewise, as they were scored */
} sl_scored_response;

typedef struct {
    sl_document *key; /* [count], with the clusters as they were scored */
    int64_t count;
    sl_scored_response response;
    sl_scored_response other; /* this and the next are {0} without `against` */
    sl_comparison comparison;
} sl_scoring;

/* Matches documents by name and scores them. Warns of documents that one side lacks and of words
 * that differ. Fails if no documents match, or if two that do differ in length, since their offsets
 * would then mean different words. Free the result even after a failure. */
sl_status sl_score(const sl_score_request *request, sl_scoring *scoring, const sl_log *log,
                   sl_error *error);

void sl_scoring_free(sl_scoring *scoring);

#endif
