#include "model/layers.h"

#include "base/random.h"
#include "model/gradients.h"

sl_tensor sl_floats(const sl_pass *pass, sl_purpose purpose, int64_t rows, int64_t columns) {
    return sl_take(pass->model->backend, purpose, SL_F32, rows, columns);
}

sl_tensor sl_integers(const sl_pass *pass, sl_purpose purpose, int64_t rows, int64_t columns) {
    return sl_take(pass->model->backend, purpose, SL_I32, rows, columns);
}

sl_tensor sl_activations(const sl_pass *pass, sl_purpose purpose, int64_t rows, int64_t columns) {
    sl_backend *backend = pass->model->backend;
    return sl_take(backend, purpose, sl_activation_type(&backend->traits), rows, columns);
}

sl_tensor sl_zeros(const sl_pass *pass, sl_purpose purpose, int64_t rows, int64_t columns) {
    sl_tensor zeros = sl_floats(pass, purpose, rows, columns);
    SL_RUN(pass, zero, zeros);
    return zeros;
}

sl_tensor sl_gradient_for(const sl_pass *pass, sl_purpose purpose, sl_tensor tensor) {
    return pass->training ? sl_zeros(pass, purpose, tensor.rows, tensor.columns) : SL_ABSENT;
}

sl_tensor sl_as_activations(const sl_pass *pass, sl_purpose purpose, sl_tensor tensor) {
    if (tensor.type == sl_activation_type(&pass->model->backend->traits))
        return tensor;
    sl_tensor copy = sl_activations(pass, purpose, tensor.rows, tensor.columns);
    SL_RUN(pass, copy, copy, tensor, SL_NO_DROPOUT);
    return copy;
}

sl_dropout sl_dropout_at(const sl_pass *pass, sl_site site, int64_t layer, double probability) {
    if (!pass->training)
        return SL_NO_DROPOUT;
    return (sl_dropout){.key = sl_seed_with(pass->seed, (uint64_t)site << 32 | (uint64_t)layer),
                        .probability = (float)probability};
}

/* out = x weight, by the flags, from whichever form the weight has. */
static void multiply(const sl_pass *pass, sl_purpose purpose, sl_tensor out, sl_tensor x,
                     sl_parameter weight, int flags) {
    bool forward = flags & SL_TRANSPOSE_B;
    sl_mark mark = sl_pass_mark(pass);
    x = sl_as_activations(pass, purpose, x);
    if (!forward && weight.packed_transpose.data)
        SL_RUN(pass, packed_product, out, x, weight.packed_transpose, flags | SL_TRANSPOSE_B,
               SL_ABSENT, SL_IDENTITY);
    else if (weight.packed.data && (forward || !weight.compute.data))
        SL_RUN(pass, packed_product, out, x, weight.packed, flags, SL_ABSENT, SL_IDENTITY);
    else
        SL_RUN(pass, matmul, out, x, weight.compute, flags);
    sl_pass_give_back(pass, mark);
}

void sl_product_forward(const sl_pass *pass, sl_purpose purpose, sl_tensor out, sl_tensor x,
                        sl_parameter weight) {
    multiply(pass, purpose, out, x, weight, SL_TRANSPOSE_B);
}

void sl_product_backward(const sl_pass *pass, sl_purpose purpose, sl_tensor d_x, int flags,
                         sl_tensor d_out, sl_tensor x, sl_parameter weight) {
    if (x.rows == 0)
        return;
    sl_mark mark = sl_pass_mark(pass);
    d_out = sl_as_activations(pass, purpose, d_out);
    /* In this order d_x may be x itself. */
    if (weight.gradient.data) {
        x = sl_as_activations(pass, purpose, x);
        SL_RUN(pass, matmul, weight.gradient, d_out, x,
               SL_TRANSPOSE_A | sl_gradients_claim(pass->gradients, weight.gradient));
    }
    if (d_x.data)
        multiply(pass, purpose, d_x, d_out, weight, flags);
    sl_pass_give_back(pass, mark);
}

/* x down^T, which is cheap enough to compute again for the backward pass. */
static sl_tensor narrowed(const sl_pass *pass, sl_purpose purpose, sl_tensor x,
                          const sl_linear *linear) {
    sl_tensor narrow = sl_activations(pass, purpose, x.rows, linear->down.value.rows);
    sl_product_forward(pass, purpose, narrow, x, linear->down);
    return narrow;
}

/* Writes the adapter's part of the product, if any, and returns the flags for the weight's part. */
static int start_with_adapter(const sl_pass *pass, sl_purpose purpose, sl_tensor out, sl_tensor x,
                              const sl_linear *linear) {
    if (!linear->up.value.data)
        return SL_TRANSPOSE_B;
    sl_mark mark = sl_pass_mark(pass);
    sl_product_forward(pass, purpose, out, narrowed(pass, purpose, x, linear), linear->up);
    sl_pass_give_back(pass, mark);
    return SL_TRANSPOSE_B | SL_ACCUMULATE;
}

void sl_adapted_forward(const sl_pass *pass, sl_purpose purpose, sl_tensor out, sl_tensor x,
                        const sl_linear *linear) {
    int flags = start_with_adapter(pass, purpose, out, x, linear);
    multiply(pass, purpose, out, x, linear->weight, flags);
}

void sl_adapted_backward(const sl_pass *pass, sl_purpose purpose, sl_tensor d_x, int flags,
                         sl_tensor d_out, sl_tensor x, const sl_linear *linear) {
    sl_mark mark = sl_pass_mark(pass);
    if (linear->up.value.data) {
        sl_tensor narrow = narrowed(pass, purpose, x, linear), d_narrow = narrow;
        sl_product_backward(pass, purpose, d_narrow, 0, d_out, narrow, linear->up);
        sl_product_backward(pass, purpose, d_x, flags, d_narrow, x, linear->down);
        flags = SL_ACCUMULATE; /* the frozen weight has no use for x */
    }
    sl_product_backward(pass, purpose, d_x, flags, d_out, x, linear->weight);
    sl_pass_give_back(pass, mark);
}

void sl_activated_forward(const sl_pass *pass, sl_purpose purpose, sl_tensor out, sl_tensor sum,
                          sl_tensor x, const sl_linear *linear, sl_activation activation,
                          sl_dropout dropout) {
    if (linear->weight.packed.data && sum.data == out.data && dropout.probability == 0) {
        int flags = start_with_adapter(pass, purpose, out, x, linear);
        SL_RUN(pass, packed_product, out, x, linear->weight.packed, flags, linear->bias.value,
               activation);
        return;
    }
    sl_adapted_forward(pass, purpose, sum, x, linear);
    SL_RUN(pass, activation_forward, out, sum, linear->bias.value, activation, dropout);
}

void sl_linear_forward(const sl_pass *pass, sl_purpose purpose, sl_tensor out, sl_tensor x,
                       sl_linear linear) {
    sl_activated_forward(pass, purpose, out, out, x, &linear, SL_IDENTITY, SL_NO_DROPOUT);
}

void sl_linear_backward(const sl_pass *pass, sl_purpose purpose, sl_tensor d_x, int flags,
                        sl_tensor d_out, sl_tensor x, sl_linear linear) {
    if (linear.bias.gradient.data)
        SL_RUN(pass, column_sums, linear.bias.gradient, d_out, SL_ABSENT);
    sl_adapted_backward(pass, purpose, d_x, flags, d_out, x, &linear);
}
