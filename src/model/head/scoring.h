/* The feed-forward scorers of spans and of pairs. */
#ifndef SL_MODEL_HEAD_SCORING_H
#define SL_MODEL_HEAD_SCORING_H

#include "model/layers.h"

/* Adds to the gradients of a Linear to one number. */
void sl_score_backward(const sl_pass *pass, sl_linear linear, sl_tensor d_scores, sl_tensor x);

/* A tile of spans or pairs going through a feed-forward scorer. Its first layer is the caller's,
 * who knows how to compute it cheaply. */
typedef struct {
    const sl_scorer *scorer;
    sl_purpose purpose;
    sl_site site;
    sl_tensor places; /* the spans or pairs */
    sl_tensor hidden[SL_MOST_HIDDEN_LAYERS];
} sl_scoring;

sl_scoring sl_scoring_start(const sl_pass *pass, const sl_scorer *scorer, sl_purpose purpose,
                            sl_site site, sl_tensor places);
sl_dropout sl_scoring_dropout(const sl_pass *pass, const sl_scoring *scoring, int64_t layer);

/* From hidden[0] to scores, to which the optional `base` is added. */
void sl_scoring_forward(const sl_pass *pass, const sl_scoring *scoring, sl_tensor scores,
                        sl_tensor base);

/* Returns the gradient of the first layer's sum before its ReLU, having added it to that layer's
 * bias. It overwrites the hidden layers. */
sl_tensor sl_scoring_backward(const sl_pass *pass, const sl_scoring *scoring, sl_tensor d_scores);

#endif
