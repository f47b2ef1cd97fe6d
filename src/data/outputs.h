/* Keeps a job from reading what it writes, and from writing over what it reads. */
#ifndef SL_DATA_OUTPUTS_H
#define SL_DATA_OUTPUTS_H

#include "base/files.h"
#include "base/log.h"

/* What a job writes, as it was at the job's start. */
typedef struct {
    const char *file;       /* --output-file; NULL for standard output */
    struct stat result;     /* that file or stream; zeros unless it is a regular file that exists */
    struct stat streams[2]; /* standard output and standard error, likewise */
    struct stat run;        /* a training run's folder, likewise */
} sl_outputs;

/* `file` is NULL or "-" for standard output, and `run_folder` may be NULL. */
sl_outputs sl_outputs_of(const char *file, const char *run_folder);

/* SL_ERROR_USAGE if the results would go to the file at `path`, or take its name. `role` says what
 * that file is, such as "an input". */
sl_status sl_outputs_protect(const sl_outputs *outputs, const char *path, const char *role,
                             sl_error *error);

/* The same for each input, up to a NULL. "-" is the file on standard input. */
sl_status sl_outputs_protect_inputs(const sl_outputs *outputs, const char *const *inputs,
                                    sl_error *error);

/* Whether the file is one of the inputs, by whatever name. */
bool sl_is_input(const char *path, const char *const *inputs);

/* Whether an entry of an input folder is what the job writes, or wrote last time. It warns of one
 * that the user may have meant as input. `outputs` may be NULL. */
bool sl_is_own_output(const char *path, const struct stat *about, const sl_outputs *outputs,
                      const sl_log *log);

#endif
