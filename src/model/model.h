/* A model's parameters on a back end. */
#ifndef SL_MODEL_MODEL_H
#define SL_MODEL_MODEL_H

#include "config/config.h"
#include "model/encoders/encoder.h"

typedef struct {
    sl_linear hidden[SL_MOST_HIDDEN_LAYERS], output;
} sl_scorer;

typedef struct {
    sl_linear hidden, output;
} sl_classifier;

typedef struct {
    sl_backend *backend;
    sl_config config;
    sl_architecture architecture;
    bool training;
    int64_t adapter_rank; /* 0 for prediction, whose weights have the adapters merged in */
    /* The head's widths in the arena, with their gaps: see padding.h. */
    int64_t word_width, span_width; /* of the word vectors that the head sees, and of a span's */
    int64_t feature_width, hidden_width;

    void *encoder; /* its parameters, in a structure that only its own file knows */

    sl_linear projection, word_attention, coarse, gate;
    sl_parameter widths, distances, speakers;
    sl_scorer mention_scorer, pair_scorer;
    sl_classifier class_scorer, head_scorer; /* with model.entity_types */
    sl_parameter pair_products; /* the columns of the pair scorer's first layer for g[i] * g[j] */

    /* Every value lies in one row: the frozen ones, the encoder's trained ones from
     * first_trained on, and the head's from first_head on. all.gradient starts at first_trained. */
    sl_parameter all;
    int64_t first_trained, first_head;
    /* Where each layer, or its adapters, starts in that row; and where the last ends. */
    int64_t layer_starts[SL_MOST_LAYERS + 1];
    sl_tensor all_packed; /* one row with every sl_packed, or absent */
    bool scales_loss;     /* small gradients would vanish in the activation type */
    sl_named_parameter *named;
    int64_t named_count;
} sl_model;

/* How the names of those two classifiers' parameters start. */
#define SL_ATTRIBUTES_STEM "head.attributes."
#define SL_CLASS_OUTPUT_STEM SL_ATTRIBUTES_STEM "classes.output"

/* Takes the parameters from the back end's lasting region, and runs no operation. */
sl_status sl_model_create(sl_model **model, sl_backend *backend, const sl_config *config,
                          const sl_architecture *architecture, bool training, sl_error *error);
void sl_model_free(sl_model *model);

/* Once the values are loaded, makes the copies that products read. Call it between the back end's
 * begin and finish. */
void sl_model_prepare(const sl_model *model);

#endif
