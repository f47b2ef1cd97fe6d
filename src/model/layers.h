/* What the model's stages share: tensors, dropout sites and Linear layers. */
#ifndef SL_MODEL_LAYERS_H
#define SL_MODEL_LAYERS_H

#include "model/pass_input.h"

/* Runs an operation on the pass's back end. */
#define SL_RUN(pass, operation, ...) \
    sl_backend_operations((pass)->model->backend)->operation((pass)->model->backend, __VA_ARGS__)

static inline sl_mark sl_pass_mark(const sl_pass *pass) {
    return sl_arena_mark(pass->model->backend);
}

static inline void sl_pass_give_back(const sl_pass *pass, sl_mark mark) {
    sl_give_back(pass->model->backend, mark);
}

sl_tensor sl_floats(const sl_pass *pass, sl_purpose purpose, int64_t rows, int64_t columns);
sl_tensor sl_integers(const sl_pass *pass, sl_purpose purpose, int64_t rows, int64_t columns);
sl_tensor sl_activations(const sl_pass *pass, sl_purpose purpose, int64_t rows, int64_t columns);
sl_tensor sl_zeros(const sl_pass *pass, sl_purpose purpose, int64_t rows, int64_t columns);

/* Zeros of the tensor's shape when training; else absent. */
sl_tensor sl_gradient_for(const sl_pass *pass, sl_purpose purpose, sl_tensor tensor);

/* The tensor itself, or a copy if it does not have the activation type. */
sl_tensor sl_as_activations(const sl_pass *pass, sl_purpose purpose, sl_tensor tensor);

/* Where dropout acts. A mask is a hash of its site's number, so a number never changes: old
 * checkpoints would go on with other masks. A new site takes a free one. */
typedef enum {
    SL_SITE_EMBEDDINGS = 0,
    SL_SITE_ATTENTION = 1,
    SL_SITE_ATTENTION_OUT = 2,
    SL_SITE_LAYER_OUT = 3,
    SL_SITE_WORDS = 4,
    SL_SITE_MENTION_SCORER = 5,
    SL_SITE_FIRST_PAIR_SCORER = 6, /* one for each order */
    SL_SITE_LAST_PAIR_SCORER = 63,
    SL_SITE_FIRST_OF_ENCODER = 256 /* and all above, for the sites that an encoder's file adds */
} sl_site;

_Static_assert(SL_SITE_FIRST_PAIR_SCORER + SL_MOST_ORDERS - 1 <= SL_SITE_LAST_PAIR_SCORER,
               "each order needs a dropout site");

static inline sl_site sl_pair_scorer_site(int order) {
    return (sl_site)(SL_SITE_FIRST_PAIR_SCORER + order);
}

/* The sites of an encoder's own, from 0. */
static inline sl_site sl_encoder_site(int number) {
    return (sl_site)(SL_SITE_FIRST_OF_ENCODER + number);
}

/* No dropout unless training. */
sl_dropout sl_dropout_at(const sl_pass *pass, sl_site site, int64_t layer, double probability);

/* out = x weight^T */
void sl_product_forward(const sl_pass *pass, sl_purpose purpose, sl_tensor out, sl_tensor x,
                        sl_parameter weight);

/* Adds to the weight's gradient if it has one, and writes x's; the flags are 0 or SL_ACCUMULATE. */
void sl_product_backward(const sl_pass *pass, sl_purpose purpose, sl_tensor d_x, int flags,
                         sl_tensor d_out, sl_tensor x, sl_parameter weight);

/* The same with the Linear's adapter, if it has one: out = x (weight + up down)^T. The bias is left
 * to the operation that follows. In the backward pass d_x may be x. */
void sl_adapted_forward(const sl_pass *pass, sl_purpose purpose, sl_tensor out, sl_tensor x,
                        const sl_linear *linear);
void sl_adapted_backward(const sl_pass *pass, sl_purpose purpose, sl_tensor d_x, int flags,
                         sl_tensor d_out, sl_tensor x, const sl_linear *linear);

/* out = dropout(activation(sum + bias)), where `sum` is that product, and may be `out`. */
void sl_activated_forward(const sl_pass *pass, sl_purpose purpose, sl_tensor out, sl_tensor sum,
                          sl_tensor x, const sl_linear *linear, sl_activation activation,
                          sl_dropout dropout);

/* The product and the bias. */
void sl_linear_forward(const sl_pass *pass, sl_purpose purpose, sl_tensor out, sl_tensor x,
                       sl_linear linear);
void sl_linear_backward(const sl_pass *pass, sl_purpose purpose, sl_tensor d_x, int flags,
                        sl_tensor d_out, sl_tensor x, sl_linear linear);

#endif
