/* Runs a trained model over files of documents, holding few at a time. */
#ifndef SL_PREDICT_FILES_H
#define SL_PREDICT_FILES_H

#include "data/reader.h"
#include "plan/report.h"
#include "predict/predictor.h"

typedef struct {
    const char *model;
    sl_assignments assignments;
    const char *const *inputs;
    int input_count;
    sl_read_options reading; /* with `outputs` */
    int64_t words;           /* a document of so many must fit too; 0 for none */
    sl_device_options devices;
} sl_files;

/* Files are read beforehand, to say at the start whether all of them fit, and then again unless
 * they are small enough to keep. Documents from a pipe are planned as they come. */
sl_status sl_files_predict(const sl_files *files, sl_receiver *receive, void *context,
                           const sl_log *log, sl_error *error);

/* Only plans, for all the inputs, and refuses a job that does not fit. */
sl_status sl_files_plan(const sl_files *files, sl_plan_viewer viewer, const sl_log *log,
                        sl_error *error);

/* Gives all their documents to a batcher that frees them, and flushes it. */
sl_status sl_files_feed(sl_batcher *batcher, const char *const *inputs, int count,
                        sl_read_options options, sl_error *error);

/* Its context is an sl_writer. */
sl_receiver sl_write_prediction;

#endif
