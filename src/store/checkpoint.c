#include "store/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/file_names.h"
#include "store/checksums.h"

static sl_path staging_of(const char *path) {
    return sl_path_format("%s" SL_PARTIAL, path);
}

static sl_path replaced_of(const char *path) {
    return sl_path_format("%s" SL_REPLACED, path);
}

sl_status sl_checkpoint_begin(const char *path, sl_path *staging, sl_error *error) {
    *staging = staging_of(path);
    SL_TRY(sl_remove_tree(staging->text, error));
    return sl_make_folders(staging->text, error);
}

static sl_status move(const char *from, const char *to, sl_error *error) {
    if (rename(from, to) != 0)
        return sl_fail(error, "%s: cannot rename to %s: %s", from, to, strerror(errno));
    return SL_OK;
}

/* Where folders cannot be exchanged, as on NFS, the old one is renamed first. */
static sl_status publish(const char *path, const char *staging, sl_error *error) {
    SL_TRY(sl_checksums_write(staging, error));
    SL_TRY(sl_sync_folder(staging, error));
    if (renameat2(AT_FDCWD, staging, AT_FDCWD, path, RENAME_EXCHANGE) != 0) {
        if (sl_is_folder(path))
            SL_TRY(move(path, replaced_of(path).text, error));
        SL_TRY(move(staging, path, error));
    }
    return sl_sync_folder(sl_path_parent(path).text, error);
}

sl_status sl_checkpoint_finish(const char *path, sl_status outcome, sl_error *error) {
    sl_error ignored;
    if (outcome == SL_OK)
        outcome = publish(path, staging_of(path).text, error);
    sl_status cleaned = sl_checkpoint_clean_up(path, outcome == SL_OK ? error : &ignored);
    return outcome == SL_OK ? cleaned : outcome;
}

sl_status sl_checkpoint_clean_up(const char *path, sl_error *error) {
    sl_path replaced = replaced_of(path);
    if (!sl_is_folder(path) && sl_is_folder(replaced.text))
        SL_TRY(move(replaced.text, path, error));
    SL_TRY(sl_remove_tree(replaced.text, error));
    return sl_remove_tree(staging_of(path).text, error);
}

static sl_status compare_all(const char *path, json_t *list, const char *const *needed,
                             const sl_log *log, bool *damaged, sl_error *error) {
    const char *name;
    json_t *entry;
    json_object_foreach(list, name, entry) {
        SL_TRY(sl_checksums_compare(sl_path_join(path, name).text, entry, log, damaged, error));
    }
    for (; *needed; needed++) {
        sl_path file = sl_path_join(path, *needed);
        if (!json_object_get(list, *needed) && sl_is_file(file.text))
            return sl_checksums_compare(file.text, NULL, log, damaged, error);
    }
    return SL_OK;
}

sl_status sl_checkpoint_verify(const char *path, const char *const *needed, const sl_log *log,
                               bool *damaged, sl_error *error) {
    json_t *list;
    SL_TRY(sl_checksums_read(path, &list, damaged, error));
    *damaged = json_object_size(list) == 0;
    sl_status status = *damaged ? sl_fail(error, "%s: it is missing or lists nothing",
                                          sl_path_join(path, SL_CHECKSUMS).text)
                                : compare_all(path, list, needed, log, damaged, error);
    json_decref(list);
    return status;
}
