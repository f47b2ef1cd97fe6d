/* The post-norm transformer block, all but its attention, for encoders to build their layers from:
 *
 *   qkv = Linear(in); attended = the encoder's attention(qkv)
 *   middle = LayerNorm(in + Linear(attended))
 *   out = LayerNorm(middle + Linear(GELU(Linear(middle))))
 */
#ifndef SL_MODEL_ENCODERS_BLOCK_H
#define SL_MODEL_ENCODERS_BLOCK_H

#include "model/layers.h"

/* The keys of config.json that every encoder of these blocks has: before its own, and after. */
#define SL_BLOCK_SIZE_KEYS                                                 \
    SL_WHOLE_KEY("hidden_size", hidden, NAN, 1, 1 << 16),                  \
        SL_WHOLE_KEY("num_hidden_layers", layers, NAN, 1, SL_MOST_LAYERS), \
        SL_WHOLE_KEY("num_attention_heads", heads, NAN, 1, 1 << 10),       \
        SL_WHOLE_KEY("intermediate_size", intermediate, NAN, 1, 1 << 18),  \
        SL_WHOLE_KEY("vocab_size", vocabulary, NAN, 1, 1 << 24)
#define SL_BLOCK_TRAINING_KEYS                                                        \
    SL_REAL_KEY("hidden_dropout_prob", hidden_dropout, 0.1, 0, 0.99),                 \
        SL_REAL_KEY("attention_probs_dropout_prob", attention_dropout, 0.1, 0, 0.99), \
        SL_REAL_KEY("initializer_range", initializer_range, 0.02, 0, 100)

typedef struct {
    sl_linear qkv, attention_out, attention_norm, inner, outer, outer_norm;
    int64_t layer;
    bool drops_attention_out; /* true as declared */
} sl_block;

/* Its tensors in an sl_layer_state. The attention fills LOG_SUMS, F32 [rows, heads], and ATTENDED.
 * Those from SL_STATE_OWN on are free for the encoder. */
enum {
    SL_STATE_QKV,
    SL_STATE_LOG_SUMS,
    SL_STATE_ATTENDED,
    SL_STATE_FIRST_SUM,
    SL_STATE_FIRST_STATISTICS,
    SL_STATE_MIDDLE,
    SL_STATE_INNER,
    SL_STATE_ACTIVATED,
    SL_STATE_SECOND_SUM,
    SL_STATE_SECOND_STATISTICS,
    SL_STATE_OWN
};

/* Refuses a config.json that asks for another block. */
sl_status sl_block_check(const sl_architecture *architecture, const json_t *config,
                         sl_error *error);

/* An embedding of so many rows. */
sl_parameter sl_declare_table(sl_declarer *declarer, const sl_architecture *architecture,
                              const char *stem, int64_t rows);

/* With BertModel's names. `qkv_suffix` follows "query", "key" and "value". */
sl_block sl_block_declare(sl_declarer *declarer, const sl_architecture *architecture, int layer,
                          const char *qkv_suffix);
void sl_block_declare_adapters(sl_declarer *declarer, sl_block *block,
                               const sl_architecture *architecture);

sl_layer_state sl_block_take_state(const sl_pass *pass, int64_t rows, bool for_backward);

/* The queries, keys and values, [rows, 3 hidden], of any rows. The flags are 0 or SL_ACCUMULATE;
 * d_x is left as it is if nothing below the block is trained. */
void sl_block_qkv_forward(const sl_pass *pass, const sl_block *block, sl_tensor qkv, sl_tensor x);
void sl_block_qkv_backward(const sl_pass *pass, const sl_block *block, sl_tensor d_x, int flags,
                           sl_tensor d_qkv, sl_tensor x);

/* The arguments of attention over the state's tensors. */
sl_attention sl_block_attention(const sl_pass *pass, const sl_batch *batch, const sl_block *block,
                                const sl_layer_state *state);
sl_tensor sl_block_attention_scratch(const sl_pass *pass, const sl_attention *attention,
                                     bool backward);

/* All that follows the attention. `out` may be `in`. */
void sl_block_output_forward(const sl_pass *pass, const sl_batch *batch, const sl_block *block,
                             sl_tensor out, sl_tensor in, const sl_layer_state *state);

/* Turns `gradient` from the output's into the residual's part of the input's. Returns the
 * attention's output's, which lies in the state. The attention's own tensors stay as they are. */
sl_tensor sl_block_output_backward(const sl_pass *pass, const sl_batch *batch,
                                   const sl_block *block, sl_tensor gradient,
                                   const sl_layer_state *state);

/* These serve the embeddings too. The dropout is for a tensor with the micro-batch's rows. */
sl_dropout sl_hidden_dropout(const sl_pass *pass, const sl_batch *batch, sl_site site,
                             int64_t layer);
sl_norm sl_encoder_norm(const sl_pass *pass, sl_tensor sum, sl_tensor statistics,
                        const sl_linear *weights, sl_dropout dropout);

#endif
