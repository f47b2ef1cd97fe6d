#include "data/skips.h"

#include "data/read/record.h"

void sl_skip_file(sl_input *input, const sl_error *cause) {
    input->options->skips->files++;
    sl_warn(input->log, "skipped %s: %s", input->documents ? "the rest of this file" : "this file",
            cause->message);
}

static bool is_header(sl_slice line) {
    sl_conllu_line parsed = sl_conllu_parse(line);
    return sl_conllu_begins_document(&parsed) || sl_skip_conll_marker(&line, "begin");
}

static bool resume(sl_input *input) {
    if (input->resumption == SL_RESUME_NOWHERE || sl_source_failed_line(input->source))
        return false;
    while (input->resumption != SL_RESUME_HERE) {
        sl_slice line;
        int64_t size;
        if (sl_source_next_line(input->source, &line, &size, &(sl_error){0}) != SL_OK)
            return false;
        bool seeks_header = input->resumption == SL_RESUME_AT_NEXT_HEADER;
        bool is_later = sl_source_line(input->source, 0) > input->first_line;
        if (!line.bytes || (seeks_header && is_later && is_header(line)))
            break;
        sl_source_skip(input->source, size);
        if (!seeks_header)
            break;
    }
    return true;
}

bool sl_skip_document(sl_input *input, const sl_error *cause) {
    sl_builder_free(&input->builder);
    sl_record_free(input->record);
    input->record = NULL;
    if (!resume(input)) {
        sl_skip_file(input, cause);
        return false;
    }
    input->documents++;
    input->options->skips->records++;
    sl_warn(input->log, "skipped this record: %s", cause->message);
    return true;
}

sl_status sl_skips_report(const sl_skips *skips, sl_status outcome, const sl_log *log,
                          sl_error *error) {
    if (!skips || skips->records + skips->files == 0)
        return outcome;
    sl_text counts = {0};
    if (skips->records)
        sl_text_printf(&counts, "%s bad record%s%s", sl_label_count(skips->records).text,
                       skips->records == 1 ? "" : "s", skips->files ? " and " : "");
    if (skips->files)
        sl_text_printf(&counts, "%s bad file%s", sl_label_count(skips->files).text,
                       skips->files == 1 ? "" : "s");
    sl_warn(log, "skipped %s", sl_text_string(&counts));
    sl_text_free(&counts);
    if (outcome == SL_OK && skips->documents == 0)
        return sl_fail(error, "all of the input was skipped, for the causes above");
    return outcome;
}
