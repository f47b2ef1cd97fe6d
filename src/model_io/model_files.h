/* The files that a trained model is made of, which a job's results must not replace. */
#ifndef SL_MODEL_IO_MODEL_FILES_H
#define SL_MODEL_IO_MODEL_FILES_H

#include "data/outputs.h"
#include "model_io/model_spec.h"

/* SL_ERROR_USAGE if the results would go to a file of the model, of its run or of its encoder, or
 * would pass for one. Other files may go into the same folders. */
sl_status sl_outputs_protect_model(const sl_outputs *outputs, const sl_model_spec *spec,
                                   sl_error *error);

#endif
