/* Sets, checks, saves and compares settings, by the table of options. */
#ifndef SL_CONFIG_CONFIG_H
#define SL_CONFIG_CONFIG_H

#include <jansson.h>

#include "base/text.h"
#include "config/values.h"

/* The latest version of model folders and checkpoints. Every release opens every earlier one. */
enum { SL_FORMAT_VERSION = 2 };

void sl_config_defaults(sl_config *config);

/* Sets the keys of an object of sections; dotted keys do too. */
sl_status sl_config_apply(sl_config *config, json_t *settings, sl_error *error);

/* Sets one key from "KEY=VALUE". */
sl_status sl_config_assign(sl_config *config, const char *assignment, sl_error *error);

enum { SL_MOST_ASSIGNMENTS = 256 };

/* The values of --set, in order. */
typedef struct {
    const char *const *items;
    int count;
} sl_assignments;

sl_status sl_assign_all(sl_config *config, sl_assignments assignments, sl_error *error);

/* Checks the rules that involve two keys. */
sl_status sl_config_check(const sl_config *config, sl_error *error);

/* The keys that have any of the roles (sl_option_role) and that the format version knows, in
 * sections. NULL if out of memory. */
json_t *sl_config_json(const sl_config *config, int roles, int version);

/* One key's value, as --set takes it. */
sl_path sl_config_value(const sl_config *config, const char *key);

/* Reads back what sl_config_json wrote with those roles, in this release or an earlier one. Other
 * keys get their defaults. */
sl_status sl_config_restore(sl_config *config, json_t *saved, int roles, sl_error *error);

/* The lowest format version that holds the keys of those roles. */
int sl_config_format_version(const sl_config *config, int roles);

/* Fails, naming the key and both values, if the two differ in a key that has any of the roles. */
sl_status sl_config_compare(const sl_config *old, const sl_config *config, int roles,
                            sl_error *error);

/* Gives the keys that have any of the roles their `recorded` values, and lists in `changes` those
 * that had others. Fails as sl_config_compare does if the user stated one of those. */
sl_status sl_config_adopt(sl_config *config, const sl_config *recorded, int roles, sl_text *changes,
                          sl_error *error);

#endif
