#include "model/head/scoring.h"

void sl_score_backward(const sl_pass *pass, sl_linear linear, sl_tensor d_scores, sl_tensor x) {
    SL_RUN(pass, column_sums, linear.weight.gradient, x, d_scores);
    SL_RUN(pass, column_sums, linear.bias.gradient, d_scores, SL_ABSENT);
}

sl_scoring sl_scoring_start(const sl_pass *pass, const sl_scorer *scorer, sl_purpose purpose,
                            sl_site site, sl_tensor places) {
    const sl_config *config = &pass->model->config;
    sl_scoring scoring = {.scorer = scorer, .purpose = purpose, .site = site, .places = places};
    for (int64_t layer = 0; layer < config->model.hidden_layers; layer++)
        scoring.hidden[layer] =
            sl_activations(pass, purpose, places.rows, pass->model->hidden_width);
    return scoring;
}

sl_dropout sl_scoring_dropout(const sl_pass *pass, const sl_scoring *scoring, int64_t layer) {
    sl_dropout dropout =
        sl_dropout_at(pass, scoring->site, layer, pass->model->config.model.dropout);
    dropout.places = scoring->places;
    return dropout;
}

void sl_scoring_forward(const sl_pass *pass, const sl_scoring *scoring, sl_tensor scores,
                        sl_tensor base) {
    const sl_scorer *scorer = scoring->scorer;
    int64_t layers = pass->model->config.model.hidden_layers;
    for (int64_t layer = 1; layer < layers; layer++) {
        sl_tensor in = scoring->hidden[layer - 1], out = scoring->hidden[layer];
        sl_activated_forward(pass, scoring->purpose, out, out, in, &scorer->hidden[layer], SL_RELU,
                             sl_scoring_dropout(pass, scoring, layer));
    }
    SL_RUN(pass, score, scores, scoring->hidden[layers - 1], scorer->output.weight.value,
           scorer->output.bias.value, base);
}

sl_tensor sl_scoring_backward(const sl_pass *pass, const sl_scoring *scoring, sl_tensor d_scores) {
    const sl_scorer *scorer = scoring->scorer;
    int64_t layer = pass->model->config.model.hidden_layers - 1;
    sl_tensor top = scoring->hidden[layer];
    sl_tensor gradient = sl_activations(pass, scoring->purpose, top.rows, top.columns);
    sl_score_backward(pass, scorer->output, d_scores, top);
    SL_RUN(pass, outer, gradient, d_scores, scorer->output.weight.value, 0);
    for (;; layer--) {
        SL_RUN(pass, activation_backward, gradient, scorer->hidden[layer].bias.gradient,
               scoring->hidden[layer], SL_ABSENT, SL_RELU,
               sl_dropout_scale(sl_scoring_dropout(pass, scoring, layer)));
        if (layer == 0)
            return gradient;
        /* This layer's output has served as the mask; its memory takes the next gradient. */
        sl_product_backward(pass, scoring->purpose, scoring->hidden[layer], 0, gradient,
                            scoring->hidden[layer - 1], scorer->hidden[layer].weight);
        gradient = scoring->hidden[layer];
    }
}
