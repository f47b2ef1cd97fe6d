/* DeBERTa-v3: BERT's block, but with no positions in the embeddings. Instead each layer projects
 * one table of relative positions with its own query and key weights, and attention adds their
 * terms. */
#include "model/encoders/deberta.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "model/encoders/block.h"

/* config.json --------------------------------------------------------------------------------- */

enum { MOST_POSITIONS = 1 << 15 };

/* In sl_architecture.own. Without buckets, each distance up to the limit has a row. */
enum { BUCKETS, DISTANCE_LIMIT };

static const sl_family families[] = {{"deberta-v2", 2, "encoder.layer.", NULL, NULL}, {0}};

static const sl_architecture_key keys[] = {
    SL_BLOCK_SIZE_KEYS,
    SL_WHOLE_KEY("max_position_embeddings", positions, 512, 1, MOST_POSITIONS),
    SL_WHOLE_KEY("position_buckets", own[BUCKETS], -1, -1, MOST_POSITIONS),
    SL_WHOLE_KEY("max_relative_positions", own[DISTANCE_LIMIT], -1, -1, MOST_POSITIONS),
    SL_REAL_KEY("layer_norm_eps", epsilon, 1e-7, 0, 1),
    SL_BLOCK_TRAINING_KEYS,
    {0}};

static const char constants[] =
    "{\"relative_attention\": true, \"position_biased_input\": false, \"share_att_key\": true, "
    "\"pos_att_type\": \"p2c|c2p\", \"norm_rel_ebd\": \"layer_norm\"}";

/* Whether the word is in a list of strings, or in a string such as "p2c|c2p". */
static bool lists(const json_t *value, const char *word) {
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *item = json_string_value(json_array_get(value, i));
        if (item && strcmp(item, word) == 0)
            return true;
    }
    for (const char *rest = json_string_value(value); rest && *rest;) {
        rest += strspn(rest, "| ");
        size_t length = strcspn(rest, "| ");
        if (length == strlen(word) && strncasecmp(rest, word, length) == 0)
            return true;
        rest += length;
    }
    return false;
}

static bool is_absent_or(const json_t *config, const char *key, int64_t number) {
    const json_t *value = json_object_get(config, key);
    return !value || (json_is_number(value) && json_number_value(value) == (double)number);
}

/* The first way in which the config is not DeBERTa-v3's, or NULL. Absent keys have transformers'
 * defaults. */
static const char *unsupported(const sl_architecture *shape, const json_t *config) {
    const json_t *terms = json_object_get(config, "pos_att_type");
    if (json_number_value(json_object_get(config, "conv_kernel_size")) > 0)
        return "conv_kernel_size is above 0, as in deberta-v2-xlarge";
    if (!json_is_true(json_object_get(config, "relative_attention")))
        return "relative_attention is not true";
    if (!json_is_false(json_object_get(config, "position_biased_input")))
        return "position_biased_input is not false";
    if (!json_is_true(json_object_get(config, "share_att_key")))
        return "share_att_key is not true";
    if (!lists(terms, "p2c") || !lists(terms, "c2p"))
        return "pos_att_type lacks p2c or c2p";
    if (!lists(json_object_get(config, "norm_rel_ebd"), "layer_norm"))
        return "norm_rel_ebd is not \"layer_norm\"";
    if (!is_absent_or(config, "type_vocab_size", 0))
        return "type_vocab_size is not 0";
    if (!is_absent_or(config, "embedding_size", shape->hidden))
        return "embedding_size differs from hidden_size";
    if (!is_absent_or(config, "attention_head_size", shape->hidden / shape->heads))
        return "attention_head_size is not hidden_size / num_attention_heads";
    return NULL;
}

static sl_status check(sl_architecture *shape, const json_t *config, sl_error *error) {
    SL_TRY(sl_block_check(shape, config, error));
    const char *fault = unsupported(shape, config);
    if (fault)
        return sl_fail(error,
                       "%s, which is not supported; choose a DeBERTa-v3, such as "
                       "microsoft/deberta-v3-base",
                       fault);
    if (shape->own[DISTANCE_LIMIT] < 1)
        shape->own[DISTANCE_LIMIT] = shape->positions;
    int64_t buckets = shape->own[BUCKETS], most = 2 * shape->own[DISTANCE_LIMIT] - 3;
    if (buckets > 0 && (buckets < 4 || buckets > most))
        return sl_fail(error,
                       "position_buckets must be from 4 to %" PRId64
                       " (under twice max_relative_positions), or -1 for none",
                       most);
    return SL_OK;
}

/* Buckets ------------------------------------------------------------------------------------- */

/* Half of the table's rows. */
static int64_t span_of(const sl_architecture *shape) {
    return shape->own[shape->own[BUCKETS] > 0 ? BUCKETS : DISTANCE_LIMIT];
}

/* Rounded from a double, so that it does not depend on the C library's last bit. */
static float logarithm(float x) {
    return (float)log((double)x);
}

/* Near distances have a row each, and farther ones share them on a logarithmic scale. Each step is
 * rounded to float32 as PyTorch rounds it, since that decides where some buckets end. */
int32_t sl_deberta_bucket(const sl_architecture *shape, int64_t distance) {
    int64_t span = span_of(shape), near = shape->own[BUCKETS] / 2, size = llabs(distance);
    if (near > 0 && size > near) {
        float share = logarithm((float)size / (float)near) /
                      logarithm((float)(shape->own[DISTANCE_LIMIT] - 1) / (float)near);
        size = near + (int64_t)ceilf(share * (float)(near - 1));
    }
    return (int32_t)(distance < 0 ? sl_max(span - size, 0) : sl_min(span + size, 2 * span - 1));
}

/* Parameters ---------------------------------------------------------------------------------- */

typedef struct {
    sl_parameter pieces, positions;
    sl_linear piece_norm, position_norm;
    sl_block layers[SL_MOST_LAYERS];
    int32_t buckets[2 * MOST_POSITIONS - 1]; /* from the distance 1 - shape->positions on */
} deberta;

static void declare_embeddings(sl_declarer *d, void *weights, const sl_architecture *shape) {
    deberta *w = weights;
    w->pieces = sl_declare_table(d, shape, "encoder.embeddings.word_embeddings", shape->vocabulary);
    w->piece_norm = sl_declare_norm(d, "encoder.embeddings.LayerNorm", shape->hidden);
    w->positions = sl_declare_table(d, shape, "encoder.encoder.rel_embeddings", 2 * span_of(shape));
    w->position_norm = sl_declare_norm(d, "encoder.encoder.LayerNorm", shape->hidden);
    for (int64_t i = 0; i < 2 * shape->positions - 1; i++)
        w->buckets[i] = sl_deberta_bucket(shape, i + 1 - shape->positions);
}

static void declare_layer(sl_declarer *d, void *weights, const sl_architecture *shape, int layer) {
    deberta *w = weights;
    w->layers[layer] = sl_block_declare(d, shape, layer, "_proj");
}

static void declare_adapters(sl_declarer *d, void *weights, const sl_architecture *shape,
                             int layer) {
    deberta *w = weights;
    sl_block_declare_adapters(d, &w->layers[layer], shape);
}

static const deberta *weights_of(const sl_pass *pass) {
    return pass->model->encoder;
}

/* Embeddings ---------------------------------------------------------------------------------- */

/* In sl_batch.shared. The last two are F32, and have the rows that the micro-batch reaches. */
enum { DEVICE_BUCKETS, POSITIONS, D_POSITIONS };

static sl_buckets buckets_of(const sl_pass *pass, const sl_batch *batch) {
    int64_t longest = batch->segments.longest;
    return (sl_buckets){weights_of(pass)->buckets + pass->model->architecture.positions - longest,
                        batch->shared[DEVICE_BUCKETS], longest - 1};
}

static sl_reach reach_of(const sl_pass *pass, const sl_batch *batch) {
    return sl_reach_of(buckets_of(pass, batch), batch->segments.longest,
                       weights_of(pass)->positions.value.rows);
}

static sl_tensor reached_rows(const sl_pass *pass, const sl_batch *batch, sl_tensor table) {
    sl_reach reach = reach_of(pass, batch);
    return sl_rows(table, reach.first, reach.count);
}

/* out = LayerNorm(x), which takes the place of the operation's residual. `out` may be `x`. */
static sl_norm normalize(const sl_pass *pass, sl_tensor out, sl_tensor x,
                         const sl_linear *weights) {
    sl_tensor sum = sl_zeros(pass, SL_FOR_ENCODER, x.rows, x.columns);
    sl_tensor statistics = sl_floats(pass, SL_FOR_ENCODER, x.rows, 2);
    sl_norm norm = sl_encoder_norm(pass, sum, statistics, weights, SL_NO_DROPOUT);
    SL_RUN(pass, norm_forward, out, &norm, sl_zeros(pass, SL_FOR_ENCODER, 1, x.columns), x,
           weights->bias.value);
    return norm;
}

/* Turns F32 `x` into its gradient. Normalising it again costs less than keeping the statistics. */
static void normalize_backward(const sl_pass *pass, sl_tensor x, sl_tensor gradient,
                               const sl_linear *weights) {
    sl_norm norm = normalize(pass, x, x, weights);
    SL_RUN(pass, norm_backward, gradient, x, weights->weight.gradient, weights->bias.gradient,
           sl_zeros(pass, SL_FOR_ENCODER, 1, x.columns), &norm);
}

static void start_batch(const sl_pass *pass, sl_batch *batch, bool backward) {
    const deberta *w = weights_of(pass);
    sl_tensor *shared = batch->shared;
    shared[DEVICE_BUCKETS] = sl_integers(pass, SL_FOR_ENCODER, 2 * batch->segments.longest - 1, 1);
    SL_RUN(pass, upload, shared[DEVICE_BUCKETS], buckets_of(pass, batch).rows);
    sl_tensor table = reached_rows(pass, batch, w->positions.value);
    shared[POSITIONS] = sl_floats(pass, SL_FOR_ENCODER, table.rows, table.columns);
    shared[D_POSITIONS] = backward && w->positions.gradient.data
                              ? sl_zeros(pass, SL_FOR_ENCODER, table.rows, table.columns)
                              : SL_ABSENT;
    sl_mark mark = sl_pass_mark(pass);
    normalize(pass, shared[POSITIONS], table, &w->position_norm);
    sl_pass_give_back(pass, mark);
}

static sl_tensor look_up(const sl_pass *pass, const sl_batch *batch) {
    sl_tensor table = weights_of(pass)->pieces.value;
    sl_tensor rows = sl_floats(pass, SL_FOR_ENCODER, batch->pieces.rows, table.columns);
    SL_RUN(pass, gather, rows, table, sl_column(batch->pieces, SL_PIECE_ID), SL_ABSENT);
    return rows;
}

static void embeddings_forward(const sl_pass *pass, const sl_batch *batch, sl_tensor out) {
    sl_mark mark = sl_pass_mark(pass);
    normalize(pass, out, look_up(pass, batch), &weights_of(pass)->piece_norm);
    SL_RUN(pass, copy, out, out, sl_hidden_dropout(pass, batch, SL_SITE_EMBEDDINGS, 0));
    sl_pass_give_back(pass, mark);
}

static void embeddings_backward(const sl_pass *pass, const sl_batch *batch, sl_tensor gradient) {
    const deberta *w = weights_of(pass);
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor rows = look_up(pass, batch);
    SL_RUN(pass, copy, gradient, gradient, sl_hidden_dropout(pass, batch, SL_SITE_EMBEDDINGS, 0));
    normalize_backward(pass, rows, gradient, &w->piece_norm);
    SL_RUN(pass, scatter_add, w->pieces.gradient, sl_column(batch->pieces, SL_PIECE_ID), 0, rows,
           SL_ABSENT, SL_ABSENT);
    sl_pass_give_back(pass, mark);

    rows = batch->shared[POSITIONS]; /* the layers are done with them */
    SL_RUN(pass, copy, rows, reached_rows(pass, batch, w->positions.value), SL_NO_DROPOUT);
    normalize_backward(pass, rows, batch->shared[D_POSITIONS], &w->position_norm);
    SL_RUN(pass, add, reached_rows(pass, batch, w->positions.gradient), rows);
    sl_pass_give_back(pass, mark);
}

/* Layers -------------------------------------------------------------------------------------- */

/* The block's first Linear without the values, with its adapter. */
static sl_linear queries_and_keys(const sl_block *block) {
    const sl_linear *qkv = &block->qkv;
    int64_t hidden = qkv->bias.value.columns / 3;
    sl_linear both = {sl_parameter_view(qkv->weight, 0, 2 * hidden, 0, hidden),
                      sl_parameter_columns(qkv->bias, 0, 2 * hidden), qkv->down,
                      sl_parameter_view(qkv->up, 0, 2 * hidden, 0, qkv->up.value.columns)};
    both.weight.packed = qkv->weight.packed;
    both.weight.packed.rows = 2 * hidden;
    return both;
}

/* By the table's row, so all of a document's segments have one mask, as a batch has in
 * transformers.
 */
static sl_dropout position_dropout(const sl_pass *pass, const sl_batch *batch, int64_t layer) {
    sl_dropout dropout =
        sl_dropout_at(pass, sl_encoder_site(0), layer, pass->model->architecture.hidden_dropout);
    dropout.first_place = reach_of(pass, batch).first;
    return dropout;
}

/* Gives the attention its relative positions, and returns the rows that they were projected from.
 * They belong to no piece, so the backward pass works them out again. */
static sl_tensor project_positions(const sl_pass *pass, const sl_batch *batch,
                                   const sl_block *block, sl_attention *attention) {
    sl_tensor table = weights_of(pass)->positions.value, shared = batch->shared[POSITIONS];
    sl_tensor projected = sl_activations(pass, SL_FOR_ENCODER, table.rows, 2 * table.columns);
    sl_tensor dropped = sl_activations(pass, SL_FOR_ENCODER, shared.rows, shared.columns);
    SL_RUN(pass, copy, dropped, shared, position_dropout(pass, batch, block->layer));
    sl_linear_forward(pass, SL_FOR_ENCODER, reached_rows(pass, batch, projected), dropped,
                      queries_and_keys(block));
    attention->relative = (sl_relative){projected, buckets_of(pass, batch)};
    return dropped;
}

static void project_positions_backward(const sl_pass *pass, const sl_batch *batch,
                                       const sl_block *block, sl_tensor d_projected,
                                       sl_tensor dropped) {
    sl_tensor sums = batch->shared[D_POSITIONS];
    sl_tensor d_dropped =
        sums.data ? sl_floats(pass, SL_FOR_ENCODER, sums.rows, sums.columns) : SL_ABSENT;
    sl_linear_backward(pass, SL_FOR_ENCODER, d_dropped, 0, reached_rows(pass, batch, d_projected),
                       dropped, queries_and_keys(block));
    if (!sums.data)
        return;
    SL_RUN(pass, copy, d_dropped, d_dropped, position_dropout(pass, batch, block->layer));
    SL_RUN(pass, add, sums, d_dropped);
}

static void layer_forward(const sl_pass *pass, const sl_batch *batch, int64_t layer, sl_tensor out,
                          sl_tensor in, const sl_layer_state *state) {
    const sl_block *block = &weights_of(pass)->layers[layer];
    sl_attention attention = sl_block_attention(pass, batch, block, state);
    sl_mark mark = sl_pass_mark(pass);
    project_positions(pass, batch, block, &attention);
    sl_block_qkv_forward(pass, block, attention.qkv, in);
    SL_RUN(pass, attention_forward, &attention,
           sl_block_attention_scratch(pass, &attention, false));
    sl_pass_give_back(pass, mark);
    sl_block_output_forward(pass, batch, block, out, in, state);
}

static void layer_backward(const sl_pass *pass, const sl_batch *batch, int64_t layer,
                           sl_tensor gradient, sl_tensor in, const sl_layer_state *state) {
    const sl_block *block = &weights_of(pass)->layers[layer];
    sl_attention attention = sl_block_attention(pass, batch, block, state);
    sl_tensor d_attended = sl_block_output_backward(pass, batch, block, gradient, state);
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor dropped = project_positions(pass, batch, block, &attention);
    sl_tensor d_qkv = sl_activations(pass, SL_FOR_ENCODER, in.rows, 3 * in.columns);
    sl_tensor d_projected =
        sl_floats(pass, SL_FOR_ENCODER, attention.relative.positions.rows, 2 * in.columns);
    SL_RUN(pass, zero, reached_rows(pass, batch, d_projected));
    SL_RUN(pass, attention_backward, d_qkv, d_projected, d_attended, &attention,
           sl_block_attention_scratch(pass, &attention, true));
    sl_block_qkv_backward(pass, block, gradient, SL_ACCUMULATE, d_qkv, in);
    project_positions_backward(pass, batch, block, d_projected, dropped);
    sl_pass_give_back(pass, mark);
}

static const char *const file_prefixes[] = {"deberta.", NULL};

/* Left over from pre-training. transformers reads neither. */
static const char *const ignored_tensors[] = {"position_embeddings.weight", "embeddings._weight",
                                              NULL};

const sl_encoder sl_deberta_encoder = {.families = families,
                                       .keys = keys,
                                       .check = check,
                                       .constants = constants,
                                       .file_prefixes = file_prefixes,
                                       .ignored_tensors = ignored_tensors,
                                       .weights_size = sizeof(deberta),
                                       .declare_embeddings = declare_embeddings,
                                       .declare_layer = declare_layer,
                                       .declare_adapters = declare_adapters,
                                       .start_batch = start_batch,
                                       .embeddings_forward = embeddings_forward,
                                       .embeddings_backward = embeddings_backward,
                                       .take_state = sl_block_take_state,
                                       .layer_forward = layer_forward,
                                       .layer_backward = layer_backward};
