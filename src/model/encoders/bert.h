/* BERT's embeddings and layers, on one micro-batch of segments. */
#ifndef SL_MODEL_ENCODERS_BERT_H
#define SL_MODEL_ENCODERS_BERT_H

#include "model/layers.h"

typedef struct {
    sl_segments segments;
    sl_tensor pieces; /* I32 [rows, SL_PIECE_COLUMNS] */
    sl_tensor shares; /* F32 [rows, 1] */
} sl_batch;

/* What a layer's backward pass needs, beside the layer's input. */
typedef struct {
    sl_tensor qkv, log_sums, attended, first_sum, first_statistics, middle;
    sl_tensor inner, activated, second_sum, second_statistics;
} sl_layer_state;

/* Without `for_backward` the state is smaller, and serves only as the forward pass's scratch. */
sl_layer_state sl_layer_state_take(const sl_pass *pass, int64_t rows, bool for_backward);
sl_layer_state sl_layer_state_rows(sl_layer_state state, int64_t first, int64_t count);

void sl_embeddings_forward(const sl_pass *pass, const sl_batch *batch, sl_tensor out);
void sl_embeddings_backward(const sl_pass *pass, const sl_batch *batch, sl_tensor gradient);

/* `out` may be `in`. All are [rows, hidden]. */
void sl_layer_forward(const sl_pass *pass, const sl_batch *batch, int64_t layer, sl_tensor out,
                      sl_tensor in, const sl_layer_state *state);

/* Turns `gradient` from the output's into the input's. It overwrites the state. */
void sl_layer_backward(const sl_pass *pass, const sl_batch *batch, int64_t layer,
                       sl_tensor gradient, sl_tensor in, const sl_layer_state *state);

#endif
