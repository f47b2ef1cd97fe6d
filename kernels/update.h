/* What the optimizers' operations have in common. */
#ifndef SL_KERNELS_UPDATE_H
#define SL_KERNELS_UPDATE_H

#include "kernels/tensor.h"

/* One optimizer step. It uses gradient_scale times the gradient, and leaves the gradient zero. */
typedef struct {
    sl_tensor weights, gradients; /* F32, of one shape */
    sl_tensor copy;               /* optional: gets the new weights, in the activation type */
    double learning_rate, weight_decay, gradient_scale;
    int64_t step; /* from 1 */
} sl_update;

#endif
