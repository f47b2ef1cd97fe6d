/* What a step has put into the gradients so far.
 *
 * Nearly all of a gradient is matrices that only products add to. Those are never cleared: a step's
 * first product overwrites what the last step left. The rest is cleared as the step starts. */
#ifndef SL_MODEL_GRADIENTS_H
#define SL_MODEL_GRADIENTS_H

#include "model/model.h"

/* Hears that no operation to come will touch model->all.gradient from `first` on. */
typedef struct {
    void (*hear)(void *context, int64_t first);
    void *context;
} sl_gradient_listener;

typedef struct sl_gradients {
    const sl_model *model;
    struct sl_product_gradient *matrices; /* in the order of memory */
    sl_tensor *cleared;                   /* all the rest */
    int64_t matrix_count, cleared_count;
    sl_gradient_listener listener; /* optional: set it just before the step's last pass */
} sl_gradients;

/* Takes nothing from the arena, and runs no operation. Free it even after a failure. */
sl_status sl_gradients_create(sl_gradients *gradients, const sl_model *model, sl_error *error);
void sl_gradients_free(sl_gradients *gradients);

/* The rest run between the back end's begin and finish. */

/* A step's passes go between these two, and all have it as their `gradients`. Afterwards
 * model->all.gradient is the sum of theirs, whatever it held before, provided that the padding
 * between its parameters was zero. */
void sl_gradients_start(sl_gradients *gradients);
void sl_gradients_finish(sl_gradients *gradients);

/* For a product that is about to go into this view of a gradient: 0 if it is the first, and else
 * SL_ACCUMULATE. Without `gradients` it is always the second. */
int sl_gradients_claim(sl_gradients *gradients, sl_tensor view);

/* The pass is done with the head, and with the encoder from this layer up. */
void sl_gradients_done_from(sl_gradients *gradients, int64_t layer);

#endif
