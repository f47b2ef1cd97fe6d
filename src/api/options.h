/* The KEY=VALUE options of spanlink_load and spanlink_predict_files. */
#ifndef SL_API_OPTIONS_H
#define SL_API_OPTIONS_H

#include "data/read/options.h"
#include "data/writer.h"
#include "model_io/model_spec.h"
#include "runtime/devices.h"

typedef struct {
    sl_device_options devices;
    int64_t words;            /* of a document that must fit; 0 for none */
    sl_write_options writing; /* this and the next two are for spanlink_predict_files only */
    sl_read_options reading;
    bool skip_bad;
    const char *settings[SL_MOST_ASSIGNMENTS];
    sl_assignments assignments; /* points into `settings` */
    bool report_waits;
} sl_api_options;

/* `options` may be NULL. The result points into its strings. */
sl_status sl_api_options_parse(sl_api_options *parsed, const char *const *options, bool for_files,
                               sl_error *error);

#endif
