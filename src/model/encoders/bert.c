#include "model/encoders/bert.h"

static sl_tensor take(const sl_pass *pass, int64_t rows, int64_t columns) {
    return sl_activations(pass, SL_FOR_ENCODER, rows, columns);
}

sl_layer_state sl_layer_state_take(const sl_pass *pass, int64_t rows, bool for_backward) {
    const sl_architecture *shape = &pass->model->architecture;
    sl_layer_state state;
    state.qkv = take(pass, rows, 3 * shape->hidden);
    state.log_sums = sl_floats(pass, SL_FOR_ENCODER, rows, shape->heads);
    state.attended = take(pass, rows, shape->hidden);
    state.first_sum = take(pass, rows, shape->hidden);
    state.first_statistics = sl_floats(pass, SL_FOR_ENCODER, rows, 2);
    state.inner = take(pass, rows, shape->intermediate);
    state.second_statistics = sl_floats(pass, SL_FOR_ENCODER, rows, 2);
    state.middle = for_backward ? take(pass, rows, shape->hidden) : state.attended;
    state.activated = for_backward ? take(pass, rows, shape->intermediate) : state.inner;
    state.second_sum = for_backward ? take(pass, rows, shape->hidden) : state.first_sum;
    return state;
}

sl_layer_state sl_layer_state_rows(sl_layer_state state, int64_t first, int64_t count) {
    sl_tensor *tensors[] = {&state.qkv,
                            &state.log_sums,
                            &state.attended,
                            &state.first_sum,
                            &state.first_statistics,
                            &state.middle,
                            &state.inner,
                            &state.activated,
                            &state.second_sum,
                            &state.second_statistics};
    for (size_t i = 0; i < sizeof state / sizeof(sl_tensor); i++)
        *tensors[i] = sl_rows(*tensors[i], first, count);
    return state;
}

static sl_dropout hidden_dropout(const sl_pass *pass, const sl_batch *batch, sl_site site,
                                 int64_t layer) {
    sl_dropout dropout = sl_dropout_at(pass, site, layer, pass->model->architecture.hidden_dropout);
    dropout.first_place = batch->segments.starts[0];
    return dropout;
}

static sl_norm norm_of(const sl_pass *pass, sl_tensor sum, sl_tensor statistics, sl_linear weights,
                       sl_dropout dropout) {
    return (sl_norm){sum, statistics, weights.weight.value,
                     (float)pass->model->architecture.epsilon, dropout};
}

static sl_parameter used_positions(const sl_model *model) {
    int64_t first = sl_first_position(&model->architecture);
    return sl_parameter_view(model->position_embeddings, first,
                             model->architecture.positions - first, 0, model->architecture.hidden);
}

/* The token type's row serves as the norm's bias, and the positions' rows as its residual. */
static sl_norm embed(const sl_pass *pass, const sl_batch *batch, sl_tensor out) {
    const sl_model *model = pass->model;
    sl_tensor sum = sl_floats(pass, SL_FOR_ENCODER, out.rows, out.columns);
    sl_tensor positions = sl_floats(pass, SL_FOR_ENCODER, out.rows, out.columns);
    sl_tensor statistics = sl_floats(pass, SL_FOR_ENCODER, out.rows, 2);
    sl_norm norm = norm_of(pass, sum, statistics, model->embedding_norm, SL_NO_DROPOUT);
    SL_RUN(pass, gather, sum, model->piece_embeddings.value, sl_column(batch->pieces, SL_PIECE_ID),
           SL_ABSENT);
    SL_RUN(pass, gather, positions, used_positions(model).value,
           sl_column(batch->pieces, SL_PIECE_POSITION), SL_ABSENT);
    SL_RUN(pass, norm_forward, out, &norm, sl_rows(model->type_embeddings.value, 0, 1), positions,
           model->embedding_norm.bias.value);
    return norm;
}

void sl_embeddings_forward(const sl_pass *pass, const sl_batch *batch, sl_tensor out) {
    sl_mark mark = sl_pass_mark(pass);
    embed(pass, batch, out);
    SL_RUN(pass, copy, out, out, hidden_dropout(pass, batch, SL_SITE_EMBEDDINGS, 0));
    sl_pass_give_back(pass, mark);
}

/* Looking the rows up again costs less than keeping them. */
void sl_embeddings_backward(const sl_pass *pass, const sl_batch *batch, sl_tensor gradient) {
    const sl_model *model = pass->model;
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor d_sum = sl_floats(pass, SL_FOR_ENCODER, gradient.rows, gradient.columns);
    sl_norm norm = embed(pass, batch, d_sum);
    SL_RUN(pass, copy, gradient, gradient, hidden_dropout(pass, batch, SL_SITE_EMBEDDINGS, 0));
    SL_RUN(pass, norm_backward, gradient, d_sum, model->embedding_norm.weight.gradient,
           model->embedding_norm.bias.gradient, sl_rows(model->type_embeddings.gradient, 0, 1),
           &norm);
    SL_RUN(pass, scatter_add, model->piece_embeddings.gradient,
           sl_column(batch->pieces, SL_PIECE_ID), 0, d_sum, SL_ABSENT, SL_ABSENT);
    SL_RUN(pass, scatter_add, used_positions(model).gradient,
           sl_column(batch->pieces, SL_PIECE_POSITION), 0, d_sum, SL_ABSENT, SL_ABSENT);
    sl_pass_give_back(pass, mark);
}

/* The arguments that a layer's forward and backward passes share. */
typedef struct {
    sl_attention attention;
    sl_norm first_norm, second_norm;
} layer_view;

static layer_view view_layer(const sl_pass *pass, const sl_batch *batch, int64_t layer,
                             const sl_layer_state *state) {
    const sl_encoder_layer *weights = &pass->model->layers[layer];
    sl_dropout dropout =
        sl_dropout_at(pass, SL_SITE_ATTENTION, layer, pass->model->architecture.attention_dropout);
    /* DistilBERT has no dropout between attention and its norm. */
    sl_dropout first_dropout = pass->model->architecture.family == SL_DISTILBERT
                                   ? SL_NO_DROPOUT
                                   : hidden_dropout(pass, batch, SL_SITE_ATTENTION_OUT, layer);
    return (layer_view){{state->attended, state->log_sums, state->qkv, batch->segments, dropout},
                        norm_of(pass, state->first_sum, state->first_statistics,
                                weights->attention_norm, first_dropout),
                        norm_of(pass, state->second_sum, state->second_statistics,
                                weights->outer_norm,
                                hidden_dropout(pass, batch, SL_SITE_LAYER_OUT, layer))};
}

static sl_tensor attention_scratch(const sl_pass *pass, const sl_batch *batch, bool backward) {
    const sl_model *model = pass->model;
    return sl_floats(pass, SL_FOR_ENCODER, 1,
                     sl_attention_scratch(&model->backend->traits, batch->segments,
                                          model->architecture.hidden, backward));
}

/* x down^T, which is cheap enough to compute again for the backward pass. */
static sl_tensor narrowed(const sl_pass *pass, sl_tensor x, const sl_linear *linear) {
    sl_tensor narrow = take(pass, x.rows, linear->down.value.rows);
    sl_product_forward(pass, SL_FOR_ENCODER, narrow, x, linear->down);
    return narrow;
}

/* out = x (weight + up down)^T. The bias is left to the operation that follows. */
static void adapted_forward(const sl_pass *pass, sl_tensor out, sl_tensor x,
                            const sl_linear *linear) {
    sl_product_forward(pass, SL_FOR_ENCODER, out, x, linear->weight);
    if (!linear->up.value.data)
        return;
    sl_mark mark = sl_pass_mark(pass);
    SL_RUN(pass, matmul, out, narrowed(pass, x, linear), linear->up.compute,
           SL_TRANSPOSE_B | SL_ACCUMULATE);
    sl_pass_give_back(pass, mark);
}

/* out = activation(sum + bias), where `sum` is the product. Only a backward pass needs the sum. */
static void activated_forward(const sl_pass *pass, sl_tensor out, sl_tensor sum, sl_tensor x,
                              const sl_linear *linear, sl_activation activation) {
    if (linear->weight.packed.data) {
        SL_RUN(pass, packed_product, out, x, linear->weight.packed, linear->bias.value, activation);
        return;
    }
    adapted_forward(pass, sum, x, linear);
    SL_RUN(pass, activation_forward, out, sum, linear->bias.value, activation, SL_NO_DROPOUT);
}

/* d_x may be x. */
static void adapted_backward(const sl_pass *pass, sl_tensor d_x, int flags, sl_tensor d_out,
                             sl_tensor x, const sl_linear *linear) {
    sl_mark mark = sl_pass_mark(pass);
    if (linear->up.value.data) {
        sl_tensor narrow = narrowed(pass, x, linear), d_narrow = narrow;
        sl_product_backward(pass, SL_FOR_ENCODER, d_narrow, 0, d_out, narrow, linear->up);
        sl_product_backward(pass, SL_FOR_ENCODER, d_x, flags, d_narrow, x, linear->down);
        flags = SL_ACCUMULATE; /* the frozen weight has no use for x */
    }
    sl_product_backward(pass, SL_FOR_ENCODER, d_x, flags, d_out, x, linear->weight);
    sl_pass_give_back(pass, mark);
}

/* `before` is the Linear whose bias the norm added. Frozen, their gradients are thrown away. */
static void norm_backward(const sl_pass *pass, sl_tensor gradient, sl_tensor d_branch,
                          const sl_norm *norm, const sl_linear *weights, const sl_linear *before) {
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor sums[] = {weights->weight.gradient, weights->bias.gradient, before->bias.gradient};
    if (!sums[0].data) {
        sl_tensor unwanted = sl_zeros(pass, SL_FOR_ENCODER, 3, gradient.columns);
        for (int i = 0; i < 3; i++)
            sums[i] = sl_rows(unwanted, i, 1);
    }
    SL_RUN(pass, norm_backward, gradient, d_branch, sums[0], sums[1], sums[2], norm);
    sl_pass_give_back(pass, mark);
}

void sl_layer_forward(const sl_pass *pass, const sl_batch *batch, int64_t layer, sl_tensor out,
                      sl_tensor in, const sl_layer_state *state) {
    const sl_encoder_layer *weights = &pass->model->layers[layer];
    layer_view view = view_layer(pass, batch, layer, state);
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor scratch = attention_scratch(pass, batch, false);

    activated_forward(pass, state->qkv, state->qkv, in, &weights->qkv, SL_IDENTITY);
    SL_RUN(pass, attention_forward, &view.attention, scratch);
    adapted_forward(pass, state->first_sum, state->attended, &weights->attention_out);
    SL_RUN(pass, norm_forward, state->middle, &view.first_norm, weights->attention_out.bias.value,
           in, weights->attention_norm.bias.value);

    activated_forward(pass, state->activated, state->inner, state->middle, &weights->inner,
                      SL_GELU);
    adapted_forward(pass, state->second_sum, state->activated, &weights->outer);
    SL_RUN(pass, norm_forward, out, &view.second_norm, weights->outer.bias.value, state->middle,
           weights->outer_norm.bias.value);
    sl_pass_give_back(pass, mark);
}

void sl_layer_backward(const sl_pass *pass, const sl_batch *batch, int64_t layer,
                       sl_tensor gradient, sl_tensor in, const sl_layer_state *state) {
    const sl_encoder_layer *weights = &pass->model->layers[layer];
    layer_view view = view_layer(pass, batch, layer, state);
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor d_branch = take(pass, in.rows, in.columns);
    sl_tensor d_qkv = take(pass, in.rows, 3 * in.columns);
    sl_tensor scratch = attention_scratch(pass, batch, true);
    sl_tensor d_inner = state->activated, d_attended = state->middle; /* each after its last use */

    norm_backward(pass, gradient, d_branch, &view.second_norm, &weights->outer_norm,
                  &weights->outer);
    adapted_backward(pass, d_inner, 0, d_branch, state->activated, &weights->outer);
    SL_RUN(pass, activation_backward, d_inner, weights->inner.bias.gradient, state->inner,
           weights->inner.bias.value, SL_GELU, 1);
    adapted_backward(pass, gradient, SL_ACCUMULATE, d_inner, state->middle, &weights->inner);

    norm_backward(pass, gradient, d_branch, &view.first_norm, &weights->attention_norm,
                  &weights->attention_out);
    adapted_backward(pass, d_attended, 0, d_branch, state->attended, &weights->attention_out);
    SL_RUN(pass, attention_backward, d_qkv, d_attended, &view.attention, scratch);
    if (weights->qkv.bias.gradient.data)
        SL_RUN(pass, column_sums, weights->qkv.bias.gradient, d_qkv, SL_ABSENT);
    adapted_backward(pass, gradient, SL_ACCUMULATE, d_qkv, in, &weights->qkv);
    sl_pass_give_back(pass, mark);
}
