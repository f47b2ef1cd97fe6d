/* A training run's steps and epochs. */
#ifndef SL_TRAIN_LOOP_H
#define SL_TRAIN_LOOP_H

#include <signal.h>

#include "train/training.h"

/* Trains to the end. Once `*stop` is set on any rank, it finishes the step at hand, saves and
 * returns. */
sl_status sl_training_run(sl_training *training, const volatile sig_atomic_t *stop,
                          sl_error *error);

#endif
