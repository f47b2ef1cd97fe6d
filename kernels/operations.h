/* The one table of operations. The CPU, the CUDA plug-in and the counting back end each fill it.
 *
 * - Outputs come first. "+=" marks those that are added to. "optional" tensors may be SL_ABSENT.
 * - A tensor marked F32 or I32 has that type. Any other is F32 or has the back end's activation
 *   type, each on its own. Arithmetic is float32 whatever the storage.
 * - Any tensor may be a view: any stride, no alignment beyond its element's, and no rows at all.
 *   What lies between its rows is never written.
 * - Sums run in a fixed order, so that a run repeats bit for bit.
 * - Operations allocate nothing and return nothing. `finish` reports the first failure. */
#ifndef SL_KERNELS_OPERATIONS_H
#define SL_KERNELS_OPERATIONS_H

#include <math.h>

#include "base/error.h"
#include "kernels/dropout.h"
#include "kernels/layouts.h"
#include "kernels/packed.h"
#include "kernels/update.h"

typedef struct sl_backend sl_backend;

enum { SL_TRANSPOSE_A = 1, SL_TRANSPOSE_B = 2, SL_ACCUMULATE = 4 };

typedef enum { SL_IDENTITY, SL_RELU, SL_GELU /* the exact one, by erf */ } sl_activation;

typedef struct {
    int64_t total; /* all that the device has */
    int64_t free;  /* what this process could still take */
    int64_t held;  /* what this process holds now, the runtime's share included */
    int64_t peak;  /* the most that it has been seen to hold */
} sl_memory;

/* out = LayerNorm(sum), where sum = dropout(x + bias) + residual. */
typedef struct {
    sl_tensor sum;        /* [rows, n]: x on the way in, the sum on the way out */
    sl_tensor statistics; /* F32 [rows, 2]: the sum's mean and inverse deviation */
    sl_tensor gamma;      /* F32 [1, n] */
    float epsilon;
    sl_dropout dropout;
} sl_norm;

/* DeBERTa's disentangled attention. With r the bucket of a query's and a key's distance, their
 * score is query . key + query . position_keys[r] + position_queries[r] . key, each in the head's
 * columns. Of `positions`, only the rows that the longest segment reaches are read (see
 * sl_reach_of). */
typedef struct {
    sl_tensor positions; /* [n, 2 hidden], of the activation type: their queries, their keys */
    sl_buckets buckets;
} sl_relative;

/* Softmax attention, scaled by sl_attention_scale. The probabilities are not kept: the
 * backward pass computes them again. For dropout, which has no `places` here, the probability of
 * a query and a key has the row (the query's place in the document) * heads + head and the column
 * (the key's position in its segment). */
typedef struct {
    sl_tensor out; /* [rows, hidden], of the activation type */
    sl_tensor
        log_sums;  /* F32 [rows, heads]: log sum exp of each query's scaled scores; not in int8 */
    sl_tensor qkv; /* [rows, 3 hidden], of the activation type: queries, keys, values */
    sl_segments segments;
    sl_dropout dropout;
    sl_relative relative; /* optional: all zeros for none */
} sl_attention;

/* Of a segment of this length; empty without relative positions. */
static inline sl_reach sl_attention_reach(const sl_attention *attention, int64_t length) {
    const sl_relative *relative = &attention->relative;
    sl_reach none = {0, 0};
    return relative->positions.data
               ? sl_reach_of(relative->buckets, length, relative->positions.rows)
               : none;
}

static inline float sl_attention_scale(const sl_attention *attention) {
    int64_t width = attention->out.columns / attention->segments.heads;
    int64_t terms = attention->relative.positions.data ? 3 : 1;
    return 1 / sqrtf((float)(terms * width));
}

/* Each span's sum of `values`, weighted by the softmax of `logits` over the span's words. */
typedef struct {
    sl_tensor values;   /* F32 [words, n] */
    sl_tensor logits;   /* F32 [words, 1] */
    sl_tensor spans;    /* I32 [spans, SL_SPAN_COLUMNS] */
    int64_t first_word; /* the word in row 0 of `values` and `logits` */
    int64_t widest;     /* no span has more words */
} sl_span_sum;

/* next = f spans + (1 - f) mixed, where f = sigmoid(weight . [spans; mixed] + bias). All F32. */
typedef struct {
    sl_tensor spans;  /* [k, n] */
    sl_tensor mixed;  /* [k, n] */
    sl_tensor none;   /* [k, 1], the probability of no antecedent */
    sl_tensor f;      /* [k, 1] */
    sl_tensor weight; /* [1, 2 n] */
    sl_tensor bias;   /* [1, 1] */
} sl_gate;

typedef struct {
    /* The device ------------------------------------------------------------------------------ */

    /* Memory for the arena, aligned to 256 bytes and holding anything. A device without room gives
     * SL_ERROR_BUDGET. */
    sl_status (*allocate)(sl_backend *, void **block, int64_t bytes, sl_error *);
    void (*release)(sl_backend *, void *block, int64_t bytes);
    sl_memory (*memory)(sl_backend *);
    /* All operations below run between these two. `finish` waits for them. */
    void (*begin)(sl_backend *);
    sl_status (*finish)(sl_backend *, sl_error *);
    void (*close)(sl_backend *);

    /* Moving data ----------------------------------------------------------------------------- */

    /* The host's rows are adjacent and of the tensor's type. The host's memory may be reused, or
     * read, on return, so `download` waits for the device. When counting, both ignore `host`. */
    void (*upload)(sl_backend *, sl_tensor out, const void *host);
    void (*download)(sl_backend *, void *host, sl_tensor in);
    void (*zero)(sl_backend *, sl_tensor out);
    /* out = dropout(in). They may be the same tensor. */
    void (*copy)(sl_backend *, sl_tensor out, sl_tensor in, sl_dropout dropout);
    /* out += in */
    void (*add)(sl_backend *, sl_tensor out /* F32 */, sl_tensor in);
    /* out[r] = weights[r] source[from[r]], or zeros where from[r] is negative. `out` and `source`
     * may also both be I32, without weights. */
    void (*gather)(sl_backend *, sl_tensor out, sl_tensor source, sl_tensor from /* I32 [n, 1] */,
                   sl_tensor weights /* optional F32 [n, 1] */);
    /* out[to[r] - first] += weights[r] source[from[r]], skipping negative to[r]. Without `from`,
     * from[r] = r. `out` and `source` do not overlap. */
    void (*scatter_add)(sl_backend *, sl_tensor out /* F32 */, sl_tensor to /* I32 [n, 1] */,
                        int64_t first, sl_tensor source, sl_tensor from /* optional I32 [n, 1] */,
                        sl_tensor weights /* optional F32 [n, 1] */);

    /* Products and sums ----------------------------------------------------------------------- */

    /* out = a b, by the flags. `a` and `b` have the activation type; the inner size is not 0. */
    void (*matmul)(sl_backend *, sl_tensor out, sl_tensor a, sl_tensor b, int flags);
    /* These five exist only with traits.packs_weights. `pack` writes some of the weight's rows,
     * and `unpack` reads them from one in fp32. They need no `begin`, and threads may call them at
     * once for different rows. */
    void (*pack)(sl_backend *, sl_packed out, int64_t first_row, sl_tensor rows /* F32 */);
    void (*unpack)(sl_backend *, sl_tensor rows /* F32 */, sl_packed in, int64_t first_row);
    /* Writes a whole weight as the transpose of `in`, which in int8 has at most
     * SL_MOST_INT8_TRANSPOSED rows. */
    void (*pack_transposed)(sl_backend *, sl_packed out, sl_tensor in /* F32 */);
    /* As matmul, all in F32. Only a weight in fp32 can do without SL_TRANSPOSE_B. With it there may
     * be a bias: then out = activation(the result + bias). */
    void (*packed_product)(sl_backend *, sl_tensor out, sl_tensor x, sl_packed weight, int flags,
                           sl_tensor bias /* optional [1, n] */, sl_activation);
    /* Only where sl_fuses_block_output. It gives just what those products and norm_forward would.
     * `out` may be `in`. */
    void (*packed_block_output)(sl_backend *, sl_tensor out, sl_tensor in, const sl_block_output *);
    /* out[r] = x[r] . weight + bias + base[r] */
    void (*score)(sl_backend *, sl_tensor out /* F32 [n, 1] */, sl_tensor x,
                  sl_tensor weight /* F32 [1, columns] */, sl_tensor bias /* F32 [1, 1] */,
                  sl_tensor base /* optional F32 [n, 1] */);
    /* out = column row; the flags are 0 or SL_ACCUMULATE. */
    void (*outer)(sl_backend *, sl_tensor out, sl_tensor column /* F32 [n, 1] */,
                  sl_tensor row /* F32 [1, columns] */, int flags);
    /* out += the sum over r of weights[r] x[r] */
    void (*column_sums)(sl_backend *, sl_tensor out /* F32 [1, columns] */, sl_tensor x,
                        sl_tensor weights /* optional F32 [n, 1] */);
    /* out[d] += the sum of those x[r] for which starts[d] <= first + r < starts[d + 1] */
    void (*range_sums)(sl_backend *, sl_tensor out /* F32 [n, 1] */,
                       sl_tensor x /* F32 [rows, 1] */,
                       sl_tensor starts /* I32 [n + 1, 1], ascending */, int64_t first);

    /* Layers ---------------------------------------------------------------------------------- */

    /* out = dropout(activation(x + bias)). `out` may be `x`. */
    void (*activation_forward)(sl_backend *, sl_tensor out, sl_tensor x,
                               sl_tensor bias /* F32 [1, n] */, sl_activation, sl_dropout);
    /* Turns `gradient` from out's into x's, and adds its column sums to d_bias. For SL_GELU,
     * `saved` is x. For SL_RELU it is out, whose zeros also show the dropout mask, and `scale` is
     * the dropout's. Not for SL_IDENTITY. */
    void (*activation_backward)(sl_backend *, sl_tensor gradient,
                                sl_tensor d_bias /* optional F32 [1, n] += */, sl_tensor saved,
                                sl_tensor bias /* F32 [1, n], for SL_GELU */, sl_activation,
                                float scale);
    /* Fills `out`, norm->sum and norm->statistics. `out` may be `residual`. */
    void (*norm_forward)(sl_backend *, sl_tensor out, const sl_norm *norm,
                         sl_tensor bias /* F32 [1, n] */, sl_tensor residual,
                         sl_tensor beta /* F32 [1, n] */);
    /* Turns `gradient` from out's into the sum's, which is also the residual's, and writes x's.
     * The three sums are optional, all together. */
    void (*norm_backward)(sl_backend *, sl_tensor gradient, sl_tensor d_x,
                          sl_tensor d_gamma /* F32 [1, n] += */, sl_tensor d_beta /* likewise */,
                          sl_tensor d_bias /* likewise */, const sl_norm *norm);
    /* `scratch` is F32 [1, sl_attention_scratch()], aligned to 256 bytes. The forward pass fills
     * `out` and `log_sums`. `d_qkv` and `d_out` have the activation type. `d_positions` goes with
     * relative positions, and only their rows in reach are touched. */
    void (*attention_forward)(sl_backend *, const sl_attention *, sl_tensor scratch);
    void (*attention_backward)(sl_backend *, sl_tensor d_qkv, sl_tensor d_positions /* F32 += */,
                               sl_tensor d_out, const sl_attention *, sl_tensor scratch);

    /* Spans ----------------------------------------------------------------------------------- */

    void (*span_sum_forward)(sl_backend *, sl_tensor out /* F32 [spans, n] */, const sl_span_sum *);
    void (*span_sum_backward)(sl_backend *, sl_tensor d_values /* optional F32 += */,
                              sl_tensor d_logits /* F32 += */, sl_tensor d_out, const sl_span_sum *,
                              sl_tensor scratch /* F32 [spans, 2] */);
    /* out = dropout(relu(starts[start] + ends[end] + widths[width] + the span's sum)). The spans
     * are consecutive candidates: each is its predecessor and one more word, or a single word.
     * `starts` and `ends` have the rows of sum->values. */
    void (*span_layer)(sl_backend *, sl_tensor out, sl_tensor starts /* F32 */,
                       sl_tensor ends /* F32 */, sl_tensor widths /* F32 */, const sl_span_sum *sum,
                       sl_dropout);
    /* losses = weight times the binary cross-entropy of sigmoid(scores), whose target is 1 where
     * clusters is not negative; d_scores = scale times its derivative. Both are 0 for
     * SL_UNLABELLED. F32 and I32 [n, 1]. */
    void (*mention_loss)(sl_backend *, sl_tensor losses, sl_tensor d_scores, sl_tensor scores,
                         sl_tensor clusters, float weight, float scale);
    /* losses = weight times -log softmax(scores)[target], over a row's columns up to its last;
     * d_scores = scale times its derivative, and 0 past that. Both are 0 for a negative target. */
    void (*class_loss)(sl_backend *, sl_tensor losses /* F32 [n, 1] */,
                       sl_tensor d_scores /* F32 [n, classes] */, sl_tensor scores /* likewise */,
                       sl_tensor targets /* I32 [n, 1] */,
                       sl_tensor lasts /* optional I32 [n, 1] */, float weight, float scale);
    /* Of each document's candidates, the rows of the highest scores, as many as it has kept spans
     * and in ascending order of row. A tie goes to the earlier row. Scores are compared by
     * sl_score_rank, so that the rows are valid even with NaNs. */
    void (*select_top)(sl_backend *, sl_tensor chosen /* I32 [k, 1] */,
                       sl_tensor scores /* F32 [candidates, 1] */, sl_documents);

    /* Pairs ----------------------------------------------------------------------------------- */

    /* Lists the tile's pairs and their coarse scores, c = (mention[i] + mention[j]) + products[i -
     * first][j - start], where the first anaphor's document starts at `start`. With `products`,
     * which it may overwrite, an anaphor gets its document's antecedents of the highest c by
     * sl_score_rank, a tie going to the nearer; without, the nearest. */
    void (*choose_antecedents)(sl_backend *, sl_tensor pairs /* I32 [pairs, SL_PAIR_COLUMNS] */,
                               sl_tensor coarse /* F32 [pairs, 1] */, sl_anaphors tile,
                               sl_tensor mention /* F32 [k, 1] */,
                               sl_tensor products /* optional F32 [count, first + count - start] */,
                               sl_tensor speakers /* optional I32 [k, 1] */);
    /* out[p] = spans[i] * spans[j], element by element */
    void (*pair_products_forward)(sl_backend *, sl_tensor out, sl_tensor spans /* F32 [k, n] */,
                                  sl_tensor pairs);
    void (*pair_products_backward)(sl_backend *, sl_tensor d_spans /* F32 [k, n] += */,
                                   sl_tensor d_out, sl_tensor spans /* F32 */, sl_tensor pairs);
    /* x[p] = dropout(relu(x[p] + anaphors[i] + antecedents[j] + features[feature])) */
    void (*pair_layer)(sl_backend *, sl_tensor x, sl_tensor anaphors /* F32 [k, n] */,
                       sl_tensor antecedents /* F32 [k, n] */, sl_tensor features /* F32 */,
                       sl_tensor pairs, sl_dropout);
    /* out[p] = a[i] . b[j]. All F32. */
    void (*pair_dots)(sl_backend *, sl_tensor out, sl_tensor a, sl_tensor b, sl_tensor pairs);
    /* Each anaphor's softmax over its pairs' scores and a 0 for no antecedent. All are F32:
     * [pairs, 1], but `none` and `d_none` [count, 1]. The backward pass turns `gradient` from the
     * probabilities' into the scores'. */
    void (*link_softmax_forward)(sl_backend *, sl_tensor probabilities, sl_tensor none,
                                 sl_tensor scores, sl_anaphors tile);
    void (*link_softmax_backward)(sl_backend *, sl_tensor gradient, sl_tensor d_none,
                                  sl_tensor probabilities, sl_tensor none, sl_anaphors tile);
    /* losses = -log of the probability of the antecedents in the anaphor's cluster, or of no
     * antecedent if it has none such; d_scores = scale times the derivative. A pair with an
     * SL_UNLABELLED span is left out of the softmax. */
    void (*link_loss)(sl_backend *, sl_tensor losses /* F32 [count, 1] */,
                      sl_tensor d_scores /* F32 [pairs, 1] */, sl_tensor scores /* likewise */,
                      sl_tensor pairs, sl_tensor clusters /* I32 [k, 1] */, sl_anaphors tile,
                      float scale);
    /* First adds none * spans to gate->mixed; then fills gate->f and `next`. */
    void (*gate_forward)(sl_backend *, sl_tensor next /* F32 */, const sl_gate *gate);
    /* Turns `gradient` from next's into that of gate->spans, its part in `mixed` through `none`
     * included. d_logit is the gradient of the sigmoid's argument. All F32. */
    void (*gate_backward)(sl_backend *, sl_tensor gradient, sl_tensor d_mixed, sl_tensor d_none,
                          sl_tensor d_logit, const sl_gate *gate);

    /* Optimizers: all F32. A tensor here may be a single row of billions of elements. ---------- */

    /* out = the sum of the squares of x, which is not finite if any element is not. */
    void (*sum_squares)(sl_backend *, sl_tensor out /* [1, 1] */,
                        sl_tensor x /* [1, n] or [n, 1] */);
    /* scale = sl_gradient_scale of the two sums of squares */
    void (*choose_scale)(sl_backend *, sl_tensor scale /* [1, 1] */, sl_tensor sums /* [1, 2] */,
                         sl_clipping);
    /* Hugging Face's AdamW, on one row: betas 0.9 and 0.999, epsilon 1e-8 added before the bias
     * correction, and the decay after the step. */
    void (*adamw)(sl_backend *, const sl_update *, sl_tensor mean, sl_tensor variance);
    /* PyTorch's SGD without momentum, on one row: w -= rate * (gradient + decay * w). */
    void (*sgd)(sl_backend *, const sl_update *);
    /* Hugging Face's Adafactor at the given rate (no relative step, parameter scale or momentum),
     * on one matrix, whose means leave out its padding. It may overwrite the gradient. The moments
     * are [1, rows] and [1, columns]; `scratch` is [1, rows + columns].
     */
    void (*adafactor)(sl_backend *, const sl_update *, sl_tensor row_moments,
                      sl_tensor column_moments, sl_tensor scratch);
} sl_operations;

/* A total order on floats that agrees with <, takes the two zeros as equal and ranks NaN lowest. */
SL_SHARED uint32_t sl_score_rank(float score) {
    union {
        float number;
        uint32_t bits;
    } view = {score + 0.0f};
    if (score != score)
        return 0;
    return view.bits >> 31 ? ~view.bits : view.bits | 0x80000000u;
}

#endif
