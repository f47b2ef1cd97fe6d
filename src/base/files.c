#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_names.h"

sl_path sl_path_format(const char *format, ...) {
    sl_path path;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    return path;
}

sl_path sl_path_join(const char *folder, const char *name) {
    return sl_path_format("%s%s%s", folder, sl_ends_with(folder, "/") ? "" : "/", name);
}

sl_path sl_path_parent(const char *path) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    while (length > 0 && path[length - 1] != '/')
        length--;
    if (length == 0)
        return sl_path_format(".");
    return sl_path_format("%.*s", (int)(length > 1 ? length - 1 : 1), path);
}

bool sl_is_file(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && !S_ISDIR(about.st_mode);
}

bool sl_is_folder(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

sl_status sl_make_folders(const char *path, sl_error *error) {
    sl_path prefix = sl_path_format("%s/", path);
    for (char *slash = prefix.text; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(prefix.text, 0777) != 0) {
            int cause = errno == EEXIST ? ENOTDIR : errno;
            if (!sl_is_folder(prefix.text))
                return sl_fail(error, "%s: cannot make this folder: %s", prefix.text,
                               strerror(cause));
        }
        *slash = '/';
    }
    return sl_is_folder(path) ? SL_OK : sl_fail(error, "\"%s\" cannot be a folder's name", path);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *walk) {
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

sl_status sl_remove_tree(const char *path, sl_error *error) {
    if (nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0 && errno != ENOENT)
        return sl_fail(error, "%s: cannot remove: %s", path, strerror(errno));
    return SL_OK;
}

sl_status sl_sync_folder(const char *path, sl_error *error) {
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* Some file systems cannot sync a folder, and say so with EINVAL. */
    bool synced = folder >= 0 && (fsync(folder) == 0 || errno == EINVAL);
    sl_status status =
        synced ? SL_OK : sl_fail(error, "%s: cannot sync: %s", path, strerror(errno));
    if (folder >= 0)
        close(folder);
    return status;
}

sl_status sl_read_file(const char *path, sl_text *text, sl_error *error) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return sl_fail(error, "%s: cannot open: %s", path,
                       errno == ENOMEM ? "out of memory" : strerror(errno));
    char block[1 << 14];
    size_t length;
    do {
        length = fread(block, 1, sizeof block, stream);
        sl_text_append(text, block, (int64_t)length);
    } while (length == sizeof block && !text->failed);
    sl_status status = SL_OK;
    if (ferror(stream))
        status = sl_fail(error, "%s: cannot read: %s", path, strerror(errno));
    else if (text->failed)
        status = sl_fail(error, "%s: out of memory: it is too large to hold", path);
    fclose(stream);
    return status;
}

static sl_status write_failure(const sl_output *output, sl_error *error) {
    return sl_fail(error, "%s: cannot write: %s", output->path.text, strerror(errno));
}

sl_status sl_output_open(sl_output *output, const char *path, sl_error *error) {
    struct stat about;
    bool exists = stat(path, &about) == 0, direct = exists && !S_ISREG(about.st_mode);
    *output = (sl_output){.path = sl_path_format("%s", path)};
    /* Write through a symbolic link instead of replacing it. */
    if (exists && !direct && !realpath(path, output->path.text))
        output->path = sl_path_format("%s", path);
    if (!direct)
        output->partial = sl_path_format("%s" SL_PARTIAL "-%ld", output->path.text, (long)getpid());
    do /* a named pipe waits here for its reader */
        output->stream = fopen(direct ? path : output->partial.text, "wbe");
    while (!output->stream && errno == EINTR);
    if (!output->stream)
        return write_failure(output, error);
    if (exists && !direct)
        fchmod(fileno(output->stream), about.st_mode & 0777);
    return SL_OK;
}

sl_status sl_output_write(sl_output *output, const void *bytes, int64_t length, sl_error *error) {
    if (length > 0 && fwrite(bytes, 1, (size_t)length, output->stream) != (size_t)length)
        return write_failure(output, error);
    return SL_OK;
}

sl_status sl_output_commit(sl_output *output, sl_error *error) {
    bool direct = !output->partial.text[0];
    if (fflush(output->stream) != 0 || ferror(output->stream) ||
        (!direct && fsync(fileno(output->stream)) != 0) ||
        (!direct && rename(output->partial.text, output->path.text) != 0)) {
        sl_status status = write_failure(output, error);
        sl_output_discard(output);
        return status;
    }
    fclose(output->stream);
    output->stream = NULL;
    return SL_OK;
}

void sl_output_discard(sl_output *output) {
    if (!output->stream)
        return;
    fclose(output->stream);
    output->stream = NULL;
    if (output->partial.text[0])
        unlink(output->partial.text);
}

sl_status sl_write_file(const char *path, const void *bytes, int64_t length, sl_error *error) {
    sl_output output;
    SL_TRY(sl_output_open(&output, path, error));
    sl_status status = sl_output_write(&output, bytes, length, error);
    if (status == SL_OK)
        status = sl_output_commit(&output, error);
    sl_output_discard(&output);
    return status;
}
