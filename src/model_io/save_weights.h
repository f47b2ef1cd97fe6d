/* Saves a model's weights, and saves and loads an optimizer's moments. */
#ifndef SL_MODEL_IO_SAVE_WEIGHTS_H
#define SL_MODEL_IO_SAVE_WEIGHTS_H

#include "model/optimizer.h"

/* `compact` is in 16 bits, and without the adapters that change nothing. */
sl_status sl_save_weights(const sl_model *model, bool with_base, bool compact, const char *path,
                          sl_error *error);

/* The file has each trained parameter's moments by name, whatever the device and the layout. */
sl_status sl_load_moments(const sl_optimizer *optimizer, const char *path, sl_error *error);
sl_status sl_save_moments(const sl_optimizer *optimizer, const char *path, sl_error *error);

#endif
