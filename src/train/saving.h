/* Writes a run's best model and its checkpoint. */
#ifndef SL_TRAIN_SAVING_H
#define SL_TRAIN_SAVING_H

#include "train/training.h"

/* Writes last/, and first best/ if this model is the best or none has been validated. Only rank 0
 * does. */
sl_status sl_training_save(sl_training *training, bool is_best, sl_error *error);

#endif
