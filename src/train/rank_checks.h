/* What the ranks of a training run settle among themselves before its first step. Each function
 * is a collective, and does nothing with one rank. */
#ifndef SL_TRAIN_RANK_CHECKS_H
#define SL_TRAIN_RANK_CHECKS_H

#include "train/setup.h"

/* Each refuses ranks that differ. */
sl_status sl_rank_checks_request(sl_training *training, const sl_training_request *request,
                                 bool only_planning, sl_error *error);
sl_status sl_rank_checks_data(sl_training *training, sl_error *error);
sl_status sl_rank_checks_weights(sl_training *training, sl_error *error);

/* Gives the job this rank's share of the host, and has it connect the devices. The threads and the
 * budget that the job asks for by then stay. */
sl_status sl_ranks_adapt_job(sl_training *training, sl_job *job, bool threads_are_recorded,
                             sl_error *error);

/* Tells how the work is shared, and sets the training's `lowest_budget`. */
sl_status sl_ranks_report(sl_training *training, sl_error *error);

#endif
