/* Predicting from files to a file. */
#include "predict/files.h"
#include "api/call.h"
#include "api/options.h"
#include "data/skips.h"
#include "data/writer.h"

static sl_status predict(const char *name, const char *const *options, const char *const *inputs,
                         const char *output, sl_call *call) {
    const sl_log *log = &call->log;
    sl_error *error = &call->error;
    sl_api_options parsed;
    sl_writer *writer;
    SL_TRY(sl_require(name, error));
    SL_TRY(sl_require(inputs, error));
    SL_TRY(sl_api_options_parse(&parsed, options, true, error));
    call->report_waits = parsed.report_waits;
    sl_outputs outputs = sl_outputs_of(output, NULL);
    SL_TRY(sl_writer_open(&writer, parsed.writing, &outputs, inputs, log, error));
    sl_files files = {.model = name,
                      .assignments = parsed.assignments,
                      .inputs = inputs,
                      .reading = parsed.reading,
                      .words = parsed.words,
                      .devices = parsed.devices};
    sl_skips skips = {0};
    files.reading.skips = parsed.skip_bad ? &skips : NULL;
    files.reading.need_words = true;
    files.reading.outputs = &outputs;
    files.reading.log = log;
    while (inputs[files.input_count])
        files.input_count++;
    sl_status status = sl_files_predict(&files, sl_write_prediction, writer, log, error);
    sl_cpu_end_workers();
    return sl_writer_finish(writer, sl_skips_report(files.reading.skips, status, log, error),
                            error);
}

spanlink_status spanlink_predict_files(const char *name, const char *const *options,
                                       const char *const *inputs, const char *output,
                                       const spanlink_listener *listener, spanlink_error *error) {
    sl_call call;
    sl_call_begin(&call, listener);
    return sl_call_end(&call, predict(name, options, inputs, output, &call), error);
}
