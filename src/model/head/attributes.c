#include "model/head/attributes.h"

#include "base/array.h"
#include "model/head/scoring.h"

/* Labelled spans at a time, and the most places in them that one upload lists. */
enum { TILE = 256, LISTED = 4096 };

static sl_tensor hidden_forward(const sl_pass *pass, const sl_linear *layer, sl_tensor x) {
    sl_tensor hidden = sl_activations(pass, SL_FOR_SPANS, x.rows, pass->model->hidden_width);
    sl_activated_forward(pass, SL_FOR_SPANS, hidden, hidden, x, layer, SL_RELU, SL_NO_DROPOUT);
    return hidden;
}

static void hidden_backward(const sl_pass *pass, const sl_linear *layer, sl_tensor d_x, int flags,
                            sl_tensor d_hidden, sl_tensor hidden, sl_tensor x) {
    SL_RUN(pass, activation_backward, d_hidden, layer->bias.gradient, hidden, SL_ABSENT, SL_RELU,
           1);
    sl_product_backward(pass, SL_FOR_SPANS, d_x, flags, d_hidden, x, layer->weight);
}

typedef struct {
    sl_tensor hidden, scores;
} classified;

static classified classes_forward(const sl_pass *pass, sl_tensor span_vectors) {
    const sl_classifier *classifier = &pass->model->class_scorer;
    classified c = {
        hidden_forward(pass, &classifier->hidden, span_vectors),
        sl_floats(pass, SL_FOR_SPANS, span_vectors.rows, classifier->output.weight.value.rows)};
    sl_linear_forward(pass, SL_FOR_SPANS, c.scores, c.hidden, classifier->output);
    return c;
}

/* Returns the hidden layer. */
static sl_tensor heads_forward(const sl_pass *pass, sl_tensor scores, const sl_words *words) {
    const sl_classifier *scorer = &pass->model->head_scorer;
    sl_tensor hidden = hidden_forward(pass, &scorer->hidden, words->vectors);
    SL_RUN(pass, score, scores, hidden, scorer->output.weight.value, scorer->output.bias.value,
           SL_ABSENT);
    return hidden;
}

void sl_attributes_predict(const sl_pass *pass, const sl_words *words, const sl_kept *kept,
                           const sl_results *results) {
    sl_mark mark = sl_pass_mark(pass);
    heads_forward(pass, results->head_scores, words);
    sl_pass_give_back(pass, mark);
    sl_tensor scores = classes_forward(pass, kept->vectors).scores;
    SL_RUN(pass, copy, results->class_scores, sl_columns(scores, 0, results->class_scores.columns),
           SL_NO_DROPOUT);
    sl_pass_give_back(pass, mark);
}

static void add_loss(const sl_pass *pass, sl_tensor total, sl_tensor d_scores, sl_tensor scores,
                     sl_tensor targets, sl_tensor lasts) {
    sl_tensor losses = sl_floats(pass, SL_FOR_SPANS, scores.rows, 1);
    SL_RUN(pass, class_loss, losses, d_scores, scores, targets, lasts,
           (float)pass->model->config.training.attribute_loss, pass->gradient_scale);
    SL_RUN(pass, column_sums, total, losses, SL_ABSENT);
}

static void train_classes(const sl_pass *pass, const sl_words *words, sl_tensor labels,
                          sl_tensor loss) {
    const sl_model *model = pass->model;
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor spans = sl_columns(labels, 0, SL_SPAN_COLUMNS);
    sl_tensor vectors = sl_span_vectors_forward(pass, words, spans);
    classified c = classes_forward(pass, vectors);
    sl_tensor d_scores = sl_gradient_for(pass, SL_FOR_SPANS, c.scores);
    for (sl_class_group group = 0; group < SL_CLASS_GROUPS; group++) {
        sl_classes own = sl_classes_of(&model->config, group);
        add_loss(pass, loss, sl_columns(d_scores, own.first, own.count),
                 sl_columns(c.scores, own.first, own.count),
                 sl_column(labels, SL_LABEL_CLASSES + (int64_t)group), SL_ABSENT);
    }
    sl_tensor d_hidden = sl_activations(pass, SL_FOR_SPANS, spans.rows, model->hidden_width);
    sl_tensor d_vectors = vectors; /* in the place of what it is the gradient of */
    sl_linear_backward(pass, SL_FOR_SPANS, d_hidden, 0, d_scores, c.hidden,
                       model->class_scorer.output);
    hidden_backward(pass, &model->class_scorer.hidden, d_vectors, 0, d_hidden, c.hidden, vectors);
    sl_span_vectors_backward(pass, words, spans, d_vectors);
    sl_pass_give_back(pass, mark);
}

/* Each span's words in a row of model.max_span_width, with -1 past its end; all as one column. */
static sl_tensor list_words(const sl_pass *pass, int64_t first_label, int64_t count) {
    const int64_t widest = pass->model->config.model.max_span_width;
    sl_tensor places = sl_integers(pass, SL_FOR_SPANS, count * widest, 1);
    int32_t listed[LISTED];
    bool has_values = pass->example->labels && sl_backend_computes(pass->model->backend);
    for (int64_t first = 0; has_values && first < places.rows; first += LISTED) {
        sl_tensor part = sl_rows(places, first, sl_min(LISTED, places.rows - first));
        for (int64_t i = 0; i < part.rows; i++) {
            const int32_t *span = pass->example->labels[first_label + (first + i) / widest];
            int32_t word = span[SL_SPAN_START] + (int32_t)((first + i) % widest);
            listed[i] = word <= span[SL_SPAN_END] ? word : -1;
        }
        SL_RUN(pass, upload, part, listed);
    }
    return places;
}

static sl_tensor as_rows(sl_tensor column, int64_t rows) {
    return (sl_tensor){column.data, rows, column.rows / rows, column.rows / rows, column.type};
}

/* A softmax over each span's words. `scores` and `d_scores` are of all the words. */
static void add_head_loss(const sl_pass *pass, sl_tensor loss, sl_tensor d_scores, sl_tensor scores,
                          sl_tensor labels, int64_t first_label) {
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor places = list_words(pass, first_label, labels.rows);
    sl_tensor own = sl_floats(pass, SL_FOR_SPANS, places.rows, 1);
    sl_tensor d_own = sl_floats(pass, SL_FOR_SPANS, places.rows, 1);
    SL_RUN(pass, gather, own, scores, places, SL_ABSENT);
    add_loss(pass, loss, as_rows(d_own, labels.rows), as_rows(own, labels.rows),
             sl_column(labels, SL_LABEL_HEAD), sl_column(labels, SL_SPAN_WIDTH));
    SL_RUN(pass, scatter_add, d_scores, places, 0, d_own, SL_ABSENT, SL_ABSENT);
    sl_pass_give_back(pass, mark);
}

static void heads_backward(const sl_pass *pass, const sl_words *words, sl_tensor d_scores,
                           sl_tensor hidden) {
    const sl_classifier *scorer = &pass->model->head_scorer;
    sl_tensor d_hidden = sl_activations(pass, SL_FOR_SPANS, hidden.rows, hidden.columns);
    sl_score_backward(pass, scorer->output, d_scores, hidden);
    SL_RUN(pass, outer, d_hidden, d_scores, scorer->output.weight.value, 0);
    hidden_backward(pass, &scorer->hidden, words->d_vectors, SL_ACCUMULATE, d_hidden, hidden,
                    words->vectors);
}

void sl_attributes_train(const sl_pass *pass, const sl_words *words, const sl_results *results) {
    const sl_example *example = pass->example;
    if (example->label_count == 0)
        return;
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor scores = sl_floats(pass, SL_FOR_SPANS, example->words, 1);
    sl_tensor d_scores = sl_gradient_for(pass, SL_FOR_SPANS, scores);
    sl_tensor hidden = heads_forward(pass, scores, words);
    sl_tensor room =
        sl_integers(pass, SL_FOR_SPANS, sl_min(TILE, example->label_count), SL_LABEL_COLUMNS);
    for (int64_t first = 0; first < example->label_count; first += TILE) {
        sl_tensor labels = sl_rows(room, 0, sl_min(TILE, example->label_count - first));
        SL_RUN(pass, upload, labels, example->labels ? example->labels + first : NULL);
        train_classes(pass, words, labels, results->losses);
        add_head_loss(pass, results->losses, d_scores, scores, labels, first);
    }
    heads_backward(pass, words, d_scores, hidden);
    sl_pass_give_back(pass, mark);
}
