#include "model/encoders/block.h"

#include <string.h>

#include "base/array.h"

sl_status sl_block_check(const sl_architecture *architecture, const json_t *config,
                         sl_error *error) {
    /* Keys that may be absent or have this one value. */
    static const char *const required[][2] = {
        {"hidden_act", "gelu"}, {"activation", "gelu"}, {"position_embedding_type", "absolute"}};
    for (int i = 0; i < SL_COUNT(required); i++) {
        const char *value = json_string_value(json_object_get(config, required[i][0]));
        if (value && strcmp(value, required[i][1]) != 0)
            return sl_fail(error,
                           "%s is \"%s\", but only \"%s\" is supported; choose another encoder",
                           required[i][0], value, required[i][1]);
    }
    if (json_is_true(json_object_get(config, "is_decoder")))
        return sl_fail(error, "is_decoder is true, but only encoders are supported");
    if (architecture->hidden % architecture->heads != 0)
        return sl_fail(error, "hidden_size must be a multiple of num_attention_heads");
    return SL_OK;
}

sl_parameter sl_declare_table(sl_declarer *d, const sl_architecture *shape, const char *stem,
                              int64_t rows) {
    return sl_declare_matrix(d, (sl_stems){stem, NULL}, rows, shape->hidden, SL_START_NORMAL,
                             shape->initializer_range);
}

static sl_stem layer_stem(int layer, const char *part, const char *suffix) {
    return sl_stem_format("encoder.encoder.layer.%d.%s%s", layer, part, suffix);
}

typedef struct {
    sl_layer_linear qkv, attention_out, inner, outer;
} linears;

static sl_layer_linear describe(const sl_architecture *shape, int layer, const char *adapter,
                                const char *part, int64_t out, int64_t in) {
    return (sl_layer_linear){.parts = {layer_stem(layer, part, "")},
                             .part_count = 1,
                             .out = out,
                             .in = in,
                             .adapter = sl_stem_format("adapters.%d.%s", layer, adapter),
                             .spread = shape->initializer_range};
}

static linears describe_all(const sl_architecture *shape, int layer, const char *qkv_suffix) {
    static const char *const qkv[] = {"attention.self.query", "attention.self.key",
                                      "attention.self.value"};
    const int64_t h = shape->hidden, inner = shape->intermediate;
    linears all = {describe(shape, layer, "qkv", "", h, h),
                   describe(shape, layer, "attention_out", "attention.output.dense", h, h),
                   describe(shape, layer, "inner", "intermediate.dense", inner, h),
                   describe(shape, layer, "outer", "output.dense", h, inner)};
    all.qkv.part_count = SL_COUNT(qkv);
    for (int i = 0; i < SL_COUNT(qkv); i++)
        all.qkv.parts[i] = layer_stem(layer, qkv[i], qkv_suffix);
    return all;
}

sl_block sl_block_declare(sl_declarer *d, const sl_architecture *shape, int layer,
                          const char *qkv_suffix) {
    linears all = describe_all(shape, layer, qkv_suffix);
    sl_block block = {.layer = layer, .drops_attention_out = true};
    block.qkv = sl_declare_layer_linear(d, &all.qkv);
    block.attention_out = sl_declare_layer_linear(d, &all.attention_out);
    block.attention_norm =
        sl_declare_norm(d, layer_stem(layer, "attention.output.LayerNorm", "").text, shape->hidden);
    block.inner = sl_declare_layer_linear(d, &all.inner);
    block.outer = sl_declare_layer_linear(d, &all.outer);
    block.outer_norm =
        sl_declare_norm(d, layer_stem(layer, "output.LayerNorm", "").text, shape->hidden);
    return block;
}

void sl_block_declare_adapters(sl_declarer *d, sl_block *block, const sl_architecture *shape) {
    linears all = describe_all(shape, (int)block->layer, "");
    sl_declare_adapter(d, &block->qkv, &all.qkv);
    sl_declare_adapter(d, &block->attention_out, &all.attention_out);
    sl_declare_adapter(d, &block->inner, &all.inner);
    sl_declare_adapter(d, &block->outer, &all.outer);
}

static sl_tensor take(const sl_pass *pass, int64_t rows, int64_t columns) {
    return sl_activations(pass, SL_FOR_ENCODER, rows, columns);
}

sl_layer_state sl_block_take_state(const sl_pass *pass, int64_t rows, bool for_backward) {
    const sl_architecture *shape = &pass->model->architecture;
    sl_layer_state state = {0};
    sl_tensor *t = state.tensors;
    t[SL_STATE_QKV] = take(pass, rows, 3 * shape->hidden);
    t[SL_STATE_LOG_SUMS] = sl_floats(pass, SL_FOR_ENCODER, rows, shape->heads);
    t[SL_STATE_ATTENDED] = take(pass, rows, shape->hidden);
    t[SL_STATE_FIRST_SUM] = take(pass, rows, shape->hidden);
    t[SL_STATE_FIRST_STATISTICS] = sl_floats(pass, SL_FOR_ENCODER, rows, 2);
    t[SL_STATE_INNER] = take(pass, rows, shape->intermediate);
    t[SL_STATE_SECOND_STATISTICS] = sl_floats(pass, SL_FOR_ENCODER, rows, 2);
    t[SL_STATE_MIDDLE] = for_backward ? take(pass, rows, shape->hidden) : t[SL_STATE_ATTENDED];
    t[SL_STATE_ACTIVATED] =
        for_backward ? take(pass, rows, shape->intermediate) : t[SL_STATE_INNER];
    t[SL_STATE_SECOND_SUM] = for_backward ? take(pass, rows, shape->hidden) : t[SL_STATE_FIRST_SUM];
    return state;
}

sl_dropout sl_hidden_dropout(const sl_pass *pass, const sl_batch *batch, sl_site site,
                             int64_t layer) {
    sl_dropout dropout = sl_dropout_at(pass, site, layer, pass->model->architecture.hidden_dropout);
    dropout.first_place = batch->segments.starts[0];
    return dropout;
}

sl_norm sl_encoder_norm(const sl_pass *pass, sl_tensor sum, sl_tensor statistics,
                        const sl_linear *weights, sl_dropout dropout) {
    return (sl_norm){sum, statistics, weights->weight.value,
                     (float)pass->model->architecture.epsilon, dropout};
}

void sl_block_qkv_forward(const sl_pass *pass, const sl_block *block, sl_tensor qkv, sl_tensor x) {
    sl_linear_forward(pass, SL_FOR_ENCODER, qkv, x, block->qkv);
}

void sl_block_qkv_backward(const sl_pass *pass, const sl_block *block, sl_tensor d_x, int flags,
                           sl_tensor d_qkv, sl_tensor x) {
    const sl_model *model = pass->model;
    bool unread = model->first_trained > 0 && block->layer == model->config.encoder.frozen_layers;
    sl_linear_backward(pass, SL_FOR_ENCODER, unread ? SL_ABSENT : d_x, flags, d_qkv, x, block->qkv);
}

sl_attention sl_block_attention(const sl_pass *pass, const sl_batch *batch, const sl_block *block,
                                const sl_layer_state *state) {
    return (sl_attention){.out = state->tensors[SL_STATE_ATTENDED],
                          .log_sums = state->tensors[SL_STATE_LOG_SUMS],
                          .qkv = state->tensors[SL_STATE_QKV],
                          .segments = batch->segments,
                          .dropout = sl_dropout_at(pass, SL_SITE_ATTENTION, block->layer,
                                                   pass->model->architecture.attention_dropout)};
}

sl_tensor sl_block_attention_scratch(const sl_pass *pass, const sl_attention *attention,
                                     bool backward) {
    sl_reach reach = sl_attention_reach(attention, attention->segments.longest);
    return sl_floats(pass, SL_FOR_ENCODER, 1,
                     sl_attention_scratch(&pass->model->backend->traits, attention->segments,
                                          attention->out.columns, reach.count, backward));
}

/* The arguments that the forward and backward passes share. */
typedef struct {
    sl_norm first, second;
} norms;

static norms norms_of(const sl_pass *pass, const sl_batch *batch, const sl_block *block,
                      const sl_tensor *t) {
    sl_dropout first_dropout =
        block->drops_attention_out
            ? sl_hidden_dropout(pass, batch, SL_SITE_ATTENTION_OUT, block->layer)
            : SL_NO_DROPOUT;
    return (norms){
        sl_encoder_norm(pass, t[SL_STATE_FIRST_SUM], t[SL_STATE_FIRST_STATISTICS],
                        &block->attention_norm, first_dropout),
        sl_encoder_norm(pass, t[SL_STATE_SECOND_SUM], t[SL_STATE_SECOND_STATISTICS],
                        &block->outer_norm,
                        sl_hidden_dropout(pass, batch, SL_SITE_LAYER_OUT, block->layer))};
}

static sl_packed_norm packed_norm(const sl_linear *linear, const sl_linear *norm) {
    return (sl_packed_norm){linear->weight.packed, linear->bias.value, norm->weight.value,
                            norm->bias.value};
}

static void output_at_once(const sl_pass *pass, const sl_block *block, sl_tensor out, sl_tensor in,
                           const sl_tensor *t) {
    sl_block_output all = {packed_norm(&block->attention_out, &block->attention_norm),
                           packed_norm(&block->outer, &block->outer_norm),
                           block->inner.weight.packed,
                           block->inner.bias.value,
                           (float)pass->model->architecture.epsilon,
                           t[SL_STATE_ATTENDED],
                           t[SL_STATE_FIRST_SUM],
                           t[SL_STATE_INNER]};
    SL_RUN(pass, packed_block_output, out, in, &all);
}

void sl_block_output_forward(const sl_pass *pass, const sl_batch *batch, const sl_block *block,
                             sl_tensor out, sl_tensor in, const sl_layer_state *state) {
    const sl_tensor *t = state->tensors, middle = t[SL_STATE_MIDDLE];
    if (!pass->model->training && sl_fuses_block_output(&pass->model->backend->traits, out.rows)) {
        output_at_once(pass, block, out, in, t);
        return;
    }
    norms both = norms_of(pass, batch, block, t);
    sl_adapted_forward(pass, SL_FOR_ENCODER, both.first.sum, t[SL_STATE_ATTENDED],
                       &block->attention_out);
    SL_RUN(pass, norm_forward, middle, &both.first, block->attention_out.bias.value, in,
           block->attention_norm.bias.value);

    sl_activated_forward(pass, SL_FOR_ENCODER, t[SL_STATE_ACTIVATED], t[SL_STATE_INNER], middle,
                         &block->inner, SL_GELU, SL_NO_DROPOUT);
    sl_adapted_forward(pass, SL_FOR_ENCODER, both.second.sum, t[SL_STATE_ACTIVATED], &block->outer);
    SL_RUN(pass, norm_forward, out, &both.second, block->outer.bias.value, middle,
           block->outer_norm.bias.value);
}

/* `before` is the Linear whose bias the norm added. */
static void norm_backward(const sl_pass *pass, sl_tensor gradient, sl_tensor d_branch,
                          const sl_norm *norm, const sl_linear *weights, const sl_linear *before) {
    SL_RUN(pass, norm_backward, gradient, d_branch, weights->weight.gradient,
           weights->bias.gradient, before->bias.gradient, norm);
}

sl_tensor sl_block_output_backward(const sl_pass *pass, const sl_batch *batch,
                                   const sl_block *block, sl_tensor gradient,
                                   const sl_layer_state *state) {
    const sl_tensor *t = state->tensors;
    norms both = norms_of(pass, batch, block, t);
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor d_branch = take(pass, gradient.rows, gradient.columns);
    /* Each takes a tensor's place after its last use. */
    sl_tensor d_inner = t[SL_STATE_ACTIVATED], d_attended = t[SL_STATE_MIDDLE];

    norm_backward(pass, gradient, d_branch, &both.second, &block->outer_norm, &block->outer);
    sl_adapted_backward(pass, SL_FOR_ENCODER, d_inner, 0, d_branch, t[SL_STATE_ACTIVATED],
                        &block->outer);
    SL_RUN(pass, activation_backward, d_inner, block->inner.bias.gradient, t[SL_STATE_INNER],
           block->inner.bias.value, SL_GELU, 1);
    sl_adapted_backward(pass, SL_FOR_ENCODER, gradient, SL_ACCUMULATE, d_inner, t[SL_STATE_MIDDLE],
                        &block->inner);

    norm_backward(pass, gradient, d_branch, &both.first, &block->attention_norm,
                  &block->attention_out);
    sl_adapted_backward(pass, SL_FOR_ENCODER, d_attended, 0, d_branch, t[SL_STATE_ATTENDED],
                        &block->attention_out);
    sl_pass_give_back(pass, mark);
    return d_attended;
}
