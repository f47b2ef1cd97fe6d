/* The CONFIG of a command. */
#ifndef SL_MODEL_IO_CONFIG_FILE_H
#define SL_MODEL_IO_CONFIG_FILE_H

#include "base/log.h"
#include "config/config.h"

/* Reads our own config file, a bundled one by its name, or AllenNLP's, then applies AllenNLP's
 * `overrides` (or NULL) and the assignments. Relative data paths are sought from the working
 * directory, then beside the file. */
sl_status sl_config_load(sl_config *config, const char *path, const char *overrides,
                         sl_assignments assignments, const sl_log *log, sl_error *error);

/* Whether that takes the name for a bundled config's. */
bool sl_is_bundled_config(const char *name);

/* For settings that are not the user's own: applies the `overrides`, which may be NULL, and leaves
 * only those stated. */
sl_status sl_config_state_overrides(sl_config *config, const char *overrides, sl_error *error);

/* The defaults, with `settings` applied and freed. An error names `place`. */
sl_status sl_config_from_settings(sl_config *config, json_t *settings, const char *place,
                                  sl_error *error);

#endif
