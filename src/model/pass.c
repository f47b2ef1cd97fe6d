#include "model/pass.h"

#include "model/encoders/driver.h"
#include "model/head/links.h"

/* The word vectors, or their gradient, without the padding. */
static sl_tensor encoders_part(const sl_pass *pass, sl_tensor vectors) {
    return sl_columns(vectors, 0, pass->model->architecture.hidden);
}

static void run_head(const sl_pass *pass, sl_tensor vectors, sl_tensor d_vectors, sl_tensor loss,
                     sl_pass_output *output) {
    sl_words words = sl_words_forward(pass, vectors, d_vectors);
    sl_kept kept = sl_mentions_forward(pass, &words, loss, output);
    if (kept.spans.rows > (pass->earlier ? 0 : 1)) {
        sl_mark mark = sl_pass_mark(pass);
        sl_pairs pairs = sl_antecedents_forward(pass, &kept);
        sl_links_run(pass, &kept, &pairs, loss, output);
        if (pass->training)
            sl_antecedents_backward(pass, &kept, &pairs);
        sl_pass_give_back(pass, mark);
        if (pass->training)
            sl_mentions_backward(pass, &words, &kept);
    }
    if (pass->training)
        sl_words_backward(pass, &words);
}

static void run_projected_head(const sl_pass *pass, sl_tensor vectors, sl_tensor d_vectors,
                               sl_tensor loss, sl_pass_output *output) {
    const sl_model *model = pass->model;
    sl_tensor projected = sl_floats(pass, SL_FOR_SPANS, vectors.rows, model->word_width);
    sl_tensor d_projected = sl_gradient_for(pass, SL_FOR_SPANS, projected);
    sl_linear_forward(pass, SL_FOR_SPANS, projected, vectors, model->projection);
    run_head(pass, projected, d_projected, loss, output);
    if (pass->training)
        sl_linear_backward(pass, SL_FOR_SPANS, d_vectors, 0, d_projected, vectors,
                           model->projection);
}

/* From the word vectors to the loss, and when training back to d_vectors. */
static void run_words(const sl_pass *pass, sl_tensor vectors, sl_tensor d_vectors, sl_tensor loss,
                      sl_pass_output *output) {
    sl_mark mark = sl_pass_mark(pass);
    if (pass->model->config.model.projection)
        run_projected_head(pass, vectors, d_vectors, loss, output);
    else
        run_head(pass, vectors, d_vectors, loss, output);
    sl_pass_give_back(pass, mark);
}

static void run_members(const sl_pass *pass, sl_tensor vectors, sl_pass_output *outputs) {
    sl_pass alone = *pass;
    for (int64_t i = 0, first = 0; i < pass->member_count; first += pass->members[i++].words) {
        alone.example = &pass->members[i];
        if (alone.example->words == 0)
            continue;
        sl_mark mark = sl_pass_mark(pass);
        sl_tensor loss = sl_zeros(pass, SL_FOR_PAIRS, 1, 1);
        run_words(&alone, sl_rows(vectors, first, alone.example->words), SL_ABSENT, loss,
                  &outputs[i]);
        SL_RUN(pass, download, &outputs[i].loss, loss);
        sl_pass_give_back(pass, mark);
    }
}

static void run_document(const sl_pass *pass, sl_encoding *encoding, sl_tensor vectors,
                         sl_tensor d_vectors, sl_pass_output *output) {
    sl_tensor loss = sl_zeros(pass, SL_FOR_PAIRS, 1, 1);
    sl_dropout dropout =
        sl_dropout_at(pass, SL_SITE_WORDS, 0, pass->model->config.model.lexical_dropout);
    if (output->word_vectors)
        SL_RUN(pass, download, output->word_vectors, encoders_part(pass, vectors));
    if (dropout.probability > 0)
        SL_RUN(pass, copy, vectors, vectors, dropout);
    run_words(pass, vectors, d_vectors, loss, output);
    if (pass->loss_sum.data)
        SL_RUN(pass, add, pass->loss_sum, loss);
    else
        SL_RUN(pass, download, &output->loss, loss);
    if (sl_encoder_trains(pass)) {
        SL_RUN(pass, copy, d_vectors, d_vectors, dropout);
        sl_encoder_backward(pass, encoding, encoders_part(pass, d_vectors));
    }
}

void sl_pass_run(const sl_pass *pass, sl_pass_output *output) {
    output->loss = 0;
    output->kept_count = 0;
    if (pass->example->words == 0)
        return;
    sl_mark start = sl_pass_mark(pass);
    sl_tensor vectors = sl_zeros(pass, SL_FOR_ENCODER, pass->example->words,
                                 sl_padded_width(pass->model->architecture.hidden));
    sl_tensor d_vectors = sl_gradient_for(pass, SL_FOR_ENCODER, vectors);
    sl_encoding encoding;
    sl_encoder_forward(pass, &encoding, encoders_part(pass, vectors));
    if (pass->members)
        run_members(pass, vectors, output);
    else
        run_document(pass, &encoding, vectors, d_vectors, output);
    sl_pass_give_back(pass, start);
}
