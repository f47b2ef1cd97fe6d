/* Gives a model its weights. */
#ifndef SL_MODEL_IO_LOAD_WEIGHTS_H
#define SL_MODEL_IO_LOAD_WEIGHTS_H

#include "model_io/model_spec.h"
#include "runtime/engine.h"

/* From the model spec's file and its base encoder's, which is fetched if need be. What a new model
 * has no file for starts at random, from training.seed. Stored adapters that the model does not go
 * on training are merged into the encoder's matrices. The files are verified meanwhile. */
sl_status sl_load_weights(const sl_model *model, const sl_model_spec *spec, const sl_log *log,
                          sl_error *error);

/* Makes an open engine ready to predict. `log`, which can stop its steps, must outlive it. */
sl_status sl_load_to_predict(sl_engine *engine, sl_model_spec *spec, const sl_log *log,
                             sl_error *error);

#endif
