#include "api/options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "data/slice.h"
#include "plan/planner.h"

static sl_status parse_count(const char *text, int64_t most, int64_t *value, sl_error *error) {
    char *end;
    *value = strtoll(text, &end, 10);
    if (end == text || *end || *value < 1 || *value > most)
        return sl_fail(error, "expected a whole number from 1 to %" PRId64, most);
    return SL_OK;
}

static sl_status parse_switch(const char *text, bool *value, sl_error *error) {
    *value = strcmp(text, "true") == 0;
    return *value || strcmp(text, "false") == 0 ? SL_OK : sl_fail(error, "expected true or false");
}

/* Every setting but one has a section, so any other bare key is a slip for an option. */
static sl_status add_setting(sl_api_options *parsed, const char *option, bool for_files,
                             sl_error *error) {
    if (option[strcspn(option, ".=")] != '.' && !sl_starts_with(option, "precision="))
        return sl_fail(error,
                       "expected KEY=VALUE, where KEY is budget, whole_process, device, threads, "
                       "wait, report_waits, words, %sprecision, or a setting such as "
                       "model.spans_per_word",
                       for_files ? "from, format, replace, aliases, text_field, id_field, "
                                   "mentions_field, keep_text, skip_bad, "
                                 : "");
    if (parsed->assignments.count == SL_MOST_ASSIGNMENTS)
        return sl_fail(error, "there are more than %d settings", SL_MOST_ASSIGNMENTS);
    parsed->settings[parsed->assignments.count++] = option;
    return SL_OK;
}

static sl_status parse_for_files(sl_api_options *parsed, const char *option, sl_error *error) {
    sl_read_options *reading = &parsed->reading;
    sl_slice value = sl_slice_of(option);
    if (sl_slice_skip(&value, "keep_text="))
        return parse_switch(value.bytes, &reading->keep_text, error);
    if (sl_slice_skip(&value, "skip_bad="))
        return parse_switch(value.bytes, &parsed->skip_bad, error);
    const char **name = sl_slice_skip(&value, "format=")           ? &parsed->writing.format
                        : sl_slice_skip(&value, "replace=")        ? &parsed->writing.replace
                        : sl_slice_skip(&value, "aliases=")        ? &parsed->writing.aliases
                        : sl_slice_skip(&value, "from=")           ? &reading->from
                        : sl_slice_skip(&value, "text_field=")     ? &reading->text_field
                        : sl_slice_skip(&value, "id_field=")       ? &reading->id_field
                        : sl_slice_skip(&value, "mentions_field=") ? &reading->mentions_field
                                                                   : NULL;
    if (!name)
        return add_setting(parsed, option, true, error);
    *name = value.bytes;
    return SL_OK;
}

static sl_status parse_one(sl_api_options *parsed, const char *option, bool for_files,
                           sl_error *error) {
    sl_device_options *devices = &parsed->devices;
    sl_slice value = sl_slice_of(option);
    int64_t threads;
    bool whole_process;
    if (sl_slice_skip(&value, "budget="))
        return sl_parse_bytes(value.bytes, &devices->budget, error);
    if (sl_slice_skip(&value, "device="))
        return sl_parse_device(value.bytes, devices, error);
    if (sl_slice_skip(&value, "wait="))
        return parse_switch(value.bytes, &devices->wait, error);
    if (sl_slice_skip(&value, "report_waits="))
        return parse_switch(value.bytes, &parsed->report_waits, error);
    if (sl_slice_skip(&value, "words="))
        return parse_count(value.bytes, SL_MOST_SYNTHETIC_WORDS, &parsed->words, error);
    if (sl_slice_skip(&value, "threads=")) {
        SL_TRY(parse_count(value.bytes, SL_MOST_THREADS, &threads, error));
        devices->threads = (int)threads;
    } else if (sl_slice_skip(&value, "whole_process=")) {
        SL_TRY(parse_switch(value.bytes, &whole_process, error));
        devices->shares_process = !whole_process;
    } else {
        return for_files ? parse_for_files(parsed, option, error)
                         : add_setting(parsed, option, false, error);
    }
    return SL_OK;
}

sl_status sl_api_options_parse(sl_api_options *parsed, const char *const *options, bool for_files,
                               sl_error *error) {
    *parsed = (sl_api_options){.devices.shares_process = true,
                               .words = for_files ? 0 : 100,
                               .assignments.items = parsed->settings};
    for (; options && *options; options++) {
        if (parse_one(parsed, *options, for_files, error) != SL_OK) {
            sl_error_prefix(error, "option %s", *options);
            return SL_ERROR_USAGE;
        }
    }
    return SL_OK;
}
