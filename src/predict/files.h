/* Runs a trained model over a stream of documents, holding one at a time. */
#ifndef SL_PREDICT_FILES_H
#define SL_PREDICT_FILES_H

#include "data/reader.h"
#include "predict/predictor.h"

typedef struct {
    sl_model_spec *spec;
    const char *const *inputs;
    int input_count;
    sl_read_options reading; /* with `outputs` */
    int64_t words;           /* a document of so many must fit too; 0 for none */
    sl_device_options devices;
} sl_files;

/* Files are read once beforehand, to say at the start whether all of them fit. Documents from a
 * pipe are planned as they come. */
sl_status sl_files_predict(const sl_files *files, sl_consumer *consume, void *context,
                           const sl_log *log, sl_error *error);

/* As sl_engine_plan, for all the inputs. */
sl_status sl_files_plan(const sl_files *files, sl_engine *engine, const sl_log *log,
                        sl_error *error);

/* Its context is an sl_writer. */
sl_consumer sl_write_prediction;

#endif
