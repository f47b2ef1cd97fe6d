/* What an encoder's file provides, as one sl_encoder, which the table in architecture.c lists. */
#ifndef SL_MODEL_ENCODERS_ENCODER_H
#define SL_MODEL_ENCODERS_ENCODER_H

#include <stddef.h>

#include "base/files.h"
#include "base/json.h"
#include "model/parameters.h"

enum { SL_MOST_LAYERS = 64, SL_MOST_OWN_NUMBERS = 4, SL_MOST_SHARED = 6, SL_MOST_STATE = 12 };

typedef struct sl_encoder sl_encoder;
typedef struct sl_pass sl_pass;

/* One model_type of config.json. Several that differ little share an encoder. */
typedef struct {
    const char *model_type;
    int format_version;     /* the lowest of a model folder that can hold it */
    const char *layer_stem; /* what comes before a layer's number in its published names */
    /* Optional: pairs of a key and what this family may call it instead, up to a NULL. */
    const char *const (*key_aliases)[2];
    /* Optional: what its files call a declared parameter, given without "encoder.". "" means that
     * they lack it, and that it is zero. */
    sl_path (*published_name)(const char *name);
} sl_family;

/* An encoder's shape, from config.json. */
typedef struct {
    const sl_encoder *encoder;
    const sl_family *family;
    int64_t hidden, layers, heads, intermediate, vocabulary, token_types, padding_id;
    int64_t positions, first_position; /* a segment may fill those from the first on */
    double epsilon, hidden_dropout, attention_dropout, initializer_range;
    int64_t own[SL_MOST_OWN_NUMBERS]; /* the encoder's; trained weights need the same again */
} sl_architecture;

/* A number in config.json, which a model folder saves too. */
typedef struct {
    const char *name;
    size_t offset;                /* in sl_architecture */
    bool whole;                   /* an int64_t, and not a double */
    double fallback, least, most; /* a fallback of NaN marks a key that must be there */
} sl_architecture_key;

#define SL_WHOLE_KEY(name, member, fallback, least, most) \
    { name, offsetof(sl_architecture, member), true, fallback, least, most }
#define SL_REAL_KEY(name, member, fallback, least, most) \
    { name, offsetof(sl_architecture, member), false, fallback, least, most }

/* A micro-batch of segments. */
typedef struct {
    sl_segments segments;
    sl_tensor pieces;                 /* I32 [rows, SL_PIECE_COLUMNS] */
    sl_tensor shares;                 /* F32 [rows, 1] */
    sl_tensor shared[SL_MOST_SHARED]; /* from start_batch */
} sl_batch;

/* What a layer's backward pass needs, beside the layer's input. Each tensor is absent or has a row
 * for each piece, so that the driver can cut it into micro-batches. */
typedef struct {
    sl_tensor tensors[SL_MOST_STATE];
} sl_layer_state;

struct sl_encoder {
    /* config.json ----------------------------------------------------------------------------- */

    const sl_family *families;       /* up to one without a model_type */
    const sl_architecture_key *keys; /* up to one without a name */
    /* Once the keys are read: refuses what is not supported, and fills in what follows from them.
     */
    sl_status (*check)(sl_architecture *, const json_t *config, sl_error *);
    /* Optional: a JSON object of what `check` demands beside the keys, to be saved with them. */
    const char *constants;

    /* Parameters, named "encoder." and what transformers calls them ---------------------------- */

    /* Each up to a NULL: what published files may put before every name, and optionally the endings
     * of names in them that are of no use. */
    const char *const *file_prefixes, *const *ignored_tensors;
    size_t weights_size; /* of the structure that the next three fill: sl_model.encoder */
    /* All that belongs to no layer. It is trained only if every layer is, and without adapters. */
    void (*declare_embeddings)(sl_declarer *, void *weights, const sl_architecture *);
    void (*declare_layer)(sl_declarer *, void *weights, const sl_architecture *, int layer);
    void (*declare_adapters)(sl_declarer *, void *weights, const sl_architecture *, int layer);

    /* One micro-batch. Tensors are [rows, hidden], of the activation type. -------------------- */

    /* Optional: takes what all layers share, into batch->shared, before a forward pass and again
     * before a backward pass. That can include room for gradients that the layers add to and
     * embeddings_backward passes on. The driver gives it back. */
    void (*start_batch)(const sl_pass *, sl_batch *batch, bool backward);
    void (*embeddings_forward)(const sl_pass *, const sl_batch *, sl_tensor out);
    /* Runs last, and only if the embeddings are trained. It may overwrite `gradient`. */
    void (*embeddings_backward)(const sl_pass *, const sl_batch *, sl_tensor gradient);
    /* Without `for_backward` the state serves only as the forward pass's scratch. */
    sl_layer_state (*take_state)(const sl_pass *, int64_t rows, bool for_backward);
    /* `out` may be `in`. */
    void (*layer_forward)(const sl_pass *, const sl_batch *, int64_t layer, sl_tensor out,
                          sl_tensor in, const sl_layer_state *);
    /* Turns `gradient` from the output's into the input's. It may overwrite the state. */
    void (*layer_backward)(const sl_pass *, const sl_batch *, int64_t layer, sl_tensor gradient,
                           sl_tensor in, const sl_layer_state *);
};

#endif
