/* Beside huggingface_hub's own folders, a repository's cache has ours:
 *
 *   .spanlink/verified/TAG          the state in which that blob last had its hash
 *   .spanlink/tags/COMMIT/FILE.tag  the tag of a file, for when it is no link
 *
 * For a cache that cannot be written, the first goes to spanlink/verified/ in the user's own, or
 * for a user without one to spanlink-verified-UID/ in the temporary folder. */
#include "store/hub/blob.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/json.h"
#include "store/digest.h"
#include "store/hub/cache_note.h"
#include "store/hub/settings.h"

/* A smaller file takes a few milliseconds to hash, and is hashed every time. */
enum { REMEMBERED_FROM_BYTES = 4 << 20, MOST_LINKS = 16 };

enum { IN_REPOSITORY, IN_USER_CACHE, IN_TEMPORARY_FOLDER, PLACES };

typedef struct {
    sl_path repository;
    char tag[128]; /* "" if unknown */
    sl_path link;  /* the last on the way to the blob; "" if there is none */
} identity;

/* The real path of the folder that holds `path`; "" if there is none. */
static sl_path folder_of(const char *path) {
    sl_path real;
    return realpath(sl_path_parent(path).text, real.text) ? real : (sl_path){""};
}

static sl_path tag_note_of(const char *snapshot, const char *name) {
    sl_path repository = sl_path_parent(sl_path_parent(snapshot).text);
    return sl_path_format("%s/.spanlink/tags/%s/%s.tag", repository.text, basename(snapshot), name);
}

sl_status sl_blob_note_tag(const char *path, const char *tag, sl_error *error) {
    return sl_cache_note_write(tag_note_of(sl_path_parent(path).text, basename(path)).text, tag,
                               error);
}

/* huggingface_hub's snapshot_download lists a commit's files in trees/COMMIT.json. */
static sl_status find_in_tree(identity *blob, const char *commit, const char *name,
                              sl_error *error) {
    sl_path path = sl_path_format("%s/trees/%s.json", blob->repository.text, commit);
    json_t *tree = NULL;
    errno = 0;
    if (sl_is_file(path.text) && sl_json_read(path.text, &tree, error) != SL_OK && errno == ENOMEM)
        return sl_out_of_memory(error);
    const json_t *entry = json_object_get(json_object_get(tree, "files"), name);
    const json_t *large = json_object_get(entry, "lfs_sha256");
    const char *tag = json_string_value(large ? large : json_object_get(entry, "blob_id"));
    snprintf(blob->tag, sizeof blob->tag, "%s", tag ? tag : "");
    json_decref(tree);
    return SL_OK;
}

static sl_status identify_unlinked(identity *blob, const char *snapshot, const char *name,
                                   sl_error *error) {
    sl_path snapshots = sl_path_parent(snapshot);
    if (!sl_ends_with(snapshots.text, "/snapshots"))
        return SL_OK;
    blob->repository = sl_path_parent(snapshots.text);
    sl_cache_note_read(tag_note_of(snapshot, name).text, blob->tag, sizeof blob->tag);
    return blob->tag[0] ? SL_OK : find_in_tree(blob, basename(snapshot), name, error);
}

/* Follows one link at a time: the user's own may lead to a snapshot, and huggingface_hub's may lead
 * on from blobs/TAG to a store whose names are another kind of hash. */
static sl_status identify(identity *blob, const char *path, sl_error *error) {
    sl_path at = sl_path_format("%s", path);
    for (int links = 0; links < MOST_LINKS; links++) {
        sl_path folder = sl_path_parent(at.text), target = {""};
        const char *name = basename(at.text);
        if (strcmp(basename(folder.text), "blobs") == 0) {
            blob->repository = sl_path_parent(folder.text);
            if (sl_is_folder(sl_path_join(blob->repository.text, "snapshots").text)) {
                sl_first_word(blob->tag, sizeof blob->tag, name);
                return SL_OK;
            }
        }
        if (readlink(at.text, target.text, sizeof target.text - 1) < 0)
            return identify_unlinked(blob, folder_of(at.text).text, name, error);
        blob->link = at;
        at = target.text[0] == '/' ? target : sl_path_join(folder.text, target.text);
    }
    return SL_OK;
}

/* No program can set the time of the last change, so this differs after any write, also one that
 * restores the size and the time of modification. The device is left out, since each host of a
 * shared file system numbers it in its own way. */
typedef struct {
    char text[128];
} file_state;

static file_state state_of(const struct stat *about) {
    file_state state;
    snprintf(state.text, sizeof state.text, "%llu:%lld:%lld.%09ld:%lld.%09ld",
             (unsigned long long)about->st_ino, (long long)about->st_size,
             (long long)about->st_mtim.tv_sec, about->st_mtim.tv_nsec,
             (long long)about->st_ctim.tv_sec, about->st_ctim.tv_nsec);
    return state;
}

/* A write within the same tick as the last would leave the state as it is, so the state may be
 * remembered only if that tick is over before hashing starts. The kernel's is at most 10 ms, and is
 * worth waiting out. File systems that keep no finer times may round to 2 s. */
static sl_status wait_out_tick(struct timespec changed, const sl_log *log, bool *over,
                               sl_error *error) {
    const double fine_tick = 0.02, coarse_tick = 2.02;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age =
        (double)(now.tv_sec - changed.tv_sec) + 1e-9 * (double)(now.tv_nsec - changed.tv_nsec);
    double left = (changed.tv_nsec % 10000000 == 0 ? coarse_tick : fine_tick) - age;
    *over = left <= fine_tick;
    return *over ? sl_wait(log, left, error) : SL_OK;
}

/* "" if there is no such place. */
static sl_path record_of(const identity *blob, int place, bool to_write) {
    if (place == IN_REPOSITORY)
        return sl_path_format("%s/.spanlink/verified/%s", blob->repository.text, blob->tag);
    if (place == IN_USER_CACHE)
        return sl_path_format("%s/spanlink/verified/%s", sl_user_cache_folder().text, blob->tag);
    const char *temporary = getenv("TMPDIR");
    sl_path folder =
        sl_path_format("%s/spanlink-verified-%lu", temporary && *temporary ? temporary : "/tmp",
                       (unsigned long)geteuid());
    if (to_write)
        mkdir(folder.text, 0700);
    struct stat about; /* another user may have made it first */
    bool is_private = lstat(folder.text, &about) == 0 && S_ISDIR(about.st_mode) &&
                      about.st_uid == geteuid() && !(about.st_mode & 077);
    return is_private ? sl_path_join(folder.text, blob->tag) : (sl_path){""};
}

static bool is_remembered(const identity *blob, const file_state *state) {
    for (int place = 0; place < PLACES; place++) {
        file_state recorded;
        sl_cache_note_read(record_of(blob, place, false).text, recorded.text, sizeof recorded.text);
        if (strcmp(recorded.text, state->text) == 0)
            return true;
    }
    return false;
}

/* If nothing can be written, the file is hashed again next time. */
static void remember(const identity *blob, const file_state *state) {
    for (int place = 0; place < PLACES; place++) {
        sl_path record = record_of(blob, place, true);
        if (record.text[0] &&
            sl_cache_note_write(record.text, state->text, &(sl_error){0}) == SL_OK)
            return;
    }
}

static sl_status check(const identity *blob, int file, const sl_log *log, bool *matches,
                       sl_error *error) {
    struct stat about;
    if (fstat(file, &about) != 0)
        return sl_fail(error, "cannot read: %s", strerror(errno));
    file_state state = state_of(&about);
    bool memorable = about.st_size >= REMEMBERED_FROM_BYTES;
    *matches = memorable && is_remembered(blob, &state);
    if (*matches)
        return SL_OK;
    if (memorable)
        SL_TRY(wait_out_tick(about.st_ctim, log, &memorable, error));
    SL_TRY(sl_digest_matches(file, blob->tag, log, matches, error));
    if (*matches && memorable)
        remember(blob, &state);
    return SL_OK;
}

/* A copy of the cache, as for a machine without a network, may turn its links into files. */
static void note_tag_of_link(const identity *blob) {
    sl_path snapshot = sl_path_parent(blob->link.text);
    if (sl_ends_with(sl_path_parent(snapshot.text).text, "/snapshots") &&
        !sl_is_file(tag_note_of(snapshot.text, basename(blob->link.text)).text))
        sl_blob_note_tag(blob->link.text, blob->tag, &(sl_error){0});
}

sl_status sl_blob_verify(const char *path, const sl_log *log, bool *damaged, sl_error *error) {
    identity blob = {0};
    *damaged = false;
    SL_TRY(identify(&blob, path, error));
    if (!sl_tag_is_hash(blob.tag))
        return SL_OK;
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return sl_fail(error, "%s: cannot open: %s", path, strerror(errno));
    bool matches;
    sl_status status = check(&blob, file, log, &matches, error);
    close(file);
    if (status == SL_ERROR)
        sl_error_prefix(error, "%s", path);
    SL_TRY(status);
    *damaged = !matches;
    if (*damaged)
        return sl_fail(error,
                       "%s: it does not have the hash that the hub gave for it (%s), so it is "
                       "damaged or was changed",
                       path, blob.tag);
    note_tag_of_link(&blob);
    return SL_OK;
}
