/* The cache is laid out as huggingface_hub's:
 *
 *   models--OWNER--NAME/refs/BRANCH              its commit; a tag's likewise
 *                       blobs/TAG                a file's content
 *                       snapshots/COMMIT/FILE    a link to its blob
 *                       .no_exist/COMMIT/FILE    empty; the repository has no such file
 *   .locks/models--OWNER--NAME/TAG.lock
 */
#include "store/hub/cache.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "store/digest.h"
#include "store/hub/blob.h"
#include "store/hub/cache_note.h"
#include "store/hub/settings.h"

/* NAME or OWNER/NAME, by the hub's rules. */
static bool is_hub_name(const char *name) {
    const char *slash = strchr(name, '/');
    for (const char *c = name; *c; c++) {
        bool at_edge = c == name || c[-1] == '/' || !c[1] || c[1] == '/';
        if (!isalnum((unsigned char)*c) && *c != '_' && (at_edge || !strchr("-./", *c)))
            return false;
    }
    return name[0] && slash == strrchr(name, '/') && !strstr(name, "--") && !strstr(name, "..");
}

/* A branch or a tag becomes a path in the cache, so no part of it may start with a period. */
static bool is_revision(const char *revision) {
    for (const char *c = revision; *c; c++) {
        bool starts_part = c == revision || c[-1] == '/';
        if (!isalnum((unsigned char)*c) && *c != '_' && (starts_part || !strchr("-+./", *c)))
            return false;
    }
    return revision[0] && strlen(revision) <= SL_LONGEST_HUB_NAME && !sl_ends_with(revision, "/");
}

bool sl_repository_is_pinned(const sl_repository *r) {
    return strspn(r->revision, "0123456789abcdef") == 40 && !r->revision[40];
}

bool sl_repository_take_name(sl_repository *r, const char *name) {
    const char *mark = strchrnul(name, '@');
    r->revision = *mark ? mark + 1 : "main";
    snprintf(r->name, sizeof r->name, "%.*s", (int)(mark - name), name);
    return mark - name <= SL_LONGEST_HUB_NAME && is_hub_name(r->name);
}

sl_status sl_repository_find_cache(sl_repository *r, sl_error *error) {
    if (!is_revision(r->revision))
        return sl_fail(error,
                       "encoder \"%s@%s\": expected a commit's hash, a branch or a tag after the @",
                       r->name, r->revision);
    sl_path cache = sl_hub_cache_folder();
    const char *slash = strchrnul(r->name, '/');
    sl_path own = sl_path_format("models--%.*s%s%s", (int)(slash - r->name), r->name,
                                 *slash ? "--" : "", *slash ? slash + 1 : "");
    r->folder = sl_path_join(cache.text, own.text);
    r->locks = sl_path_join(sl_path_join(cache.text, ".locks").text, own.text);
    r->reference = sl_path_format("%s/refs/%s", r->folder.text, r->revision);
    if (sl_repository_is_pinned(r))
        sl_first_word(r->commit, sizeof r->commit, r->revision);
    else
        sl_cache_note_read(r->reference.text, r->commit, sizeof r->commit);
    return SL_OK;
}

sl_path sl_repository_snapshot(const sl_repository *r) {
    return sl_path_format("%s/snapshots/%s", r->folder.text, r->commit);
}

sl_path sl_repository_absences(const sl_repository *r) {
    return sl_path_format("%s/.no_exist/%s", r->folder.text, r->commit);
}

static bool is_usable(const char *path, const char *tag, bool check_hash, const sl_log *log) {
    if (!check_hash)
        return sl_is_file(path);
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    bool matches;
    sl_status status = sl_digest_matches(file, tag, log, &matches, &(sl_error){0});
    close(file);
    return status == SL_OK && matches;
}

static bool leads_to(const char *link, const char *target) {
    sl_path found = {""};
    return readlink(link, found.text, sizeof found.text - 1) > 0 && strcmp(found.text, target) == 0;
}

/* Other processes may be making the same link, or already reading through it. */
static sl_status link_blob(const char *link, const char *blob, const char *tag, sl_error *error) {
    sl_path target = sl_path_format("../../blobs/%s", tag);
    int failure = symlink(target.text, link) == 0 ? 0 : errno;
    if (failure == EEXIST && !leads_to(link, target.text)) {
        unlink(link);
        failure = symlink(target.text, link) == 0 ? 0 : errno;
    }
    if (!failure || failure == EEXIST)
        return SL_OK;
    if (failure == EPERM || failure == ENOTSUP) { /* without links, the snapshot holds the file */
        SL_TRY(sl_blob_note_tag(link, tag, error));
        if (rename(blob, link) == 0 || (errno == ENOENT && sl_is_file(link)))
            return SL_OK;
        failure = errno;
    }
    return sl_fail(error, "%s: cannot write: %s", link, strerror(failure));
}

static sl_status fetch_in_turn(sl_repository *r, const sl_hub_file *file, bool repair,
                               sl_error *error) {
    const sl_log *log = r->client.log;
    sl_path blob = sl_path_format("%s/blobs/%s", r->folder.text, file->tag);
    sl_path link = sl_path_join(sl_repository_snapshot(r).text, file->name);
    if (is_usable(link.text, file->tag, repair, log))
        return SL_OK;
    if (!is_usable(blob.text, file->tag, repair, log)) {
        if (file->size >= 1 << 20)
            sl_note_wait(log, "downloading %s of %s (%s) to %s", file->name, r->name,
                         sl_label_bytes(file->size).text, r->folder.text);
        SL_TRY(sl_hub_download(&r->client, file, blob.text, error));
    }
    return link_blob(link.text, blob.text, file->tag, error);
}

/* The lock only avoids a second download. Without it, each process ends with the same blob. */
static sl_status wait_for_lock(int lock, const char *name, const sl_log *log, sl_error *error) {
    for (bool first = true; flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         first = false) {
        if (first)
            sl_note_wait(log, "waiting for another process that is downloading %s", name);
        SL_TRY(sl_wait(log, 0.1, error));
    }
    return SL_OK;
}

sl_status sl_repository_fetch(sl_repository *r, const sl_hub_file *file, bool repair,
                              sl_error *error) {
    SL_TRY(sl_make_folders(sl_path_join(r->folder.text, "blobs").text, error));
    SL_TRY(sl_make_folders(sl_repository_snapshot(r).text, error));
    sl_path path = sl_path_format("%s/%s.lock", r->locks.text, file->tag);
    int lock = sl_make_folders(r->locks.text, error) == SL_OK
                   ? open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0664)
                   : -1;
    sl_status status = lock < 0 ? SL_OK : wait_for_lock(lock, file->name, r->client.log, error);
    if (status == SL_OK)
        status = fetch_in_turn(r, file, repair, error);
    if (status != SL_OK)
        sl_error_prefix(error, "%s", file->name);
    if (lock >= 0)
        close(lock);
    return status;
}
