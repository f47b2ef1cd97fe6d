#include "kernels/counting.h"

#include "kernels/backend_state.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static sl_status finish(sl_backend *backend, sl_error *error) {
    return SL_OK;
}

static void matmul(sl_backend *backend, sl_tensor out, sl_tensor a, sl_tensor b, int flags) {
    int64_t inner = flags & SL_TRANSPOSE_A ? a.rows : a.columns;
    backend->multiply_adds += out.rows * out.columns * inner;
}

static void packed_product(sl_backend *backend, sl_tensor out, sl_tensor x, sl_packed weight,
                           int flags, sl_tensor bias, sl_activation activation) {
    matmul(backend, out, x, SL_ABSENT, 0);
}

static void packed_block_output(sl_backend *backend, sl_tensor out, sl_tensor in,
                                const sl_block_output *block) {
    backend->multiply_adds += out.rows * out.columns * (out.columns + 2 * block->inner.rows);
}

static void count_attention(sl_backend *backend, const sl_attention *attention, int products) {
    for (int64_t s = 0; s < attention->segments.count; s++) {
        int64_t length = attention->segments.starts[s + 1] - attention->segments.starts[s];
        backend->multiply_adds += products * length * length * attention->out.columns;
    }
}

static void attention_forward(sl_backend *backend, const sl_attention *attention,
                              sl_tensor scratch) {
    count_attention(backend, attention, attention->relative.positions.data ? 4 : 2);
}

static void attention_backward(sl_backend *backend, sl_tensor d_qkv, sl_tensor d_positions,
                               sl_tensor d_out, const sl_attention *attention, sl_tensor scratch) {
    count_attention(backend, attention, attention->relative.positions.data ? 11 : 5);
}

/* The rest cost little beside the products. */
static void nothing(sl_backend *backend) {}
static void upload(sl_backend *backend, sl_tensor out, const void *host) {}
static void download(sl_backend *backend, void *host, sl_tensor in) {}
static void zero(sl_backend *backend, sl_tensor out) {}
static void copy(sl_backend *backend, sl_tensor out, sl_tensor in, sl_dropout dropout) {}
static void add(sl_backend *backend, sl_tensor out, sl_tensor in) {}
static void gather(sl_backend *backend, sl_tensor out, sl_tensor source, sl_tensor from,
                   sl_tensor weights) {}
static void scatter_add(sl_backend *backend, sl_tensor out, sl_tensor to, int64_t first,
                        sl_tensor source, sl_tensor from, sl_tensor weights) {}
static void pack(sl_backend *backend, sl_packed out, int64_t first_row, sl_tensor rows) {}
static void unpack(sl_backend *backend, sl_tensor rows, sl_packed in, int64_t first_row) {}
static void pack_transposed(sl_backend *backend, sl_packed out, sl_tensor in) {}
static void score(sl_backend *backend, sl_tensor out, sl_tensor x, sl_tensor weight, sl_tensor bias,
                  sl_tensor base) {}
static void outer(sl_backend *backend, sl_tensor out, sl_tensor column, sl_tensor row, int flags) {}
static void column_sums(sl_backend *backend, sl_tensor out, sl_tensor x, sl_tensor weights) {}
static void range_sums(sl_backend *backend, sl_tensor out, sl_tensor x, sl_tensor starts,
                       int64_t first) {}
static void activation_forward(sl_backend *backend, sl_tensor out, sl_tensor x, sl_tensor bias,
                               sl_activation activation, sl_dropout dropout) {}
static void activation_backward(sl_backend *backend, sl_tensor gradient, sl_tensor d_bias,
                                sl_tensor saved, sl_tensor bias, sl_activation activation,
                                float scale) {}
static void norm_forward(sl_backend *backend, sl_tensor out, const sl_norm *norm, sl_tensor bias,
                         sl_tensor residual, sl_tensor beta) {}
static void norm_backward(sl_backend *backend, sl_tensor gradient, sl_tensor d_x, sl_tensor d_gamma,
                          sl_tensor d_beta, sl_tensor d_bias, const sl_norm *norm) {}
static void span_sum_forward(sl_backend *backend, sl_tensor out, const sl_span_sum *sum) {}
static void span_sum_backward(sl_backend *backend, sl_tensor d_values, sl_tensor d_logits,
                              sl_tensor d_out, const sl_span_sum *sum, sl_tensor scratch) {}
static void span_layer(sl_backend *backend, sl_tensor out, sl_tensor starts, sl_tensor ends,
                       sl_tensor widths, const sl_span_sum *sum, sl_dropout dropout) {}
static void mention_loss(sl_backend *backend, sl_tensor losses, sl_tensor d_scores,
                         sl_tensor scores, sl_tensor clusters, float weight, float scale) {}
static void class_loss(sl_backend *backend, sl_tensor losses, sl_tensor d_scores, sl_tensor scores,
                       sl_tensor targets, sl_tensor lasts, float weight, float scale) {}
static void select_top(sl_backend *backend, sl_tensor chosen, sl_tensor scores,
                       sl_documents documents) {}
static void choose_antecedents(sl_backend *backend, sl_tensor pairs, sl_tensor coarse,
                               sl_anaphors tile, sl_tensor mention, sl_tensor products,
                               sl_tensor speakers) {}
static void pair_products_forward(sl_backend *backend, sl_tensor out, sl_tensor spans,
                                  sl_tensor pairs) {}
static void pair_products_backward(sl_backend *backend, sl_tensor d_spans, sl_tensor d_out,
                                   sl_tensor spans, sl_tensor pairs) {}
static void pair_layer(sl_backend *backend, sl_tensor x, sl_tensor anaphors, sl_tensor antecedents,
                       sl_tensor features, sl_tensor pairs, sl_dropout dropout) {}
static void pair_dots(sl_backend *backend, sl_tensor out, sl_tensor a, sl_tensor b,
                      sl_tensor pairs) {}
static void link_softmax_forward(sl_backend *backend, sl_tensor probabilities, sl_tensor none,
                                 sl_tensor scores, sl_anaphors tile) {}
static void link_softmax_backward(sl_backend *backend, sl_tensor gradient, sl_tensor d_none,
                                  sl_tensor probabilities, sl_tensor none, sl_anaphors tile) {}
static void link_loss(sl_backend *backend, sl_tensor losses, sl_tensor d_scores, sl_tensor scores,
                      sl_tensor pairs, sl_tensor clusters, sl_anaphors tile, float scale) {}
static void gate_forward(sl_backend *backend, sl_tensor next, const sl_gate *gate) {}
static void gate_backward(sl_backend *backend, sl_tensor gradient, sl_tensor d_mixed,
                          sl_tensor d_none, sl_tensor d_logit, const sl_gate *gate) {}
static void sum_squares(sl_backend *backend, sl_tensor out, sl_tensor x) {}
static void choose_scale(sl_backend *backend, sl_tensor scale, sl_tensor sums,
                         sl_clipping clipping) {}
static void adamw(sl_backend *backend, const sl_update *update, sl_tensor mean,
                  sl_tensor variance) {}
static void sgd(sl_backend *backend, const sl_update *update) {}
static void adafactor(sl_backend *backend, const sl_update *update, sl_tensor row_moments,
                      sl_tensor column_moments, sl_tensor scratch) {}

const sl_operations sl_counting_operations = {
    .begin = nothing,
    .finish = finish,
    .close = nothing,
    .upload = upload,
    .download = download,
    .zero = zero,
    .copy = copy,
    .add = add,
    .gather = gather,
    .scatter_add = scatter_add,
    .matmul = matmul,
    .pack = pack,
    .unpack = unpack,
    .packed_block_output = packed_block_output,
    .pack_transposed = pack_transposed,
    .packed_product = packed_product,
    .score = score,
    .outer = outer,
    .column_sums = column_sums,
    .range_sums = range_sums,
    .activation_forward = activation_forward,
    .activation_backward = activation_backward,
    .norm_forward = norm_forward,
    .norm_backward = norm_backward,
    .attention_forward = attention_forward,
    .attention_backward = attention_backward,
    .span_sum_forward = span_sum_forward,
    .span_sum_backward = span_sum_backward,
    .span_layer = span_layer,
    .mention_loss = mention_loss,
    .class_loss = class_loss,
    .select_top = select_top,
    .choose_antecedents = choose_antecedents,
    .pair_products_forward = pair_products_forward,
    .pair_products_backward = pair_products_backward,
    .pair_layer = pair_layer,
    .pair_dots = pair_dots,
    .link_softmax_forward = link_softmax_forward,
    .link_softmax_backward = link_softmax_backward,
    .link_loss = link_loss,
    .gate_forward = gate_forward,
    .gate_backward = gate_backward,
    .sum_squares = sum_squares,
    .choose_scale = choose_scale,
    .adamw = adamw,
    .sgd = sgd,
    .adafactor = adafactor,
};
