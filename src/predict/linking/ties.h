/* The model's probabilities, summed for each pair of entities. */
#ifndef SL_PREDICT_LINKING_TIES_H
#define SL_PREDICT_LINKING_TIES_H

#include <stdint.h>

#include "base/error.h"

typedef struct {
    int32_t from, to;
    float weight;
} sl_tie;

/* Start from {0}. The owner frees `items`. */
typedef struct {
    sl_tie *items;
    int64_t count, capacity;
} sl_ties;

sl_status sl_ties_add(sl_ties *ties, int32_t from, int32_t to, float weight, sl_error *error);

/* Leaves one tie for each pair. */
void sl_ties_sum(sl_ties *ties);

/* Among summed ties. A pair without one gets a weight of 0. */
sl_tie sl_ties_find(const sl_ties *ties, int32_t from, int32_t to);

/* The heaviest first. sl_ties_find no longer works then. */
void sl_ties_rank(sl_ties *ties);

#endif
