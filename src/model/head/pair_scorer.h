/* The pair scorer, for one order, in tiles. Its input is [g[i]; g[j]; g[i] * g[j]; features]. The
 * first layer's parts for g[i], g[j] and the features are computed once; only the product's is
 * computed for each pair. */
#ifndef SL_MODEL_HEAD_PAIR_SCORER_H
#define SL_MODEL_HEAD_PAIR_SCORER_H

#include "model/head/antecedents.h"
#include "model/head/scoring.h"

enum { SL_PAIR_PARTS = SL_PAIR_COLUMNS }; /* each looked up by that column of a pair */

typedef struct {
    const sl_pairs *pairs;
    int order;
    sl_tensor spans, d_spans;         /* F32 [k, span_width]; d_spans is optional */
    sl_tensor feature_rows, features; /* every combination of features, and its embeddings */
    sl_tensor parts[SL_PAIR_PARTS];   /* F32 [k or combinations, hidden_width] */
    sl_tensor d_parts[SL_PAIR_PARTS];
    const sl_scoring *kept; /* optional: the layers of all pairs, in which the tiles then work */
} sl_pair_scorer;

typedef struct {
    sl_anaphors anaphors;
    sl_tensor products;
    sl_scoring scoring;
} sl_pair_tile;

sl_pair_scorer sl_pair_scorer_start(const sl_pass *pass, const sl_pairs *pairs, int order,
                                    sl_tensor spans, sl_tensor d_spans);

/* The parts, which sl_pair_tile_forward needs. */
void sl_pair_scorer_forward(const sl_pass *pass, sl_pair_scorer *scorer);

/* The tile that starts at this anaphor: as many whole anaphors as pair_tile allows, at least one.
 */
sl_anaphors sl_pair_tile_at(const sl_pass *pass, const sl_pairs *pairs, int64_t first);

sl_scoring sl_pair_scoring_start(const sl_pass *pass, int order, sl_tensor pairs);

/* Only the products. Where an earlier forward pass was kept, that is all that a backward pass
 * lacks. */
sl_pair_tile sl_pair_tile_open(const sl_pass *pass, const sl_pair_scorer *scorer,
                               sl_anaphors anaphors);

/* `scores` and `d_scores` are over all pairs. The tile stays on the arena. */
sl_pair_tile sl_pair_tile_forward(const sl_pass *pass, const sl_pair_scorer *scorer,
                                  sl_anaphors anaphors, sl_tensor scores);
void sl_pair_tile_backward(const sl_pass *pass, const sl_pair_scorer *scorer,
                           const sl_pair_tile *tile, sl_tensor d_scores);

/* After the last tile's backward pass. */
void sl_pair_scorer_backward(const sl_pass *pass, const sl_pair_scorer *scorer);

#endif
