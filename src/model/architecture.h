/* Reading and saving an encoder's shape, as the config.json of a Hugging Face model has it. */
#ifndef SL_MODEL_ARCHITECTURE_H
#define SL_MODEL_ARCHITECTURE_H

#include "config/config.h"
#include "model/encoders/encoder.h"

/* Refuses any other architecture by name. */
sl_status sl_architecture_parse(sl_architecture *architecture, const json_t *object,
                                sl_error *error);

json_t *sl_architecture_json(const sl_architecture *architecture);

/* The lowest version of a model folder that can hold it. */
int sl_architecture_format_version(const sl_architecture *architecture);

/* Checks the settings that the encoder's shape limits, and cuts it down to encoder.layers. */
sl_status sl_architecture_apply(sl_architecture *architecture, const sl_config *config,
                                sl_error *error);

/* Fails if weights trained under `before` would mean something else under `now`, although their
 * shapes may be right. The message starts with a verb, whose subject is `now`. */
sl_status sl_architecture_compare(const sl_architecture *before, const sl_architecture *now,
                                  sl_error *error);

/* What the family's own files call the parameter that we call "encoder." and `name`. It is "" for
 * one that they lack, and which is therefore zero. */
sl_path sl_published_name(const sl_architecture *architecture, const char *name);

#endif
