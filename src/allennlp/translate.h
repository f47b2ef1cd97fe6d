/* Config files, ours and AllenNLP's. docs/allennlp.md maps the keys. */
#ifndef SL_ALLENNLP_TRANSLATE_H
#define SL_ALLENNLP_TRANSLATE_H

#include <jansson.h>
#include <stdbool.h>

#include "base/log.h"

/* Reads a JSON or Jsonnet config and applies `overrides` (the text of -o, or NULL). `*settings` is
 * for sl_config_apply, and the caller releases it. One of our configs comes back unchecked. One of
 * AllenNLP's is translated, with AllenNLP's defaults where it is silent; the error lists every key
 * that we cannot honour. Overrides that do not parse or apply are SL_ERROR_USAGE. */
sl_status sl_config_file_read(const char *path, const char *overrides, const sl_log *log,
                              json_t **settings, bool *was_allennlp, sl_error *error);

/* The encoder and model settings of an archive's config.json; keys that matter only in training
 * are passed over. The file must be plain JSON: nothing from an archive is evaluated.
 * `encoder.lowercase` is set only if the config's tokenizer_kwargs set it. A refusal leaves out
 * the path, so that the caller can name the archive. */
sl_status sl_allennlp_model_settings(const char *config_json_path, json_t **settings,
                                     sl_error *error);

#endif
