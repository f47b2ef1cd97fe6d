/* Turns the summed gradients into a step. */
#ifndef SL_MODEL_OPTIMIZER_H
#define SL_MODEL_OPTIMIZER_H

#include "model/model.h"

/* A step's numbers. They gather on the device, so that the host waits for it once a step. */
typedef struct {
    float loss;             /* summed over the documents */
    float squares, sampled; /* the gradient's, as sl_gradient_scale takes them */
    float scale;            /* and what it returns */
} sl_step_totals;

typedef struct {
    const sl_model *model;
    /* F32 rows. AdamW's two are laid out like the gradients. Adafactor's one has each parameter's
     * row moments and then its column moments. */
    sl_tensor moments[2];
    int moment_count;
    bool on_host;    /* the moments are host memory, and visit the device in chunks */
    int64_t updates; /* steps applied so far */
    /* Gradients are computed at this multiple, so that small ones survive in fp16. */
    double loss_scale;
    int64_t steps_at_scale;
    sl_tensor totals; /* F32: an sl_step_totals */
    /* Unless it is 0, the update itself sums the squares of the encoder's gradient, and beforehand
     * only one float in so many is looked at. */
    int64_t sample_period;
} sl_optimizer;

typedef struct {
    double learning_rate, encoder_learning_rate;
} sl_rates;

/* The rates of a step, counted from 1, in a run of so many steps. */
sl_rates sl_scheduled_rates(const sl_config *config, int64_t step, int64_t steps);

/* Takes its state from the back end's lasting region, or the host's heap, and runs no operation. */
sl_status sl_optimizer_create(sl_optimizer *optimizer, const sl_model *model, bool on_host,
                              sl_error *error);
void sl_optimizer_free(sl_optimizer *optimizer);

int64_t sl_optimizer_host_bytes(const sl_optimizer *optimizer);

/* The rest run between the back end's begin and finish. */

/* Zeroes the moments and the gradients. */
void sl_optimizer_reset(const sl_optimizer *optimizer);

/* Returns a zero for the `loss_sum` of a step's passes. */
sl_tensor sl_optimizer_start_loss(const sl_optimizer *optimizer);

typedef struct {
    double loss_sum, norm; /* the norm is the gradient's, before clipping */
    bool applied;
} sl_step_outcome;

/* Clips the gradient and updates the weights. If the gradient is not finite, nor is the norm, the
 * weights and the moments stay as they were, and in fp16 the loss scale is halved. The gradient is
 * of no use afterwards. */
sl_step_outcome sl_optimizer_step(sl_optimizer *optimizer, sl_rates rates);

/* Its two halves. The first fills the totals, and only the second waits for the device. */
void sl_optimizer_examine(const sl_optimizer *optimizer);
sl_step_outcome sl_optimizer_apply(sl_optimizer *optimizer, sl_rates rates);

#endif
