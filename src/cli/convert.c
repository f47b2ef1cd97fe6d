#include "cli/formats.h"
#include "data/reader.h"
#include "data/skips.h"
#include "data/writer.h"

#include <stddef.h>

static sl_status write_document(void *writer, sl_document *document, sl_error *error) {
    return sl_writer_put(writer, document, NULL, error);
}

static sl_status run(const sl_arguments *arguments, const sl_log *log, sl_error *error) {
    sl_outputs outputs = sl_outputs_of(sl_argument(arguments, "output-file"), NULL);
    sl_read_options options = sl_reading_arguments(arguments, &outputs, log);
    sl_skips skips = {0};
    options.skips = sl_argument(arguments, "skip-bad") ? &skips : NULL;
    sl_write_options writing = {sl_argument(arguments, "format"), sl_argument(arguments, "replace"),
                                sl_argument(arguments, "aliases")};
    sl_writer *writer;
    sl_status status = sl_writer_open(&writer, writing, &outputs, arguments->operands, log, error);
    for (int i = 0; status == SL_OK && i < arguments->operand_count; i++)
        status = sl_read_each(arguments->operands[i], options, write_document, writer, error);
    return sl_writer_finish(writer, sl_skips_report(options.skips, status, log, error), error);
}

const sl_command sl_convert_command = {
    .name = "convert",
    .usage = "INPUT... [--format FORMAT] [--output-file FILE]",
    .summary = "Writes documents and their clusters in another format.\n"
               "An INPUT is a file, a folder, or - for standard input. The default format is text\n"
               "on a terminal and jsonl elsewhere.",
    .fewest_operands = 1,
    .most_operands = -1,
    .flags = {sl_input_flags, sl_output_flags},
    .run = run,
};
