/* Parameters, and declaring each of them once: its shape, its names and how it starts. */
#ifndef SL_MODEL_PARAMETERS_H
#define SL_MODEL_PARAMETERS_H

#include "kernels/backend.h"
#include "model/padding.h"

typedef struct {
    sl_tensor value;    /* F32 */
    sl_tensor compute;  /* the value in the activation type, for matrix products */
    sl_tensor gradient; /* F32; absent if the parameter is not trained */
    /* On a back end that packs weights, for matrices that are not trained. The encoder's are only
     * this, unless they must be saved with more digits than it has. The head's busiest are this
     * too. A view has none. */
    sl_packed packed;
    /* For the backward pass in bf16 and int8, which cannot be read across. Float32 needs none. */
    sl_packed packed_transpose;
} sl_parameter;

typedef struct {
    sl_parameter weight; /* [out, in]; LayerNorm's gamma is [1, n] */
    sl_parameter bias;   /* [1, out] */
    /* While an adapter is trained, the weight stands for weight + up down. */
    sl_parameter down, up; /* [rank, in] and [out, rank], or absent */
} sl_linear;
typedef enum {
    SL_START_ZERO,
    SL_START_ONE,
    SL_START_NORMAL, /* of deviation `spread` */
    SL_START_UNIFORM /* from -spread to spread */
} sl_start;

typedef enum { SL_IN_BASE, SL_IN_ADAPTERS, SL_IN_HEAD } sl_group;

/* A parameter as files know it. The query, key and value are three here and one to the encoder. */
typedef struct {
    char name[80]; /* ours: "encoder." and transformers' name, or "adapters." or "head." and more */
    char allennlp[80]; /* of a head's parameter in AllenNLP's files, or "" */
    char adapter[48]; /* the stem of the adapter's names, for a matrix that can have or is of one */
    int64_t first_row; /* of this matrix in the Linear that it is part of */
    sl_group group;
    int rank;
    sl_parameter parameter;
    sl_padding padding; /* the gaps in it */
    int64_t offset;     /* of its first element in sl_declarer.all */
    sl_start start;
    double spread;
} sl_named_parameter;

/* Declarations run twice: to measure, and again once there is memory and a list to fill. Their
 * order is that of memory and of saved files. */
typedef struct {
    sl_parameter all;          /* the one row in which every value lies; absent while measuring */
    sl_tensor all_packed;      /* the memory of every sl_packed */
    sl_named_parameter *named; /* NULL while measuring */
    int64_t first_trained;     /* where all.gradient starts in that row */
    sl_precision packed_precision;
    bool keeps_packed_values;
    bool packs, packs_transpose; /* what is declared next */
    int64_t adapter_rank;
    sl_group group;                    /* of what is declared next */
    int64_t used, packed, named_count; /* so far: floats of each kind, and names */
} sl_declarer;

/* A name without its last part, such as ".weight". */
typedef struct {
    char text[72];
} sl_stem;

sl_stem sl_stem_format(const char *format, ...) SL_PRINTF(1, 2);

typedef struct {
    const char *ours, *allennlp; /* stems; the second is optional */
} sl_stems;

/* STEM.weight and STEM.bias. */
sl_parameter sl_declare_matrix(sl_declarer *declarer, sl_stems stems, int64_t rows, int64_t columns,
                               sl_start start, double spread);
sl_parameter sl_declare_bias(sl_declarer *declarer, sl_stems stems, int64_t width, sl_start start,
                             double spread);

/* Notes the gaps of the parameter that was declared last. */
void sl_declare_padding(sl_declarer *declarer, sl_padding padding);

/* A LayerNorm's gamma and beta. */
sl_linear sl_declare_norm(sl_declarer *declarer, const char *stem, int64_t width);

/* Room for a packed copy of a matrix, or {0} if the model packs none. */
sl_packed sl_declare_packed(sl_declarer *declarer, int64_t rows, int64_t columns);

/* A Linear of an encoder's layer. Files may have it in parts, which are stacked here. */
typedef struct {
    sl_stem parts[3];
    int64_t part_count;
    int64_t out, in; /* of each part */
    sl_stem adapter; /* "adapters.LAYER." and a word */
    double spread;   /* of the weights, which start normal */
} sl_layer_linear;

sl_linear sl_declare_layer_linear(sl_declarer *declarer, const sl_layer_linear *described);

/* Adds `down` and `up` to the Linear. */
void sl_declare_adapter(sl_declarer *declarer, sl_linear *linear, const sl_layer_linear *described);

/* The copy that must follow the value, or absent where products read the value itself. */
static inline sl_tensor sl_parameter_copy(sl_parameter parameter) {
    return parameter.compute.type == parameter.value.type ? SL_ABSENT : parameter.compute;
}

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
