#include "cli/command.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

const char *sl_argument(const sl_arguments *arguments, const char *name) {
    for (int i = 0; i < arguments->flag_count; i++)
        if (strcmp(arguments->flags[i].flag->name, name) == 0)
            return arguments->flags[i].value;
    return NULL;
}

/* The command's flags as one list; NULL past its end. */
static const sl_flag *flag_at(const sl_command *command, int index) {
    for (int list = 0; list < SL_COUNT(command->flags); list++)
        for (const sl_flag *flag = command->flags[list]; flag && flag->name; flag++)
            if (index-- == 0)
                return flag;
    return NULL;
}

static void print_help(const sl_command *command) {
    printf("Usage: spanlink %s %s\n\n%s\n\nOptions:\n", command->name, command->usage,
           command->summary);
    const sl_flag *flag;
    for (int i = 0; (flag = flag_at(command, i)); i++) {
        int width = flag->letter ? printf("  -%c, ", flag->letter) : printf("      ");
        width += printf("--%s %s", flag->name, flag->value ? flag->value : "");
        printf("%*s%s\n", (int)sl_max(32 - width, 1), "", flag->help);
    }
    if (command->print_more_help)
        command->print_more_help();
}

static sl_status find_flag(const sl_command *command, const char *word, const sl_flag **flag,
                           sl_error *error) {
    bool is_long = word[1] == '-';
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 1 + is_long, "="), word + 1 + is_long);
    sl_suggestion suggestion = {.wanted = name};
    for (int i = 0; (*flag = flag_at(command, i)); i++) {
        if (is_long ? strcmp((*flag)->name, name) == 0 : (*flag)->letter == word[1] && !word[2])
            return SL_OK;
        sl_suggest(&suggestion, (*flag)->name);
    }
    if (suggestion.nearest && strlen(name) > 2 && suggestion.distance <= 3)
        return sl_fail(error, "unknown option %s (did you mean --%s?)", word, suggestion.nearest);
    return sl_fail(error, "unknown option %s", word);
}

static sl_status parse_flag(const sl_command *command, int count, char **words, int *at,
                            sl_arguments *arguments, sl_error *error) {
    const sl_flag *flag;
    SL_TRY(find_flag(command, words[*at], &flag, error));
    const char *equals = strchr(words[*at], '='), *value = "";
    if (equals && !flag->value)
        return sl_fail(error, "--%s takes no value", flag->name);
    if (flag->value) {
        if (!equals && *at + 1 == count)
            return sl_fail(error, "--%s needs a value, %s", flag->name, flag->value);
        value = equals ? equals + 1 : words[++*at];
    }
    if (flag->value && !flag->repeats && sl_argument(arguments, flag->name))
        return sl_fail(error, "--%s is given twice", flag->name);
    arguments->flags[arguments->flag_count++] = (sl_given_flag){flag, value};
    return SL_OK;
}

static sl_status parse(const sl_command *command, int count, char **words, sl_arguments *arguments,
                       sl_error *error) {
    bool flags_ended = false;
    for (int at = 0; at < count; at++) {
        if (flags_ended || words[at][0] != '-' || !words[at][1])
            arguments->operands[arguments->operand_count++] = words[at];
        else if (strcmp(words[at], "--") == 0)
            flags_ended = true;
        else
            SL_TRY(parse_flag(command, count, words, &at, arguments, error));
    }
    if (arguments->operand_count < command->fewest_operands)
        return sl_fail(error, "too few arguments");
    if (command->most_operands >= 0 && arguments->operand_count > command->most_operands)
        return sl_fail(error, "unexpected argument %s",
                       arguments->operands[command->most_operands]);
    return SL_OK;
}

sl_status sl_command_run(const sl_command *command, int count, char **words, const sl_log *log,
                         sl_error *error) {
    for (int at = 0; at < count && strcmp(words[at], "--") != 0; at++) {
        if (strcmp(words[at], "--help") == 0 || strcmp(words[at], "-h") == 0) {
            print_help(command);
            return SL_OK;
        }
    }
    sl_arguments arguments = {.operands = sl_allocate(count + 1, sizeof(char *)),
                              .flags = sl_allocate(count, sizeof(sl_given_flag))};
    sl_status status;
    if (!arguments.operands || !arguments.flags) {
        status = sl_out_of_memory(error);
    } else if (parse(command, count, words, &arguments, error) != SL_OK) {
        sl_error_append(error, "\nUsage: spanlink %s %s\nSee spanlink %s --help.", command->name,
                        command->usage, command->name);
        status = SL_ERROR_USAGE;
    } else {
        status = command->run(&arguments, log, error);
    }
    free(arguments.operands);
    free(arguments.flags);
    return status;
}
