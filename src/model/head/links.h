/* Scores the pairs, order after order, up to the loss and back. */
#ifndef SL_MODEL_HEAD_LINKS_H
#define SL_MODEL_HEAD_LINKS_H

#include "model/head/antecedents.h"

/* Adds the links' loss to `loss`, and gives the output the pairs and their last scores. When
 * training, it fills kept->d_vectors, which must be zero, and adds to pairs->d_coarse. */
void sl_links_run(const sl_pass *pass, const sl_kept *kept, const sl_pairs *pairs, sl_tensor loss,
                  sl_pass_output *output);

#endif
