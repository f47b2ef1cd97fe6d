#include "cli/formats.h"
#include "data/reader.h"
#include "data/writer.h"

#include <stddef.h>

static sl_status convert(const char *path, sl_read_options options, sl_writer *writer,
                         sl_error *error) {
    sl_reader *reader;
    sl_status status = sl_reader_open(&reader, path, options, error);
    for (bool found = true; status == SL_OK && found;) {
        sl_document document;
        status = sl_reader_next(reader, &document, &found, error);
        if (found)
            status = sl_writer_put(writer, &document, NULL, error);
        sl_document_free(&document);
    }
    sl_reader_close(reader);
    return status;
}

static sl_status run(const sl_arguments *arguments, const sl_log *log, sl_error *error) {
    sl_read_options options = {.from = sl_argument(arguments, "from"),
                               .output = sl_argument(arguments, "output-file"),
                               .log = log};
    const char *format = sl_argument(arguments, "format");
    sl_writer *writer;
    SL_TRY(sl_check_output(options.output, format, arguments->operands, log, error));
    sl_status status = sl_writer_open(&writer, format, options.output, log, error);
    for (int i = 0; status == SL_OK && i < arguments->operand_count; i++)
        status = convert(arguments->operands[i], options, writer, error);
    return sl_writer_finish(writer, status, error);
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
