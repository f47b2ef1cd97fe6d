#include "cli/settings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "config/options.h"
#include "model_io/config_file.h"
#include "train/own_config.h"

const sl_flag sl_model_flags[] = {
    {"set", 0, "KEY=VALUE", "change a setting; spanlink train --help lists them", true},
    {"budget", 0, "SIZE", "the most memory to use, such as 14GiB (default: what is free)", false},
    {"device", 0, "DEVICE", "auto (the default), cpu, cuda or cuda:N", false},
    {"cuda-device", 0, "N", "as in AllenNLP: --device cuda:N, or cpu for -1", false},
    {"threads", 0, "N", "CPU threads (default: one a core)", false},
    {"wait", 0, NULL, "wait until a GPU has room", false},
    {0},
};

sl_status sl_integer_argument(const sl_arguments *arguments, const char *name, int64_t least,
                              int64_t most, int64_t *value, sl_error *error) {
    const char *text = sl_argument(arguments, name);
    if (!text)
        return SL_OK;
    char *end;
    *value = strtoll(text, &end, 10);
    if (end == text || *end || *value < least || *value > most)
        return sl_fail_as(SL_ERROR_USAGE, error,
                          "--%s %s: expected a whole number from %" PRId64 " to %" PRId64, name,
                          text, least, most);
    return SL_OK;
}

static sl_status parse_device(sl_device_options *devices, const sl_arguments *arguments,
                              sl_error *error) {
    const char *device = sl_argument(arguments, "device");
    if (!sl_argument(arguments, "cuda-device"))
        return sl_parse_device(device ? device : "auto", devices, error);
    if (device)
        return sl_fail_as(SL_ERROR_USAGE, error, "give --device or --cuda-device, not both");
    int64_t ordinal = -1;
    SL_TRY(sl_integer_argument(arguments, "cuda-device", -1, 9999, &ordinal, error));
    devices->device = ordinal < 0 ? SL_DEVICE_CPU : SL_DEVICE_CUDA;
    devices->has_ordinal = ordinal >= 0;
    devices->ordinal = (int)ordinal;
    return SL_OK;
}

static sl_status parse_corpora(sl_settings *settings, const sl_arguments *arguments,
                               sl_error *error) {
    sl_corpus *unweighted = NULL;
    for (int i = 0; i < arguments->flag_count; i++) {
        const char *name = arguments->flags[i].flag->name, *value = arguments->flags[i].value;
        if (strcmp(name, "train") == 0) {
            if (settings->corpus_count == SL_MOST_CORPORA)
                return sl_fail_as(SL_ERROR_USAGE, error,
                                  "--train is given more than %d times; put files in a folder",
                                  SL_MOST_CORPORA);
            unweighted = &settings->corpora[settings->corpus_count++];
            *unweighted = (sl_corpus){value, 1};
        } else if (strcmp(name, "weight") == 0) {
            char *end;
            if (!unweighted)
                return sl_fail_as(SL_ERROR_USAGE, error,
                                  "--weight %s: give one after each --train FILE that needs it",
                                  value);
            unweighted->weight = strtod(value, &end);
            if (*end || !(unweighted->weight > 0 && unweighted->weight <= 1000))
                return sl_fail_as(SL_ERROR_USAGE, error,
                                  "--weight %s: expected a number above 0 and at most 1000", value);
            unweighted = NULL;
        }
    }
    return SL_OK;
}

sl_status sl_settings_parse(sl_settings *settings, const sl_arguments *arguments, sl_error *error) {
    *settings = (sl_settings){.devices.wait = sl_argument(arguments, "wait") != NULL,
                              .assignments.items = settings->items};
    int64_t threads = 0;
    SL_TRY(parse_device(&settings->devices, arguments, error));
    SL_TRY(sl_integer_argument(arguments, "threads", 1, SL_MOST_THREADS, &threads, error));
    settings->devices.threads = (int)threads;
    const char *budget = sl_argument(arguments, "budget");
    if (budget && sl_parse_bytes(budget, &settings->devices.budget, error) != SL_OK) {
        sl_error_prefix(error, "--budget");
        return SL_ERROR_USAGE;
    }
    for (int i = 0; i < arguments->flag_count; i++) {
        if (strcmp(arguments->flags[i].flag->name, "set") != 0)
            continue;
        if (settings->assignments.count == SL_MOST_ASSIGNMENTS)
            return sl_fail_as(SL_ERROR_USAGE, error, "--set is given more than %d times",
                              SL_MOST_ASSIGNMENTS);
        settings->items[settings->assignments.count++] = arguments->flags[i].value;
    }
    return parse_corpora(settings, arguments, error);
}

sl_status sl_settings_config(const sl_settings *settings, const sl_arguments *arguments,
                             sl_config *config, const sl_log *log, sl_error *error) {
    const char *train = sl_argument(arguments, "train"), *dev = sl_argument(arguments, "dev");
    const char *name = arguments->operands[0], *overrides = sl_argument(arguments, "overrides");
    sl_path model = sl_model_as_config(name);
    if (model.text[0])
        SL_TRY(sl_config_of_model(config, model.text, train, overrides, settings->assignments, log,
                                  error));
    else
        SL_TRY(sl_config_load(config, name, overrides, settings->assignments, log, error));
    /* The key cannot hold a mix, and its first corpus must not pass for it later. */
    bool is_mix = settings->corpus_count > 1 || (train && settings->corpora[0].weight != 1);
    if (train)
        config->training.train_data = sl_path_format("%s", is_mix ? "" : train);
    if (dev)
        config->training.dev_data = sl_path_format("%s", dev);
    return SL_OK;
}

void sl_print_keys(void) {
    puts("\nKeys, for CONFIG and --set, with their defaults and what they take:");
    for (const sl_option *option = sl_options; option->name; option++) {
        sl_text accepted = {0};
        sl_option_describe(option, &accepted);
        printf("  %s=%s  (%s)\n      %s\n", option->name, option->default_value,
               sl_text_string(&accepted), option->help);
        sl_text_free(&accepted);
    }
}
