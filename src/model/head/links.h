/* Scores the pairs, order after order, up to the loss and back. */
#ifndef SL_MODEL_HEAD_LINKS_H
#define SL_MODEL_HEAD_LINKS_H

#include "model/head/antecedents.h"

/* Adds the links' losses and their last scores to the results, and delivers those. When training,
 * it fills kept->d_vectors, which must be zero, and adds to pairs->d_coarse. */
void sl_links_run(const sl_pass *pass, const sl_kept *kept, const sl_pairs *pairs,
                  const sl_results *results);

#endif
