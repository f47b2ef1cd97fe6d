/* What the optimizers' operations have in common. */
#ifndef SL_KERNELS_UPDATE_H
#define SL_KERNELS_UPDATE_H

#include <math.h>

#include "kernels/tensor.h"

typedef struct {
    double loss_scale; /* which the gradient carries */
    double limit;      /* of its norm without that; NaN for none */
} sl_clipping;

/* What the gradient is to be multiplied by, or NaN if it is not finite. `sampled` is the sum of
 * squares of a sample of what `squares` leaves out. It must be so far below the largest float that
 * the whole sum will be finite too. */
SL_SHARED float sl_gradient_scale(sl_clipping clipping, float squares, float sampled) {
    if (!(squares < INFINITY && sampled < 1e30f))
        return NAN;
    double norm = sqrt((double)squares) / clipping.loss_scale;
    return (float)(fmin(1.0, clipping.limit / (norm + 1e-6)) / clipping.loss_scale);
}

/* One optimizer step, on `scale` times the gradient. If that is NaN, it changes nothing. The scale
 * is on the device, so that the host need not wait to learn it. */
typedef struct {
    sl_tensor weights, gradients; /* F32, of one shape */
    sl_tensor copy;               /* optional: gets the new weights, in the activation type */
    sl_tensor scale;              /* F32 [1, 1] */
    sl_tensor squares; /* optional F32 [1, 1] += the gradient's, unscaled; not for Adafactor */
    double learning_rate, weight_decay;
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
