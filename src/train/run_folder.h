/* A training run's folder: best/, last/ and log.jsonl, used by one process at a time. */
#ifndef SL_TRAIN_RUN_FOLDER_H
#define SL_TRAIN_RUN_FOLDER_H

#include <jansson.h>

#include "base/files.h"
#include "base/log.h"

typedef enum { SL_RUN_NEW, SL_RUN_RECOVER, SL_RUN_FORCE } sl_run_mode;

typedef struct {
    sl_path path, best, last;
    sl_run_mode mode;
    FILE *lock, *log;
    bool recovering; /* last/ is a whole checkpoint to go on from */
} sl_run_folder;

/* Only the paths, for a process that leaves the writing to another. */
sl_run_folder sl_run_folder_at(const char *path, sl_run_mode mode);

/* Sets `recovering`. A damaged checkpoint gets a warning. One that cannot be looked at, as when
 * memory runs out or a later release saved it, is an error, since it may be whole. */
sl_status sl_run_folder_find_checkpoint(sl_run_folder *folder, const sl_log *log, sl_error *error);

/* Locks a folder that exists, and refuses a used one in a new run. It creates and moves nothing,
 * so that a job that is then refused leaves all as it was. Close it even after a failure. */
sl_status sl_run_folder_inspect(sl_run_folder *folder, const char *path, sl_run_mode mode,
                                const sl_log *log, sl_error *error);

/* Creates the folder, moves what the new run would overwrite to previous-N/, and opens the log. */
sl_status sl_run_folder_claim(sl_run_folder *folder, const sl_log *log, sl_error *error);

/* Appends a line to the log, and frees it. NULL counts as out of memory. */
sl_status sl_run_folder_log(sl_run_folder *folder, json_t *line, sl_error *error);

void sl_run_folder_close(sl_run_folder *folder);

#endif
