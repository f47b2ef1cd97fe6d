/* What a command declares, and how it reads its arguments. */
#ifndef SL_CLI_COMMAND_H
#define SL_CLI_COMMAND_H

#include <stdbool.h>

#include "base/log.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): tables read best in this order */
typedef struct {
    const char *name;  /* without the dashes */
    char letter;       /* 0 for none */
    const char *value; /* its name in the help, or NULL for a switch */
    const char *help;
    bool repeats;
} sl_flag;

typedef struct {
    const sl_flag *flag;
    const char *value;
} sl_given_flag;

typedef struct {
    const char **operands; /* and then NULL */
    sl_given_flag *flags;  /* in the order given */
    int operand_count, flag_count;
} sl_arguments;

typedef struct {
    const char *name, *usage, *summary;
    int fewest_operands, most_operands; /* most_operands is -1 for any number */
    const sl_flag *flags[4];            /* lists, each ending in {0} */
    void (*print_more_help)(void);      /* may be NULL */
    sl_status (*run)(const sl_arguments *arguments, const sl_log *log, sl_error *error);
} sl_command;

/* The flag's value, "" for a switch that was given, or NULL. */
const char *sl_argument(const sl_arguments *arguments, const char *name);

/* Parses the words after the command's name, and runs it or prints its help. */
sl_status sl_command_run(const sl_command *command, int count, char **words, const sl_log *log,
                         sl_error *error);

#endif
