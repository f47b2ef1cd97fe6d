/* The flags of every command that runs a model. */
#ifndef SL_CLI_SETTINGS_H
#define SL_CLI_SETTINGS_H

#include "cli/command.h"
#include "config/config.h"
#include "runtime/devices.h"
#include "train/dataset.h"

/* --set, --budget, --device, --cuda-device, --threads, --wait */
extern const sl_flag sl_model_flags[];

typedef struct {
    sl_device_options devices;
    const char *items[SL_MOST_ASSIGNMENTS];
    sl_assignments assignments;         /* points into `items` */
    sl_corpus corpora[SL_MOST_CORPORA]; /* each --train, with the --weight after it */
    int corpus_count;
} sl_settings;

sl_status sl_settings_parse(sl_settings *settings, const sl_arguments *arguments, sl_error *error);

/* The first operand as a CONFIG, with --overrides, --set, --train and --dev applied. */
sl_status sl_settings_config(const sl_settings *settings, const sl_arguments *arguments,
                             sl_config *config, const sl_log *log, sl_error *error);

/* Leaves `value` as it is if the flag is absent. */
sl_status sl_integer_argument(const sl_arguments *arguments, const char *name, int64_t least,
                              int64_t most, int64_t *value, sl_error *error);

/* Every key, for --help. */
void sl_print_keys(void);

#endif
