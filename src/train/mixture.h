/* Which training documents an epoch has, and in what order. */
#ifndef SL_TRAIN_MIXTURE_H
#define SL_TRAIN_MIXTURE_H

#include "train/dataset.h"

/* Lists the epoch's dataset->epoch_count entries. A corpus of weight w gives w times its number:
 * each epoch takes the next so many of one endless round of them. `seeds` are of that round, which
 * lasts the run, and of this epoch's order. */
typedef struct {
    uint64_t round, order;
} sl_mixture_seeds;

sl_status sl_mixture_list(int64_t *entries, const sl_dataset *dataset, int64_t epoch, bool shuffle,
                          sl_mixture_seeds seeds, sl_error *error);

/* What weights above 1 add to that list. The entries' own allowance covers the rest. */
static inline int64_t sl_mixture_bytes(const sl_dataset *dataset) {
    return dataset->epoch_count > dataset->count ? 8 * (dataset->epoch_count - dataset->count) : 0;
}

#endif
