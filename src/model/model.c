#include "model/model.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "model/classes.h"

static void pack_next(sl_declarer *d, const sl_model *m, bool frozen, bool has_backward) {
    d->packs = m->backend->traits.packs_weights && (frozen || !m->training);
    d->packs_transpose = has_backward && d->keeps_packed_values;
}

/* Declares each layer, or its adapters. What is trained starts after the last frozen one's. */
static void declare_layers(sl_declarer *d, sl_model *m,
                           void (*declare)(sl_declarer *, void *, const sl_architecture *, int)) {
    for (int layer = 0; layer < m->architecture.layers; layer++) {
        m->layer_starts[layer] = d->used;
        bool frozen = layer < m->config.encoder.frozen_layers;
        pack_next(d, m, frozen || m->adapter_rank, !frozen);
        declare(d, m->encoder, &m->architecture, layer);
        m->layer_starts[layer + 1] = d->used;
        if (frozen)
            m->first_trained = d->used;
    }
}

static void declare_encoder(sl_declarer *d, sl_model *m) {
    const sl_encoder *encoder = m->architecture.encoder;
    d->group = SL_IN_BASE;
    encoder->declare_embeddings(d, m->encoder, &m->architecture);
    declare_layers(d, m, encoder->declare_layer);
    if (!m->adapter_rank)
        return;
    d->group = SL_IN_ADAPTERS;
    m->first_trained = d->used;
    declare_layers(d, m, encoder->declare_adapters);
}

static sl_axis plain_axis(int64_t size) {
    return (sl_axis){.size = size};
}

static sl_axis word_axis(const sl_model *m) {
    int64_t projection = m->config.model.projection;
    return sl_padded_axis(projection ? projection : m->architecture.hidden);
}

/* [start; end; width; attended] */
static sl_axis span_axis(const sl_model *m) {
    sl_axis word = word_axis(m), feature = sl_padded_axis(m->config.model.feature_size);
    return sl_axis_join(sl_axis_join(word, word), sl_axis_join(feature, word));
}

/* [g[i]; g[j]; g[i] * g[j]; distance; speaker] */
static sl_axis pair_axis(const sl_model *m) {
    sl_axis span = span_axis(m), feature = sl_padded_axis(m->config.model.feature_size);
    sl_axis pair = sl_axis_join(sl_axis_join(span, span), sl_axis_join(span, feature));
    return m->config.model.speakers ? sl_axis_join(pair, feature) : pair;
}

static sl_parameter head_matrix(sl_declarer *d, sl_stems called, sl_padding shape, sl_start start,
                                double spread) {
    sl_parameter matrix =
        sl_declare_matrix(d, called, shape.rows.size, shape.columns.size, start, spread);
    sl_declare_padding(d, shape);
    return matrix;
}

static sl_parameter xavier_matrix(sl_declarer *d, sl_stems called, sl_axis rows, sl_axis columns) {
    int64_t sides = sl_axis_real_size(&rows) + sl_axis_real_size(&columns);
    return head_matrix(d, called, (sl_padding){rows, columns}, SL_START_NORMAL,
                       sqrt(2.0 / (double)sides));
}

static sl_linear head_linear(sl_declarer *d, sl_stems called, sl_axis out, sl_axis in,
                             bool xavier) {
    double bound = 1 / sqrt((double)sl_axis_real_size(&in)); /* PyTorch's default */
    sl_parameter weight =
        xavier ? xavier_matrix(d, called, out, in)
               : head_matrix(d, called, (sl_padding){out, in}, SL_START_UNIFORM, bound);
    sl_parameter bias = sl_declare_bias(d, called, out.size, SL_START_UNIFORM, bound);
    sl_declare_padding(d, (sl_padding){plain_axis(1), out});
    return (sl_linear){.weight = weight, .bias = bias};
}

static void declare_scorer(sl_declarer *d, sl_scorer *scorer, const sl_config *config,
                           sl_stems called, sl_axis in) {
    const sl_axis hidden = sl_padded_axis(config->model.hidden_size);
    for (int i = 0; i < config->model.hidden_layers; i++, in = hidden) {
        sl_stem ours = sl_stem_format("head.%s.hidden.%d", called.ours, i);
        sl_stem theirs =
            sl_stem_format("_%s_feedforward._module._linear_layers.%d", called.allennlp, i);
        scorer->hidden[i] = head_linear(d, (sl_stems){ours.text, theirs.text}, hidden, in, true);
        if (i > 0)
            scorer->hidden[i].weight.packed = sl_declare_packed(d, hidden.size, in.size);
    }
    sl_stem ours = sl_stem_format("head.%s.output", called.ours);
    sl_stem theirs = sl_stem_format("_%s_scorer._module", called.allennlp);
    scorer->output = head_linear(d, (sl_stems){ours.text, theirs.text}, plain_axis(1), in, true);
}

static sl_classifier declare_classifier(sl_declarer *d, const sl_model *m, const char *name,
                                        sl_axis out, sl_axis in) {
    const sl_axis hidden = sl_padded_axis(m->config.model.hidden_size);
    sl_stem first = sl_stem_format(SL_ATTRIBUTES_STEM "%s.hidden", name);
    sl_stem second = sl_stem_format(SL_ATTRIBUTES_STEM "%s.output", name);
    sl_classifier classifier;
    classifier.hidden = head_linear(d, (sl_stems){first.text, NULL}, hidden, in, false);
    classifier.output = head_linear(d, (sl_stems){second.text, NULL}, out, hidden, false);
    return classifier;
}

static void declare_attributes(sl_declarer *d, sl_model *m) {
    const sl_axis classes = sl_padded_axis(sl_class_count(&m->config));
    m->class_scorer = declare_classifier(d, m, "classes", classes, span_axis(m));
    m->head_scorer = declare_classifier(d, m, "heads", plain_axis(1), word_axis(m));
}

static void declare_head(sl_declarer *d, sl_model *m) {
    const sl_axis feature = sl_padded_axis(m->config.model.feature_size), span = span_axis(m);
    m->first_head = d->used;
    d->group = SL_IN_HEAD;
    pack_next(d, m, false, true);
    if (m->config.model.projection)
        m->projection = head_linear(d, (sl_stems){"head.projection", NULL}, word_axis(m),
                                    sl_padded_axis(m->architecture.hidden), false);
    m->word_attention = head_linear(
        d, (sl_stems){"head.word_attention", "_attentive_span_extractor._global_attention._module"},
        plain_axis(1), word_axis(m), false);
    m->widths = xavier_matrix(
        d, (sl_stems){"head.widths", "_endpoint_span_extractor._span_width_embedding"},
        plain_axis(m->config.model.max_span_width), feature);
    m->distances = xavier_matrix(d, (sl_stems){"head.distances", "_distance_embedding"},
                                 plain_axis(SL_DISTANCE_BUCKETS), feature);
    if (m->config.model.speakers)
        m->speakers = xavier_matrix(d, (sl_stems){"head.speakers", NULL}, plain_axis(2), feature);
    declare_scorer(d, &m->mention_scorer, &m->config, (sl_stems){"mention", "mention"}, span);
    declare_scorer(d, &m->pair_scorer, &m->config, (sl_stems){"pair", "antecedent"}, pair_axis(m));
    m->pair_products =
        sl_parameter_columns(m->pair_scorer.hidden[0].weight, 2 * span.size, span.size);
    m->pair_products.packed = sl_declare_packed(d, m->hidden_width, span.size);
    if (m->config.model.coarse_to_fine)
        m->coarse =
            head_linear(d, (sl_stems){"head.coarse", "_coarse2fine_scorer"}, span, span, true);
    if (m->config.model.inference_order > 1)
        m->gate = head_linear(d, (sl_stems){"head.gate", "_span_updating_gated_sum._gate"},
                              plain_axis(1), sl_axis_join(span, span), true);
}

static sl_declarer declare(sl_model *model, sl_declarer d) {
    declare_encoder(&d, model);
    declare_head(&d, model);
    if (sl_has_attributes(&model->config))
        declare_attributes(&d, model);
    return d;
}

/* Measures the parameters, takes their memory, and places them there. Here the back end's traits
 * decide which forms a parameter has; all other code goes by the forms that it finds. */
static sl_status place_parameters(sl_model *model, sl_error *error) {
    sl_backend *backend = model->backend;
    sl_precision precision = backend->traits.precision;
    sl_declarer d = {.packed_precision = precision,
                     .keeps_packed_values = model->training && precision != SL_PRECISION_FP32,
                     .adapter_rank = model->adapter_rank};
    model->scales_loss = precision == SL_PRECISION_FP16;
    sl_declarer sizes = declare(model, d);
    model->named_count = sizes.named_count;
    if (!(model->named = sl_allocate(model->named_count, sizeof *model->named)))
        return sl_out_of_memory(error);
    sl_type type = sl_activation_type(&backend->traits);
    d.all.value = sl_take_lasting(backend, SL_FOR_WEIGHTS, SL_F32, 1, sizes.used);
    d.all.compute = type == SL_F32 ? d.all.value
                                   : sl_take_lasting(backend, SL_FOR_WEIGHTS, type, 1, sizes.used);
    if (sizes.packed)
        model->all_packed = sl_take_lasting(backend, SL_FOR_WEIGHTS, SL_F32, 1, sizes.packed);
    d.all_packed = model->all_packed;
    if (model->training)
        d.all.gradient = sl_take_lasting(backend, SL_FOR_GRADIENTS, SL_F32, 1,
                                         sizes.used - model->first_trained);
    d.first_trained = model->first_trained;
    d.named = model->named;
    model->all = declare(model, d).all;
    return SL_OK;
}

sl_status sl_model_create(sl_model **created, sl_backend *backend, const sl_config *config,
                          const sl_architecture *architecture, bool training, sl_error *error) {
    sl_model *model = calloc(1, sizeof *model);
    if (!model)
        return sl_out_of_memory(error);
    model->backend = backend;
    model->config = *config;
    model->architecture = *architecture;
    model->training = training;
    model->adapter_rank = training ? config->encoder.lora_rank : 0;
    model->word_width = word_axis(model).size;
    model->span_width = span_axis(model).size;
    model->feature_width = sl_padded_width(config->model.feature_size);
    model->hidden_width = sl_padded_width(config->model.hidden_size);
    model->encoder = calloc(1, architecture->encoder->weights_size);
    sl_status status = model->encoder ? place_parameters(model, error) : sl_out_of_memory(error);
    if (status == SL_OK)
        *created = model;
    else
        sl_model_free(model);
    return status;
}

static void pack_copy(sl_backend *backend, sl_parameter weight) {
    if (weight.packed.data)
        backend->ops->pack(backend, weight.packed, 0, weight.value);
}

void sl_model_prepare(const sl_model *model) {
    sl_backend *backend = model->backend;
    sl_tensor copy = sl_parameter_copy(model->all);
    if (copy.data)
        backend->ops->copy(backend, copy, model->all.value, SL_NO_DROPOUT);
    for (int64_t i = 0; i < model->named_count; i++) {
        sl_parameter weight = model->named[i].parameter;
        if (weight.packed_transpose.data && model->named[i].first_row == 0)
            backend->ops->pack_transposed(backend, weight.packed_transpose,
                                          sl_rows(weight.value, 0, weight.packed.rows));
    }
    pack_copy(backend, model->pair_products);
    for (int i = 1; i < model->config.model.hidden_layers; i++) {
        pack_copy(backend, model->mention_scorer.hidden[i].weight);
        pack_copy(backend, model->pair_scorer.hidden[i].weight);
    }
}

void sl_model_free(sl_model *model) {
    if (!model)
        return;
    free(model->encoder);
    free(model->named);
    free(model);
}
