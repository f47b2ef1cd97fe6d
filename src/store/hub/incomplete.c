#include "store/hub/incomplete.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/digest.h"
#include "store/hub/cache_note.h"

enum { COPIED_AT_ONCE = 16 << 20, KEPT_SECONDS = 7 * 24 * 3600 };

/* SHARED is TAG.incomplete, which release 1.0.0 and older versions of huggingface_hub append to.
 * The newer ones have random names of their own, which are left alone. */
typedef enum { NO_PART, OURS, SHARED } part_kind;

typedef struct {
    sl_path path;
    part_kind kind;
    struct stat about;
} part;

/* A NULL tag stands for any. */
static part_kind kind_of(const char *name, const char *tag) {
    if ((tag && !sl_starts_with(name, tag)) || !sl_ends_with(name, SL_TEMPORARY_ENDING))
        return NO_PART;
    const char *mark = strstr(name, SL_TEMPORARY_MARK);
    const char *rest = tag ? name + strlen(tag) : mark ? mark : strchr(name, '.');
    if (rest == mark)
        return OURS;
    return strcmp(rest, SL_TEMPORARY_ENDING) == 0 ? SHARED : NO_PART;
}

static bool next_part(DIR *listing, const char *blobs, const char *tag, part *found) {
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        found->kind = kind_of(entry->d_name, tag);
        found->path = sl_path_join(blobs, entry->d_name);
        if (found->kind != NO_PART && lstat(found->path.text, &found->about) == 0 &&
            S_ISREG(found->about.st_mode))
            return true;
    }
    return false;
}

/* Opens it, or returns -1. Several writers may have mixed a shared part, which only a hash would
 * show. */
static int open_longest(const char *blob, int64_t size, part *longest) {
    sl_path blobs = sl_path_parent(blob);
    const char *tag = basename(blob);
    DIR *listing = opendir(blobs.text);
    *longest = (part){.kind = NO_PART};
    for (part found; next_part(listing, blobs.text, tag, &found);)
        if (found.about.st_size > longest->about.st_size && found.about.st_size <= size &&
            (found.kind == OURS || sl_tag_is_hash(tag)))
            *longest = found;
    if (listing)
        closedir(listing);
    return longest->kind == NO_PART ? -1 : open(longest->path.text, O_RDONLY | O_CLOEXEC);
}

static sl_status write_failure(const sl_incomplete *download, sl_error *error) {
    return sl_fail(error, "cannot write in %s: %s (HF_HUB_CACHE moves the cache)",
                   sl_path_parent(download->blob.text).text, strerror(errno));
}

/* Makes a new file, with the content of `source` unless that is -1. */
static sl_status create(sl_incomplete *download, int source, const sl_log *log, sl_error *error) {
    download->file = sl_create_temporary(download->blob.text, &download->path);
    if (download->file < 0)
        return write_failure(download, error);
    off_t position = 0;
    for (ssize_t copied = 1; source >= 0 && copied != 0;) {
        SL_TRY(sl_check_stop(log, error));
        copied = sendfile(download->file, source, &position, COPIED_AT_ONCE);
        if (copied < 0 && errno != EINTR)
            return write_failure(download, error);
    }
    return SL_OK;
}

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec > b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec > b.tv_nsec);
}

/* Our own processes survive the loss of their file's name. Others do not, so a shared part stays
 * if anyone has written to it since this download began. */
static void remove_other_parts(const sl_incomplete *download, bool shared_too) {
    sl_path blobs = sl_path_parent(download->blob.text);
    DIR *listing = opendir(blobs.text);
    for (part found; next_part(listing, blobs.text, basename(download->blob.text), &found);) {
        bool abandoned = shared_too && !is_later(found.about.st_mtim, download->created);
        if (strcmp(found.path.text, download->path.text) != 0 && (found.kind == OURS || abandoned))
            unlink(found.path.text);
    }
    if (listing)
        closedir(listing);
}

sl_status sl_incomplete_open(sl_incomplete *download, const char *blob, int64_t size,
                             const sl_log *log, sl_error *error) {
    *download = (sl_incomplete){.blob = sl_path_format("%s", blob)};
    part longest;
    int source = open_longest(blob, size, &longest);
    sl_status status = create(download, source, log, error);
    if (source >= 0)
        close(source);
    /* A copy that was cut short, as by a full disk, is still a start. */
    if (status == SL_STOPPED || download->file < 0)
        return status;
    struct stat about;
    if (fstat(download->file, &about) != 0)
        return write_failure(download, error);
    download->created = about.st_mtim;
    if (source >= 0)
        remove_other_parts(download, false);
    return SL_OK;
}

static bool take_name(const sl_incomplete *download) {
    return fsync(download->file) == 0 && rename(download->path.text, download->blob.text) == 0;
}

sl_status sl_incomplete_publish(sl_incomplete *download, const sl_log *log, sl_error *error) {
    while (!take_name(download)) {
        if (errno != ENOENT)
            return write_failure(download, error);
        int nameless = download->file; /* another process took it for abandoned */
        sl_status status = create(download, nameless, log, error);
        close(nameless);
        SL_TRY(status);
    }
    remove_other_parts(download, true);
    return SL_OK;
}

bool sl_incomplete_is_lost(const sl_incomplete *download) {
    struct stat about;
    return download->file >= 0 && fstat(download->file, &about) != 0 && errno == ESTALE;
}

void sl_incomplete_close(sl_incomplete *download) {
    if (download->file < 0)
        return;
    bool empty = lseek(download->file, 0, SEEK_END) <= 0;
    close(download->file);
    download->file = -1;
    if (empty)
        unlink(download->path.text);
}

void sl_incomplete_sweep(const char *blobs) {
    DIR *listing = opendir(blobs);
    for (part found; next_part(listing, blobs, NULL, &found);)
        if (time(NULL) - found.about.st_mtime > KEPT_SECONDS)
            unlink(found.path.text);
    if (listing)
        closedir(listing);
}
