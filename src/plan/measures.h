/* What a pass needs, found by running it on the counting back end. Recent answers are remembered,
 * so work that was planned ahead is not counted again when its turn comes. */
#ifndef SL_PLAN_MEASURES_H
#define SL_PLAN_MEASURES_H

#include "model/pass.h"

typedef struct {
    sl_mark step;
    int64_t multiply_adds;
} sl_pass_needs;

typedef struct {
    uint64_t key;
    sl_pass_needs needs;
} sl_measure_slot;

enum { SL_REMEMBERED_MEASURES = 4096 };

/* For the passes of one model. Start from {0}. */
typedef struct {
    int64_t counted; /* passes that have been run */
    sl_measure_slot slots[SL_REMEMBERED_MEASURES];
} sl_measures;

/* A hash of all that decides a pass's needs, but for its model and its tiling. */
uint64_t sl_pass_shape(const sl_pass *pass);

/* The pass's model lies on a counting back end. */
sl_pass_needs sl_measure_pass(sl_measures *measures, const sl_pass *pass, uint64_t shape);

#endif
