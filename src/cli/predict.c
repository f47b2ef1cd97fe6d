#include <string.h>
#include <unistd.h>

#include "cli/formats.h"
#include "cli/settings.h"
#include "spanlink.h"

typedef struct {
    const sl_log *log;
    bool on_terminal;
} display;

static void show_message(void *context, bool is_warning, const char *text) {
    const display *shown = context;
    sl_log_message(shown->log, is_warning ? SL_WARNING : SL_NOTE, "%s", text);
}

/* Results on the terminal show the progress themselves, and a bar would run into them. */
static void show_progress(void *context, const char *task, const char *unit, int64_t done,
                          int64_t total) {
    const display *shown = context;
    if (!shown->on_terminal || strcmp(unit, "words") != 0)
        sl_log_progress(shown->log,
                        (sl_progress){.task = task, .unit = unit, .done = done, .total = total});
}

/* The flags as the library's options. */
typedef struct {
    const char *items[SL_MOST_ASSIGNMENTS + 16];
    int count;
    sl_path spelled[13];
    int spelled_count;
} options;

static void add(options *list, const char *key, const char *value) {
    if (!value)
        return;
    list->spelled[list->spelled_count] = sl_path_format("%s=%s", key, value);
    list->items[list->count++] = list->spelled[list->spelled_count++].text;
}

static sl_status list_options(options *list, const sl_arguments *arguments, sl_error *error) {
    sl_settings settings;
    sl_config trial;
    SL_TRY(sl_settings_parse(&settings, arguments, error));
    sl_config_defaults(&trial);
    SL_TRY(sl_assign_all(&trial, settings.assignments, error)); /* --set takes only its own keys */
    *list = (options){.items = {"whole_process=true"}, .count = 1};
    for (int i = 0; i < settings.assignments.count; i++)
        list->items[list->count++] = settings.items[i];
    sl_device_options devices = settings.devices;
    sl_path card = sl_path_format("cuda:%d", devices.ordinal);
    add(list, "device",
        devices.has_ordinal               ? card.text
        : devices.device == SL_DEVICE_CPU ? "cpu"
                                          : sl_argument(arguments, "device"));
    add(list, "wait", devices.wait ? "true" : NULL);
    add(list, "keep_text", sl_argument(arguments, "keep-text") ? "true" : NULL);
    add(list, "skip_bad", sl_argument(arguments, "skip-bad") ? "true" : NULL);
    add(list, "text_field", sl_argument(arguments, "text-field"));
    add(list, "id_field", sl_argument(arguments, "id-field"));
    add(list, "mentions_field", sl_argument(arguments, "mentions-field"));
    for (const char *const *flag =
             (const char *[]){"budget", "threads", "from", "format", "replace", "aliases", NULL};
         *flag; flag++)
        add(list, *flag, sl_argument(arguments, *flag));
    return SL_OK;
}

static sl_status run(const sl_arguments *arguments, const sl_log *log, sl_error *error) {
    options list;
    SL_TRY(list_options(&list, arguments, error));
    const char *output = sl_argument(arguments, "output-file");
    display shown = {log, !output && isatty(STDOUT_FILENO)};
    spanlink_listener listener = {show_message, show_progress, NULL, &shown};
    spanlink_error cause;
    spanlink_status status = spanlink_predict_files(
        arguments->operands[0], list.items, arguments->operands + 1, output, &listener, &cause);
    return status ? sl_fail_as((sl_status)status, error, "%s", cause.message) : SL_OK;
}

const sl_command sl_predict_command = {
    .name = "predict",
    .usage = "MODEL INPUT... [--format FORMAT] [--output-file FILE]",
    .summary =
        "Finds the clusters in documents or raw text.\n"
        "MODEL is en (general text), en-fast, en-large, en-fiction, a run's folder, a model\n"
        "folder or its tarball, a name on the hub, or an AllenNLP model.tar.gz. An INPUT is a\n"
        "file, a folder, or - for standard input.",
    .fewest_operands = 2,
    .most_operands = -1,
    .flags = {sl_output_flags, sl_model_flags, sl_input_flags, sl_mention_flags},
    .run = run,
};
