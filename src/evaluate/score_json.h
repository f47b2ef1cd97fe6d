/* What `score --json` prints. */
#ifndef SL_EVALUATE_SCORE_JSON_H
#define SL_EVALUATE_SCORE_JSON_H

#include "evaluate/errors/counts.h"
#include "evaluate/score.h"

/* `analysis` may be NULL. A NULL result means out of memory. */
json_t *sl_scoring_json(const sl_scoring *scoring, const sl_analysis *analysis, bool per_document);

#endif
