/* What the optimizers' operations have in common. */
#ifndef SL_KERNELS_UPDATE_H
#define SL_KERNELS_UPDATE_H

#include "kernels/tensor.h"

/* One optimizer step. It uses gradient_scale times the gradient, and leaves the gradient zero. */
typedef struct {
    sl_tensor weights, gradients; /* F32, of one shape */
    sl_tensor copy;               /* optional: gets the new weights, in the activation type */
    double learning_rate, weight_decay, gradient_scale;
    int64_t step;                          /* from 1 */
    int64_t padding_rows, padding_columns; /* so many, anywhere in the matrix, are only zeros */
} sl_update;

SL_SHARED int64_t sl_real_rows(const sl_update *update) {
    return update->weights.rows - update->padding_rows;
}

SL_SHARED int64_t sl_real_columns(const sl_update *update) {
    return update->weights.columns - update->padding_columns;
}

#endif
