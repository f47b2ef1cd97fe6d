/* Scores a window's spans against mentions that are remembered from earlier windows. */
#ifndef SL_MODEL_HEAD_CROSS_WINDOW_H
#define SL_MODEL_HEAD_CROSS_WINDOW_H

#include "model/head/antecedents.h"

/* `spans` are the kept spans' vectors in the last order. Fills the output's part for a window, once
 * the rest is there. */
void sl_cross_window_run(const sl_pass *pass, const sl_kept *kept, const sl_pairs *pairs,
                         sl_tensor spans, sl_pass_output *output);

#endif
