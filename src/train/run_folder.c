#include "train/run_folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file_names.h"
#include "model_io/model_folder.h"
#include "store/checkpoint.h"

/* last/ comes first: a move that is cut short must not leave a checkpoint without its best/. */
static const char *const entries[] = {SL_RUN_LAST, SL_RUN_BEST, SL_RUN_LOG};

static bool has_entry(const sl_run_folder *folder, const char *name) {
    return access(sl_path_join(folder->path.text, name).text, F_OK) == 0;
}

static sl_status lock(sl_run_folder *folder, sl_error *error) {
    sl_path path = sl_path_join(folder->path.text, ".lock");
    if (!(folder->lock = fopen(path.text, "ae")))
        return sl_fail(error, "%s: cannot write here: %s", folder->path.text, strerror(errno));
    /* A file system without locks fails in another way, and must not stop the run. */
    if (flock(fileno(folder->lock), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return sl_fail(error,
                       "%s: another run is using this folder; wait for it, or choose another",
                       folder->path.text);
    SL_TRY(sl_checkpoint_clean_up(folder->best.text, error));
    return sl_checkpoint_clean_up(folder->last.text, error);
}

static sl_status refuse_if_used(const sl_run_folder *folder, sl_error *error) {
    for (int i = 0; i < SL_COUNT(entries); i++)
        if (has_entry(folder, entries[i]))
            return sl_fail(
                error,
                "%s already holds a run; --recover goes on with it, and --force moves it "
                "aside and starts again",
                folder->path.text);
    return SL_OK;
}

sl_run_folder sl_run_folder_at(const char *path, sl_run_mode mode) {
    return (sl_run_folder){.path = sl_path_format("%s", path),
                           .best = sl_path_join(path, SL_RUN_BEST),
                           .last = sl_path_join(path, SL_RUN_LAST),
                           .mode = mode};
}

sl_status sl_run_folder_find_checkpoint(sl_run_folder *folder, const sl_log *log, sl_error *error) {
    static const char *const needed[] = {SL_MODEL_WEIGHTS, SL_CHECKPOINT_OPTIMIZER,
                                         SL_CHECKPOINT_STATE, NULL};
    if (!sl_is_folder(folder->last.text))
        return SL_OK;
    SL_TRY(
        sl_refuse_later_format(sl_path_join(folder->last.text, SL_CHECKPOINT_STATE).text, error));
    SL_TRY(sl_refuse_later_format(sl_path_join(folder->last.text, SL_MODEL_CONFIG).text, error));
    bool damaged;
    sl_status status = sl_checkpoint_verify(folder->last.text, needed, log, &damaged, error);
    folder->recovering = status == SL_OK;
    if (!damaged)
        return status;
    sl_warn(log, "the checkpoint is not whole: %s", error->message);
    return SL_OK;
}

sl_status sl_run_folder_inspect(sl_run_folder *folder, const char *path, sl_run_mode mode,
                                const sl_log *log, sl_error *error) {
    *folder = sl_run_folder_at(path, mode);
    if (sl_is_file(path))
        return sl_fail(error, "%s is a file; a run needs a folder", path);
    if (!sl_is_folder(path))
        return SL_OK;
    SL_TRY(lock(folder, error));
    if (mode == SL_RUN_NEW)
        return refuse_if_used(folder, error);
    return mode == SL_RUN_RECOVER ? sl_run_folder_find_checkpoint(folder, log, error) : SL_OK;
}

static sl_status move_aside(const sl_run_folder *folder, int count, const sl_log *log,
                            sl_error *error) {
    sl_path previous;
    int number = 1, moved = 0;
    do
        previous = sl_path_format("%s/" SL_RUN_PREVIOUS "%d", folder->path.text, number++);
    while (access(previous.text, F_OK) == 0);
    for (int i = 0; i < count; i++) {
        if (!has_entry(folder, entries[i]))
            continue;
        SL_TRY(sl_make_folders(previous.text, error));
        sl_path from = sl_path_join(folder->path.text, entries[i]);
        if (rename(from.text, sl_path_join(previous.text, entries[i]).text) != 0)
            return sl_fail(error, "%s: cannot move to %s: %s", from.text, previous.text,
                           strerror(errno));
        moved++;
    }
    if (moved)
        sl_note(log, "Moved the earlier run to %s", previous.text);
    return SL_OK;
}

static sl_status log_failure(const sl_run_folder *folder, sl_error *error) {
    return sl_fail(error, "%s: cannot write: %s", sl_path_join(folder->path.text, SL_RUN_LOG).text,
                   strerror(errno));
}

static sl_status open_log(sl_run_folder *folder, sl_error *error) {
    if (!(folder->log = fopen(sl_path_join(folder->path.text, SL_RUN_LOG).text, "a+e")))
        return log_failure(folder, error);
    /* A full disk can leave half a line. The next one must not be joined to it. */
    bool torn = fseek(folder->log, -1, SEEK_END) == 0 && fgetc(folder->log) != '\n';
    fseek(folder->log, 0, SEEK_END);
    return torn && fputc('\n', folder->log) == EOF ? log_failure(folder, error) : SL_OK;
}

sl_status sl_run_folder_claim(sl_run_folder *folder, const sl_log *log, sl_error *error) {
    if (!folder->lock) {
        SL_TRY(sl_make_folders(folder->path.text, error));
        SL_TRY(lock(folder, error));
        SL_TRY(refuse_if_used(folder, error)); /* by a run that began since the inspection */
    }
    if (folder->mode == SL_RUN_FORCE)
        SL_TRY(move_aside(folder, SL_COUNT(entries), log, error));
    if (folder->mode == SL_RUN_RECOVER && !folder->recovering) {
        sl_note(log, "%s has no whole checkpoint, so the run starts afresh.", folder->path.text);
        SL_TRY(move_aside(folder, SL_COUNT(entries) - 1, log, error));
    }
    return open_log(folder, error);
}

sl_status sl_run_folder_log(sl_run_folder *folder, json_t *line, sl_error *error) {
    char *text = json_dumps(line, JSON_REAL_PRECISION(15));
    json_decref(line);
    if (!text)
        return sl_out_of_memory(error);
    bool written = fprintf(folder->log, "%s\n", text) >= 0 && fflush(folder->log) == 0;
    free(text);
    return written ? SL_OK : log_failure(folder, error);
}

void sl_run_folder_close(sl_run_folder *folder) {
    if (folder->log)
        fclose(folder->log);
    if (folder->lock)
        fclose(folder->lock);
    folder->log = folder->lock = NULL;
}
