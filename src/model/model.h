/* A model's parameters on a back end. */
#ifndef SL_MODEL_MODEL_H
#define SL_MODEL_MODEL_H

#include "kernels/backend.h"
#include "model/architecture.h"

typedef struct {
    sl_tensor value;    /* F32 */
    sl_tensor compute;  /* the value in the activation type, for matrix products */
    sl_tensor gradient; /* F32; absent if the parameter is not trained */
    /* For prediction, on a back end that packs weights: the encoder's matrices are only this, and
     * the head's busiest are this too. A view has none. */
    sl_packed packed;
} sl_parameter;

typedef struct {
    sl_parameter weight; /* [out, in]; LayerNorm's gamma is [1, n] */
    sl_parameter bias;   /* [1, out] */
    /* While an adapter is trained, the weight stands for weight + up down. */
    sl_parameter down, up; /* [rank, in] and [out, rank], or absent */
} sl_linear;

typedef struct {
    sl_linear qkv, attention_out, attention_norm, inner, outer, outer_norm;
} sl_encoder_layer;

typedef struct {
    sl_linear hidden[SL_MOST_HIDDEN_LAYERS], output;
} sl_scorer;

typedef enum {
    SL_START_ZERO,
    SL_START_ONE,
    SL_START_NORMAL, /* of deviation `spread` */
    SL_START_UNIFORM /* from -spread to spread */
} sl_start;

typedef enum { SL_IN_BASE, SL_IN_ADAPTERS, SL_IN_HEAD } sl_group;

/* A parameter as files know it. The query, key and value are three here and one to the encoder. */
typedef struct {
    char name[80]; /* ours: "encoder." and BertModel's name, or "adapters." or "head." and more */
    char allennlp[80]; /* of a head's parameter in AllenNLP's files, or "" */
    char adapter[48];  /* the stem of the adapter's names, for a matrix that can have one */
    int64_t first_row; /* of this matrix in the Linear that it is part of */
    sl_group group;
    int rank;
    sl_parameter parameter;
    int64_t offset; /* of its first element in sl_model.all */
    sl_start start;
    double spread;
} sl_named_parameter;

typedef struct {
    sl_backend *backend;
    sl_config config;
    sl_architecture architecture;
    int64_t adapter_rank; /* 0 for prediction, whose weights have the adapters merged in */
    int64_t word_width, span_width; /* of the word vectors that the head sees, and of a span's */

    sl_parameter piece_embeddings, position_embeddings, type_embeddings;
    sl_linear embedding_norm;
    sl_encoder_layer layers[SL_MOST_LAYERS];

    sl_linear projection, word_attention, coarse, gate;
    sl_parameter widths, distances, speakers;
    sl_scorer mention_scorer, pair_scorer;
    sl_parameter pair_products; /* the columns of the pair scorer's first layer for g[i] * g[j] */

    /* Every value lies in one row: the frozen ones, the encoder's trained ones from
     * first_trained on, and the head's from first_head on. all.gradient starts at first_trained. */
    sl_parameter all;
    int64_t first_trained, first_head;
    bool packs;
    sl_tensor all_packed; /* the memory of every sl_packed */
    sl_named_parameter *named;
    int64_t named_count;
} sl_model;

/* Takes the parameters from the back end's lasting region, and runs no operation. */
sl_status sl_model_create(sl_model **model, sl_backend *backend, const sl_config *config,
                          const sl_architecture *architecture, bool training, sl_error *error);
void sl_model_free(sl_model *model);

/* Once the values are loaded, makes the copies that products read. Call it between the back end's
 * begin and finish. */
void sl_model_prepare(const sl_model *model);

static inline sl_parameter sl_parameter_view(sl_parameter whole, int64_t row, int64_t rows,
                                             int64_t column, int64_t columns) {
    return (sl_parameter){.value = sl_view(whole.value, row, rows, column, columns),
                          .compute = sl_view(whole.compute, row, rows, column, columns),
                          .gradient = sl_view(whole.gradient, row, rows, column, columns)};
}

static inline sl_parameter sl_parameter_columns(sl_parameter whole, int64_t first, int64_t count) {
    return sl_parameter_view(whole, 0, whole.value.rows, first, count);
}

/* The tensor of the given one's shape that starts at `offset` in a row laid out like the weights.
 */
static inline sl_tensor sl_laid_out_like(sl_tensor like, sl_tensor row, int64_t offset) {
    if (!row.data || offset < 0)
        return SL_ABSENT;
    return (sl_tensor){sl_column(row, offset).data, like.rows, like.columns, like.stride, row.type};
}

#endif
