/* What the model's stages share: tensors, dropout sites, Linear layers and the scorers. */
#ifndef SL_MODEL_LAYERS_H
#define SL_MODEL_LAYERS_H

#include "model/pass.h"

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

typedef enum {
    SL_SITE_EMBEDDINGS,
    SL_SITE_ATTENTION,
    SL_SITE_ATTENTION_OUT,
    SL_SITE_LAYER_OUT,
    SL_SITE_WORDS,
    SL_SITE_MENTION_SCORER,
    SL_SITE_PAIR_SCORER /* plus the order */
} sl_site;

/* No dropout unless training. */
sl_dropout sl_dropout_at(const sl_pass *pass, int site, int64_t layer, double probability);

/* out = x weight^T */
void sl_product_forward(const sl_pass *pass, sl_purpose purpose, sl_tensor out, sl_tensor x,
                        sl_parameter weight);

/* Adds to the weight's gradient if it has one, and writes x's; the flags are 0 or SL_ACCUMULATE. */
void sl_product_backward(const sl_pass *pass, sl_purpose purpose, sl_tensor d_x, int flags,
                         sl_tensor d_out, sl_tensor x, sl_parameter weight);

/* The same with a bias. */
void sl_linear_forward(const sl_pass *pass, sl_purpose purpose, sl_tensor out, sl_tensor x,
                       sl_linear linear);
void sl_linear_backward(const sl_pass *pass, sl_purpose purpose, sl_tensor d_x, int flags,
                        sl_tensor d_out, sl_tensor x, sl_linear linear);

/* Adds to the gradients of a Linear to one number. */
void sl_score_backward(const sl_pass *pass, sl_linear linear, sl_tensor d_scores, sl_tensor x);

/* A tile of spans or pairs going through a feed-forward scorer. Its first layer is the caller's,
 * who knows how to compute it cheaply. */
typedef struct {
    const sl_scorer *scorer;
    sl_purpose purpose;
    int site;
    sl_tensor places; /* the spans or pairs */
    sl_tensor hidden[SL_MOST_HIDDEN_LAYERS];
} sl_scoring;

sl_scoring sl_scoring_start(const sl_pass *pass, const sl_scorer *scorer, sl_purpose purpose,
                            int site, sl_tensor places);
sl_dropout sl_scoring_dropout(const sl_pass *pass, const sl_scoring *scoring, int64_t layer);

/* From hidden[0] to scores, to which the optional `base` is added. */
void sl_scoring_forward(const sl_pass *pass, const sl_scoring *scoring, sl_tensor scores,
                        sl_tensor base);

/* Returns the gradient of the first layer's sum before its ReLU, having added it to that layer's
 * bias. It overwrites the hidden layers. */
sl_tensor sl_scoring_backward(const sl_pass *pass, const sl_scoring *scoring, sl_tensor d_scores);

#endif
