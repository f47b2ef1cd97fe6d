/* A model folder: config.json, model.safetensors and the tokenizer's files. A model of adapters and
 * a head names its base encoder instead of holding that encoder's weights and tokenizer. */
#ifndef SL_MODEL_IO_MODEL_FOLDER_H
#define SL_MODEL_IO_MODEL_FOLDER_H

#include "model/architecture.h"
#include "model/model.h"
#include "store/checksums.h"
#include "tokenizer/tokenizer.h"

/* The folder itself, a run's best model, or the archive in an AllenNLP run's folder. */
sl_status sl_model_folder_find(const char *path, sl_path *found, sl_error *error);

/* Fails if a later release wrote this config.json or state.json. Ask before all else, since such a
 * release may list its checksums in another way. Any other fault is left to the file's reader. */
sl_status sl_refuse_later_format(const char *path, sl_error *error);

/* `base` is NAME@REVISION on the hub, or "". */
sl_status sl_model_folder_read(const char *folder, sl_config *config, sl_architecture *architecture,
                               sl_path *base, const sl_log *log, sl_error *error);

/* Of a model that names no base. */
sl_status sl_model_folder_read_tokenizer(const char *folder, sl_tokenizer **tokenizer,
                                         const sl_log *log, sl_error *error);

/* By the folder's checksums.json, or without one by the hub's hash, if the folder is in its cache.
 */
sl_status sl_model_file_verify(const char *path, sl_checksum_policy listing, const sl_log *log,
                               sl_error *error);

/* Into a folder that exists, in the lowest format version that holds the model. With a `base`, that
 * name stands for the encoder's weights and tokenizer. */
sl_status sl_model_folder_write(const char *folder, const sl_model *model,
                                const sl_tokenizer *tokenizer, const char *base, bool compact,
                                sl_error *error);

/* Whether that is the name of a model that comes with the program. */
bool sl_is_bundled(const char *name);

#endif
