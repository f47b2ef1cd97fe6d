/* What `score --json` prints. */
#ifndef SL_EVALUATE_SCORE_JSON_H
#define SL_EVALUATE_SCORE_JSON_H

#include "evaluate/score.h"

/* NULL means out of memory. */
json_t *sl_scoring_json(const sl_scoring *scoring, bool per_document);

#endif
