/* Shares a host and the work among the ranks of a training run. Each function is a collective. */
#ifndef SL_TRAIN_RANK_SHARING_H
#define SL_TRAIN_RANK_SHARING_H

#include "train/training.h"

/* Gives the job this rank's share of the host, and has it connect the devices. The threads and the
 * budget that the job asks for by then stay. */
sl_status sl_rank_sharing_adapt_job(sl_training *training, sl_job *job, sl_error *error);

/* Sets the training's `lowest_budget`, which checkpoints record, and tells how the work is shared.
 */
sl_status sl_rank_sharing_compare_budgets(sl_training *training, sl_error *error);

#endif
