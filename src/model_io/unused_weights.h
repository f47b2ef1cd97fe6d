/* Saved tensors that a model did not load. */
#ifndef SL_MODEL_IO_UNUSED_WEIGHTS_H
#define SL_MODEL_IO_UNUSED_WEIGHTS_H

#include "model/model.h"
#include "store/weights/weights.h"

/* Call these once every parameter is loaded. `label` is the file as the user named it. */

/* Of a trained model. Training may start from a part of one, so that gets warnings, or a note for
 * the layers that encoder.layers leaves out. Prediction
 * without all of the encoder's layers would be wrong, and fails. */
sl_status sl_report_unused_trained(const sl_model *model, const sl_weights *file, const char *label,
                                   const sl_log *log, sl_error *error);

/* Of a published encoder, leaving out its pooler, the heads that it was trained with, and the
 * layers above encoder.layers. */
void sl_report_unused_base(const sl_model *model, const sl_weights *file, const char *label,
                           const sl_log *log);

#endif
