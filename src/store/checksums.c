#include "store/checksums.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file_names.h"
#include "base/json.h"
#include "store/digest.h"

typedef struct {
    json_int_t bytes;
    char crc32[9];
} checksum;

static sl_status compute(const char *path, const sl_log *log, checksum *found, sl_error *error) {
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return sl_fail(error, "%s: cannot open: %s", path, strerror(errno));
    struct stat about = {0};
    uint32_t sum = 0;
    sl_status status = fstat(file, &about) == 0
                           ? sl_digest_crc32(file, 0, about.st_size, log, &sum, error)
                           : sl_fail(error, "cannot read: %s", strerror(errno));
    close(file);
    if (status == SL_ERROR)
        sl_error_prefix(error, "%s", path);
    found->bytes = about.st_size;
    snprintf(found->crc32, sizeof found->crc32, "%08" PRIx32, sum);
    return status;
}

sl_status sl_checksums_write(const char *folder, sl_error *error) {
    DIR *listing = opendir(folder);
    if (!listing)
        return sl_fail(error, "%s: cannot list: %s", folder, strerror(errno));
    sl_status status = SL_OK;
    json_t *files = json_object();
    for (const struct dirent *entry; (entry = readdir(listing));) {
        checksum found;
        if (entry->d_name[0] == '.')
            continue;
        SL_CHECK(compute(sl_path_join(folder, entry->d_name).text, NULL, &found, error));
        json_t *described = json_pack("{sIss}", "bytes", found.bytes, "crc32", found.crc32);
        if (json_object_set_new(files, entry->d_name, described) != 0)
            SL_CHECK(sl_out_of_memory(error));
    }
    status = sl_json_write(sl_path_join(folder, SL_CHECKSUMS).text, files, error);
done:
    json_decref(files);
    closedir(listing);
    return status;
}

sl_status sl_checksums_read(const char *folder, json_t **list, bool *damaged, sl_error *error) {
    sl_path path = sl_path_join(folder, SL_CHECKSUMS);
    *list = NULL;
    *damaged = false;
    if (!sl_is_file(path.text))
        return SL_OK;
    sl_text text = {0};
    json_error_t cause;
    sl_status status = sl_read_file(path.text, &text, error);
    if (status == SL_OK)
        status = sl_json_parse(sl_text_string(&text), text.length, JSON_REJECT_DUPLICATES, list,
                               &cause, error);
    sl_text_free(&text);
    if (status != SL_OK || json_is_object(*list))
        return status;
    *damaged = true;
    sl_error_set(error, "%s: it is damaged: %s", path.text,
                 *list ? "expected a JSON object" : cause.text);
    json_decref(*list);
    *list = NULL;
    return SL_ERROR;
}

static bool is_entry(const json_t *entry) {
    return json_is_integer(json_object_get(entry, "bytes")) &&
           json_is_string(json_object_get(entry, "crc32"));
}

sl_status sl_checksums_compare(const char *file, const json_t *entry, const sl_log *log,
                               bool *damaged, sl_error *error) {
    *damaged = true;
    if (!is_entry(entry))
        return sl_fail(
            error, "%s: " SL_CHECKSUMS " has no checksum for it, so that list is damaged", file);
    if (access(file, F_OK) != 0 && errno == ENOENT)
        return sl_fail(error, "%s: it is missing, though " SL_CHECKSUMS " lists it", file);
    *damaged = false;
    checksum found;
    SL_TRY(compute(file, log, &found, error));
    json_int_t bytes = json_integer_value(json_object_get(entry, "bytes"));
    if (found.bytes == bytes &&
        strcmp(found.crc32, json_string_value(json_object_get(entry, "crc32"))) == 0)
        return SL_OK;
    *damaged = true;
    sl_error_set(error, "%s: its size or checksum is not what was saved", file);
    if (found.bytes != bytes)
        sl_error_append(error, " (%s bytes, not %s)", sl_label_count(found.bytes).text,
                        sl_label_count(bytes).text);
    sl_error_append(error, ", so it is damaged or was changed");
    return SL_ERROR;
}

static sl_status verify_listed(const char *file, const json_t *list, sl_checksum_policy policy,
                               const sl_log *log, bool *damaged, sl_error *error) {
    const json_t *entry = json_object_get(list, basename(file));
    if (!entry && policy == SL_LIST_EXPECTED && sl_is_file(file))
        sl_warn(log, "%s is read, but was not saved with the model: " SL_CHECKSUMS " lacks it",
                file);
    if (policy == SL_LIST_FOREIGN ? !is_entry(entry) : !entry && policy != SL_LIST_REQUIRED)
        return SL_OK;
    struct stat about;
    if (policy == SL_LIST_OPTIONAL && is_entry(entry) && stat(file, &about) == 0 &&
        about.st_size != json_integer_value(json_object_get(entry, "bytes"))) {
        sl_warn(
            log,
            "%s was edited after it was saved; if on purpose, remove its entry from " SL_CHECKSUMS,
            file);
        return SL_OK;
    }
    return sl_checksums_compare(file, entry, log, damaged, error);
}

sl_status sl_checksums_verify(const char *file, sl_checksum_policy policy, const sl_log *log,
                              sl_error *error) {
    json_t *list;
    bool damaged;
    sl_path folder = sl_path_parent(file);
    sl_status status = sl_checksums_read(folder.text, &list, &damaged, error);
    if (damaged && policy == SL_LIST_FOREIGN) {
        sl_warn(log, "%s is not checked: %s", file, error->message);
        return SL_OK;
    }
    if (damaged)
        sl_error_append(error, "; copy it again, or remove it to go without checksums");
    if (!list)
        return status;
    status = verify_listed(file, list, policy, log, &damaged, error);
    json_decref(list);
    if (damaged)
        sl_error_append(error, "; copy it again, or if you changed it on purpose, remove %s%s",
                        policy == SL_LIST_OPTIONAL ? "its entry from " : "",
                        sl_path_join(folder.text, SL_CHECKSUMS).text);
    return status;
}
