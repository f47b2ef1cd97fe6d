/* Chooses each kept span's antecedents, and gives the pairs their coarse scores. */
#ifndef SL_MODEL_HEAD_ANTECEDENTS_H
#define SL_MODEL_HEAD_ANTECEDENTS_H

#include "model/head/mentions.h"

typedef struct {
    sl_anaphors anaphors;       /* all of them */
    sl_tensor list;             /* I32 [pairs, SL_PAIR_COLUMNS] */
    sl_tensor coarse, d_coarse; /* F32 [pairs, 1] */
    sl_tensor projected;        /* F32 [k, span_width], with coarse_to_fine: Wc g + bc */
} sl_pairs;

sl_pairs sl_antecedents_forward(const sl_pass *pass, const sl_kept *kept,
                                const sl_results *results);

/* From d_coarse to the gradients of the kept spans' scores and vectors. */
void sl_antecedents_backward(const sl_pass *pass, const sl_kept *kept, const sl_pairs *pairs);

/* The rows of a tensor over all pairs that belong to a tile's anaphors. */
static inline sl_tensor sl_tile_pairs(sl_tensor all, sl_anaphors tile) {
    return sl_rows(all, tile.first_pair, tile.pair_count);
}

#endif
