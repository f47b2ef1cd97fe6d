/* A trained model, or a run, as its own CONFIG. */
#ifndef SL_TRAIN_OWN_CONFIG_H
#define SL_TRAIN_OWN_CONFIG_H

#include "base/files.h"
#include "base/log.h"
#include "config/config.h"

/* The model that a CONFIG names, or "" if it is a config: a file, or a bundled name. A model's
 * config.json stands for the model. */
sl_path sl_model_as_config(const char *name);

/* As sl_config_load. A run gives all its settings but training.max_steps, and a model the ones that
 * are saved with it. `train` is the job's training data, or NULL for the config's. */
sl_status sl_config_of_model(sl_config *config, const char *model, const char *train,
                             const char *overrides, sl_assignments assignments, const sl_log *log,
                             sl_error *error);

#endif
