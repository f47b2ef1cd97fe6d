/* The table of options, from which parsing, --set, --help, saving and the manual's page come. */
#ifndef SL_CONFIG_OPTIONS_H
#define SL_CONFIG_OPTIONS_H

#include <stddef.h>

#include "base/text.h"
#include "config/values.h"

typedef enum {
    SL_OPTION_INTEGER,
    SL_OPTION_REAL,
    SL_OPTION_SWITCH,
    SL_OPTION_CHOICE,
    SL_OPTION_TEXT
} sl_option_type;

typedef enum {
    SL_ROLE_RESULT = 1, /* changes what a training run computes */
    SL_ROLE_SAVED = 2,  /* belongs to a trained model */
    SL_ROLE_FIXED = 4,  /* cannot change once the model is trained */
    SL_ROLE_MEMORY = 8, /* changes only time and memory */
    SL_ROLE_RUN = 16,   /* where a run reads and when it stops or saves */
    SL_ROLE_ANY = 31
} sl_option_role;

typedef struct {
    const char *name;
    size_t offset; /* in sl_config */
    sl_option_type type;
    int roles;
    const char *default_value;
    double least, most;
    const char *words;        /* a choice's values, with "|" between; else "auto", "off" or NULL */
    int since;                /* the format version that brought it */
    const char *frozen_value; /* for a saved file that lacks it, whatever the default has become */
    const char *help;
} sl_option;

extern const sl_option sl_options[]; /* ends in {0} */

/* Appends what the option accepts: "1 to 512, or off". */
void sl_option_describe(const sl_option *option, sl_text *text);

#endif
