/* Going on from a checkpoint. For a run that has none, only the last function does anything. */
#ifndef SL_TRAIN_RECOVERY_H
#define SL_TRAIN_RECOVERY_H

#include "train/training.h"

/* Sets the run's state from the checkpoint, and its config from the one that is `given`. The keys
 * that change the result are the recorded ones; it is refused if the user stated others. */
sl_status sl_recover_state(sl_training *training, const sl_config *given, sl_error *error);

/* Refuses data that is not what the run began with. */
sl_status sl_recover_check_data(const sl_training *training, sl_error *error);

/* The recorded budget and threads, in place of those that `devices` leaves open, unless the device
 * is of another kind. */
sl_device_options sl_recover_devices(const sl_training *training);

sl_status sl_recover_optimizer(sl_training *training, sl_error *error);

/* A collective. Records what the next recovery will compare, and says whether this one is exact. */
sl_status sl_record_conditions(sl_training *training, sl_error *error);

#endif
