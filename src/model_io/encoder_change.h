/* Trained weights under another encoder than the one that they were trained with. */
#ifndef SL_MODEL_IO_ENCODER_CHANGE_H
#define SL_MODEL_IO_ENCODER_CHANGE_H

#include "base/log.h"
#include "model/architecture.h"
#include "tokenizer/tokenizer.h"

typedef struct {
    const char *name;
    const sl_architecture *architecture;
    const sl_tokenizer *tokenizer;
} sl_encoder_view;

/* Finds the differences that loading would not, since they change no tensor's shape. It fails for
 * one that would make the weights of `model` meaningless, and warns of the others. */
sl_status sl_encoder_change_check(const char *model, sl_encoder_view trained, sl_encoder_view given,
                                  const sl_log *log, sl_error *error);

/* For training that starts from `model`, whose settings were `trained`. If it had encoder.layers,
 * its weights have no more: "all" in `config` becomes that number, and a higher one fails. */
sl_status sl_encoder_change_layers(const char *model, const sl_config *trained, sl_config *config,
                                   const sl_log *log, sl_error *error);

#endif
