/* Refuses the ranks of a training run if they differ, before its first step. Each function
 * is a collective, and does nothing with one rank. */
#ifndef SL_TRAIN_RANK_CHECKS_H
#define SL_TRAIN_RANK_CHECKS_H

#include "train/training.h"

sl_status sl_rank_checks_request(sl_training *training, const sl_training_request *request,
                                 bool only_planning, sl_error *error);
sl_status sl_rank_checks_data(sl_training *training, sl_error *error);
sl_status sl_rank_checks_weights(sl_training *training, sl_error *error);

#endif
