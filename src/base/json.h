/* Whole JSON files, through jansson. */
#ifndef SL_BASE_JSON_H
#define SL_BASE_JSON_H

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

/* json_loadb, but only invalid JSON gives NULL and `cause`: a lack of memory is an error. */
sl_status sl_json_parse(const char *bytes, int64_t length, size_t flags, json_t **value,
                        json_error_t *cause, sl_error *error);

/* Reads a file that holds one object. A repeated key is an error. */
sl_status sl_json_read(const char *path, json_t **object, sl_error *error);

/* The same, with more of json_loadb's flags. */
sl_status sl_json_read_with(const char *path, size_t flags, json_t **object, sl_error *error);

/* Writes indented JSON, whole or not at all. A NULL value counts as out of memory. */
sl_status sl_json_write(const char *path, const json_t *value, sl_error *error);

/* A number, or null for NaN and the infinities, which JSON lacks. */
json_t *sl_json_number(double value);

#endif
