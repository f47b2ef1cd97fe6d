/* Brings a training run up to its first step. */
#ifndef SL_TRAIN_SETUP_H
#define SL_TRAIN_SETUP_H

#include "plan/report.h"
#include "train/training.h"

/* Reads the data and plans, and refuses a job that does not fit. With SL_RUN_RECOVER it checks them
 * against the checkpoint, and plans as the recovered run would. It changes no folder. Only rank 0
 * shows the plan. */
sl_status sl_training_plan(const sl_training_request *request, sl_plan_viewer viewer,
                           const sl_log *log, sl_error *error);

/* Does all that can be refused: reads the data, plans, takes the memory, loads the weights or the
 * checkpoint, and claims the folder. For a run with nothing left to do it takes no memory. The
 * training must stay where it is, and be closed even after a failure. */
sl_status sl_training_prepare(sl_training *training, const sl_training_request *request,
                              const sl_log *log, sl_error *error);

#endif
