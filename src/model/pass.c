#include "model/pass.h"

#include "model/encoders/driver.h"
#include "model/head/attributes.h"
#include "model/head/links.h"

/* The word vectors, or their gradient, without the padding. */
static sl_tensor encoders_part(const sl_pass *pass, sl_tensor vectors) {
    return sl_columns(vectors, 0, pass->model->architecture.hidden);
}

static void run_head(const sl_pass *pass, sl_tensor vectors, sl_tensor d_vectors,
                     sl_pass_output *outputs) {
    sl_results results;
    sl_results_start(pass, &results, outputs);
    sl_words words = sl_words_forward(pass, vectors, d_vectors);
    sl_kept kept = sl_mentions_forward(pass, &words, &results);
    if (pass->training)
        sl_attributes_train(pass, &words, &results);
    else if (sl_has_attributes(&pass->model->config))
        sl_attributes_predict(pass, &words, &kept, &results);
    if (results.most_kept > (pass->earlier ? 0 : 1)) {
        sl_mark mark = sl_pass_mark(pass);
        sl_pairs pairs = sl_antecedents_forward(pass, &kept, &results);
        sl_links_run(pass, &kept, &pairs, &results);
        if (pass->training)
            sl_antecedents_backward(pass, &kept, &pairs);
        sl_pass_give_back(pass, mark);
        if (pass->training)
            sl_mentions_backward(pass, &words, &kept);
    } else {
        sl_results_deliver(pass, &results);
    }
    if (pass->training)
        sl_words_backward(pass, &words);
}

static void run_projected_head(const sl_pass *pass, sl_tensor vectors, sl_tensor d_vectors,
                               sl_pass_output *outputs) {
    const sl_model *model = pass->model;
    sl_tensor projected = sl_floats(pass, SL_FOR_SPANS, vectors.rows, model->word_width);
    sl_tensor d_projected = sl_gradient_for(pass, SL_FOR_SPANS, projected);
    sl_linear_forward(pass, SL_FOR_SPANS, projected, vectors, model->projection);
    run_head(pass, projected, d_projected, outputs);
    if (pass->training)
        sl_linear_backward(pass, SL_FOR_SPANS, d_vectors, 0, d_projected, vectors,
                           model->projection);
}

/* From the word vectors to the outputs, and when training back to d_vectors. */
static void run_words(const sl_pass *pass, sl_tensor vectors, sl_tensor d_vectors,
                      sl_pass_output *outputs) {
    sl_mark mark = sl_pass_mark(pass);
    if (pass->model->config.model.projection)
        run_projected_head(pass, vectors, d_vectors, outputs);
    else
        run_head(pass, vectors, d_vectors, outputs);
    sl_pass_give_back(pass, mark);
}

void sl_pass_run(const sl_pass *pass, sl_pass_output *outputs) {
    for (int64_t d = 0; d < sl_pass_document_count(pass); d++) {
        outputs[d].loss = 0;
        outputs[d].kept_count = 0;
    }
    if (pass->example->words == 0)
        return;
    sl_mark start = sl_pass_mark(pass);
    sl_tensor vectors = sl_zeros(pass, SL_FOR_ENCODER, pass->example->words,
                                 sl_padded_width(pass->model->architecture.hidden));
    sl_tensor d_vectors =
        sl_encoder_trains(pass) ? sl_gradient_for(pass, SL_FOR_ENCODER, vectors) : SL_ABSENT;
    sl_dropout dropout =
        sl_dropout_at(pass, SL_SITE_WORDS, 0, pass->model->config.model.lexical_dropout);
    sl_encoding encoding;
    sl_encoder_forward(pass, &encoding, encoders_part(pass, vectors));
    if (outputs->word_vectors)
        SL_RUN(pass, download, outputs->word_vectors, encoders_part(pass, vectors));
    if (dropout.probability > 0)
        SL_RUN(pass, copy, vectors, vectors, dropout);
    run_words(pass, vectors, d_vectors, outputs);
    if (sl_encoder_trains(pass)) {
        SL_RUN(pass, copy, d_vectors, d_vectors, dropout);
        sl_encoder_backward(pass, &encoding, encoders_part(pass, d_vectors));
    }
    sl_pass_give_back(pass, start);
}
