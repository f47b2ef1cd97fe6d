/* Config files as AllenNLP reads them: Jsonnet, and overrides. */
#ifndef SL_CONFIG_JSONNET_H
#define SL_CONFIG_JSONNET_H

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

/* Both take JSON or Jsonnet that gives an object. Jsonnet sees the environment through std.extVar,
 * and imports files from beside `name`. */
sl_status sl_jsonnet_evaluate(const char *name, const char *source, json_t **object,
                              sl_error *error);
sl_status sl_jsonnet_read(const char *path, json_t **object, sl_error *error);

/* A key of `overrides` is a dotted path, in which a number picks from a list. With `merge`, an
 * object changes only the keys that it has; without, it replaces the whole section. */
sl_status sl_apply_overrides(json_t *config, const json_t *overrides, bool merge, sl_error *error);

#endif
