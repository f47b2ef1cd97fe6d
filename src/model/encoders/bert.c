/* BERT, and the families that differ from it in little but names: learned positions, and softmax
 * attention in post-norm blocks. */
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "model/encoders/block.h"

/* DistilBERT lacks token types, so they start at zero. */
static sl_path distilbert_name(const char *name) {
    static const char *const renamed[][2] = {{"attention.self.query", "attention.q_lin"},
                                             {"attention.self.key", "attention.k_lin"},
                                             {"attention.self.value", "attention.v_lin"},
                                             {"attention.output.dense", "attention.out_lin"},
                                             {"attention.output.LayerNorm", "sa_layer_norm"},
                                             {"intermediate.dense", "ffn.lin1"},
                                             {"output.dense", "ffn.lin2"},
                                             {"output.LayerNorm", "output_layer_norm"}};
    if (strstr(name, "token_type_embeddings"))
        return sl_path_format("%s", "");
    for (int i = 0; i < SL_COUNT(renamed); i++) {
        const char *layer = strchr(name, '.'), *part = strstr(name, renamed[i][0]);
        if (part)
            return sl_path_format("transformer%.*s%s%s", (int)(part - layer), layer, renamed[i][1],
                                  part + strlen(renamed[i][0]));
    }
    return sl_path_format("%s", name);
}

static const char *const distilbert_keys[][2] = {
    {"hidden_size", "dim"},
    {"num_hidden_layers", "n_layers"},
    {"num_attention_heads", "n_heads"},
    {"intermediate_size", "hidden_dim"},
    {"hidden_dropout_prob", "dropout"},
    {"attention_probs_dropout_prob", "attention_dropout"},
    {NULL, NULL}};

enum { BERT, ROBERTA, XLM_ROBERTA, ELECTRA, DISTILBERT };

static const sl_family families[] = {
    [BERT] = {"bert", 1, "encoder.layer.", NULL, NULL},
    [ROBERTA] = {"roberta", 1, "encoder.layer.", NULL, NULL},
    [XLM_ROBERTA] = {"xlm-roberta", 2, "encoder.layer.", NULL, NULL},
    [ELECTRA] = {"electra", 1, "encoder.layer.", NULL, NULL},
    [DISTILBERT] = {"distilbert", 1, "transformer.layer.", distilbert_keys, distilbert_name},
    {0}};

static const sl_architecture_key keys[] = {
    SL_BLOCK_SIZE_KEYS,
    SL_WHOLE_KEY("max_position_embeddings", positions, 512, 1, 1 << 20),
    SL_WHOLE_KEY("type_vocab_size", token_types, 2, 1, 1 << 10),
    SL_WHOLE_KEY("pad_token_id", padding_id, 1, 0, 1 << 24),
    SL_REAL_KEY("layer_norm_eps", epsilon, 1e-12, 0, 1),
    SL_BLOCK_TRAINING_KEYS,
    {0}};

static bool is_family(const sl_architecture *shape, int family) {
    return shape->family == &families[family];
}

static sl_status check(sl_architecture *shape, const json_t *config, sl_error *error) {
    SL_TRY(sl_block_check(shape, config, error));
    const json_t *embedding = json_object_get(config, "embedding_size");
    if (is_family(shape, ELECTRA) && embedding &&
        !json_equal(embedding, json_object_get(config, "hidden_size")))
        return sl_fail(error,
                       "embedding_size differs from hidden_size, as in electra-small, which is "
                       "not supported; choose a base or large model");
    if (is_family(shape, ROBERTA) || is_family(shape, XLM_ROBERTA))
        shape->first_position = shape->padding_id + 1;
    return SL_OK;
}

typedef struct {
    sl_parameter pieces, positions, token_types;
    sl_linear norm;
    sl_block layers[SL_MOST_LAYERS];
} bert;

static void declare_embeddings(sl_declarer *d, void *weights, const sl_architecture *shape) {
    bert *w = weights;
    w->pieces = sl_declare_table(d, shape, "encoder.embeddings.word_embeddings", shape->vocabulary);
    w->positions =
        sl_declare_table(d, shape, "encoder.embeddings.position_embeddings", shape->positions);
    w->token_types =
        sl_declare_table(d, shape, "encoder.embeddings.token_type_embeddings", shape->token_types);
    w->norm = sl_declare_norm(d, "encoder.embeddings.LayerNorm", shape->hidden);
}

static void declare_layer(sl_declarer *d, void *weights, const sl_architecture *shape, int layer) {
    bert *w = weights;
    w->layers[layer] = sl_block_declare(d, shape, layer, "");
    w->layers[layer].drops_attention_out = !is_family(shape, DISTILBERT);
}

static void declare_adapters(sl_declarer *d, void *weights, const sl_architecture *shape,
                             int layer) {
    bert *w = weights;
    sl_block_declare_adapters(d, &w->layers[layer], shape);
}

static const bert *weights_of(const sl_pass *pass) {
    return pass->model->encoder;
}

static sl_parameter used_positions(const sl_pass *pass) {
    const sl_architecture *shape = &pass->model->architecture;
    return sl_parameter_view(weights_of(pass)->positions, shape->first_position,
                             shape->positions - shape->first_position, 0, shape->hidden);
}

/* The token type's row serves as the norm's bias, and the positions' rows as its residual. */
static sl_norm embed(const sl_pass *pass, const sl_batch *batch, sl_tensor out) {
    const bert *w = weights_of(pass);
    sl_tensor sum = sl_floats(pass, SL_FOR_ENCODER, out.rows, out.columns);
    sl_tensor positions = sl_floats(pass, SL_FOR_ENCODER, out.rows, out.columns);
    sl_tensor statistics = sl_floats(pass, SL_FOR_ENCODER, out.rows, 2);
    sl_norm norm = sl_encoder_norm(pass, sum, statistics, &w->norm, SL_NO_DROPOUT);
    SL_RUN(pass, gather, sum, w->pieces.value, sl_column(batch->pieces, SL_PIECE_ID), SL_ABSENT);
    SL_RUN(pass, gather, positions, used_positions(pass).value,
           sl_column(batch->pieces, SL_PIECE_POSITION), SL_ABSENT);
    SL_RUN(pass, norm_forward, out, &norm, sl_rows(w->token_types.value, 0, 1), positions,
           w->norm.bias.value);
    return norm;
}

static void embeddings_forward(const sl_pass *pass, const sl_batch *batch, sl_tensor out) {
    sl_mark mark = sl_pass_mark(pass);
    embed(pass, batch, out);
    SL_RUN(pass, copy, out, out, sl_hidden_dropout(pass, batch, SL_SITE_EMBEDDINGS, 0));
    sl_pass_give_back(pass, mark);
}

/* Looking the rows up again costs less than keeping them. */
static void embeddings_backward(const sl_pass *pass, const sl_batch *batch, sl_tensor gradient) {
    const bert *w = weights_of(pass);
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor d_sum = sl_floats(pass, SL_FOR_ENCODER, gradient.rows, gradient.columns);
    sl_norm norm = embed(pass, batch, d_sum);
    SL_RUN(pass, copy, gradient, gradient, sl_hidden_dropout(pass, batch, SL_SITE_EMBEDDINGS, 0));
    SL_RUN(pass, norm_backward, gradient, d_sum, w->norm.weight.gradient, w->norm.bias.gradient,
           sl_rows(w->token_types.gradient, 0, 1), &norm);
    SL_RUN(pass, scatter_add, w->pieces.gradient, sl_column(batch->pieces, SL_PIECE_ID), 0, d_sum,
           SL_ABSENT, SL_ABSENT);
    SL_RUN(pass, scatter_add, used_positions(pass).gradient,
           sl_column(batch->pieces, SL_PIECE_POSITION), 0, d_sum, SL_ABSENT, SL_ABSENT);
    sl_pass_give_back(pass, mark);
}

static void layer_forward(const sl_pass *pass, const sl_batch *batch, int64_t layer, sl_tensor out,
                          sl_tensor in, const sl_layer_state *state) {
    const sl_block *block = &weights_of(pass)->layers[layer];
    sl_attention attention = sl_block_attention(pass, batch, block, state);
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor scratch = sl_block_attention_scratch(pass, &attention, false);
    sl_block_qkv_forward(pass, block, attention.qkv, in);
    SL_RUN(pass, attention_forward, &attention, scratch);
    sl_block_output_forward(pass, batch, block, out, in, state);
    sl_pass_give_back(pass, mark);
}

static void layer_backward(const sl_pass *pass, const sl_batch *batch, int64_t layer,
                           sl_tensor gradient, sl_tensor in, const sl_layer_state *state) {
    const sl_block *block = &weights_of(pass)->layers[layer];
    sl_attention attention = sl_block_attention(pass, batch, block, state);
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor d_qkv = sl_activations(pass, SL_FOR_ENCODER, in.rows, 3 * in.columns);
    sl_tensor scratch = sl_block_attention_scratch(pass, &attention, true);
    sl_tensor d_attended = sl_block_output_backward(pass, batch, block, gradient, state);
    SL_RUN(pass, attention_backward, d_qkv, SL_ABSENT, d_attended, &attention, scratch);
    sl_block_qkv_backward(pass, block, gradient, SL_ACCUMULATE, d_qkv, in);
    sl_pass_give_back(pass, mark);
}

static const char *const file_prefixes[] = {"bert.", "roberta.", "electra.", "distilbert.", NULL};

const sl_encoder sl_bert_encoder = {.families = families,
                                    .keys = keys,
                                    .check = check,
                                    .file_prefixes = file_prefixes,
                                    .weights_size = sizeof(bert),
                                    .declare_embeddings = declare_embeddings,
                                    .declare_layer = declare_layer,
                                    .declare_adapters = declare_adapters,
                                    .embeddings_forward = embeddings_forward,
                                    .embeddings_backward = embeddings_backward,
                                    .take_state = sl_block_take_state,
                                    .layer_forward = layer_forward,
                                    .layer_backward = layer_backward};
