/* The records and their fields' offsets are those of PKWARE's APPNOTE.TXT, section 4.3. */
#include "store/weights/zip.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "store/digest.h"

enum { LOCAL_SIZE = 30, ENTRY_SIZE = 46, END_SIZE = 22, LOCATOR_SIZE = 20, END64_SIZE = 56 };
enum { COMMENT_LIMIT = 0xffff, ZIP64_FIELD = 1 };
enum { HEADER_POSITION, LENGTH, IS_PLAIN, CRC }; /* a listed member's fields */
#define IN_ZIP64_FIELD 0xffffffff

static sl_status damaged(sl_error *error) {
    return sl_fail(error, "the zip file's directory is damaged or cut off "
                          "(copy or download the file again)");
}

/* Negative if it is too large for any file. */
static int64_t number_at(const char *bytes, int width) {
    int64_t number = 0;
    memcpy(&number, bytes, (size_t)width);
    return number;
}

static sl_status find_in_tail(const sl_tensor_file *file, const char *tail, int64_t length,
                              sl_file_range *directory, sl_error *error) {
    int64_t end = length - END_SIZE;
    while (end >= 0 && memcmp(tail + end, "PK\5\6", 4) != 0)
        end--;
    if (end < 0)
        return damaged(error);
    *directory = (sl_file_range){number_at(tail + end + 16, 4), number_at(tail + end + 12, 4)};
    if (end < LOCATOR_SIZE || memcmp(tail + end - LOCATOR_SIZE, "PK\6\7", 4) != 0)
        return SL_OK;
    char record[END64_SIZE];
    SL_TRY(sl_tensor_file_read(file, number_at(tail + end - LOCATOR_SIZE + 8, 8), record,
                               sizeof record, error));
    *directory = (sl_file_range){number_at(record + 48, 8), number_at(record + 40, 8)};
    return memcmp(record, "PK\6\6", 4) == 0 && directory->length >= 0 ? SL_OK : damaged(error);
}

static sl_status find_directory(const sl_tensor_file *file, sl_file_range *directory,
                                sl_error *error) {
    int64_t length = sl_min(file->size, LOCATOR_SIZE + END_SIZE + COMMENT_LIMIT);
    char *tail = sl_allocate(length, 1);
    if (!tail)
        return sl_out_of_memory(error);
    sl_status status = sl_tensor_file_read(file, file->size - length, tail, length, error);
    if (status == SL_OK)
        status = find_in_tail(file, tail, length, directory, error);
    free(tail);
    return status;
}

/* The zip64 field holds, in order, those of the three numbers that did not fit in 32 bits. */
static void widen(const char *extra, int64_t length, int64_t numbers[3]) {
    for (int64_t at = 0; at + 4 <= length; at += 4 + number_at(extra + at + 2, 2)) {
        if (number_at(extra + at, 2) != ZIP64_FIELD)
            continue;
        int64_t next = at + 4;
        for (int i = 0; i < 3 && next + 8 <= length; i++)
            if (numbers[i] == IN_ZIP64_FIELD) {
                numbers[i] = number_at(extra + next, 8);
                next += 8;
            }
        return;
    }
}

static sl_status list_entries(const char *entry, int64_t left, json_t *members, sl_error *error) {
    while (left > 0) {
        if (left < ENTRY_SIZE || memcmp(entry, "PK\1\2", 4) != 0)
            return damaged(error);
        int64_t name_length = number_at(entry + 28, 2), extra_length = number_at(entry + 30, 2);
        int64_t size = ENTRY_SIZE + name_length + extra_length + number_at(entry + 32, 2);
        if (size > left)
            return damaged(error);
        const char *name = entry + ENTRY_SIZE, *name_end = name + name_length;
        const char *slash = memchr(name, '/', (size_t)name_length);
        /* The length, the packed length, and the position of the local header. */
        int64_t numbers[3] = {number_at(entry + 24, 4), number_at(entry + 20, 4),
                              number_at(entry + 42, 4)};
        widen(name_end, extra_length, numbers);
        bool plain = number_at(entry + 10, 2) == 0 && !(entry[8] & 1);
        char key[256];
        if (slash && name_end - slash < (int64_t)sizeof key) {
            snprintf(key, sizeof key, "%.*s", (int)(name_end - slash - 1), slash + 1);
            json_t *member = json_pack("[IIbI]", (json_int_t)numbers[2], (json_int_t)numbers[0],
                                       plain, (json_int_t)number_at(entry + 16, 4));
            if (json_object_set_new_nocheck(members, key, member) != 0)
                return sl_out_of_memory(error);
        }
        entry += size;
        left -= size;
    }
    return SL_OK;
}

sl_status sl_zip_list(const sl_tensor_file *file, json_t **members, sl_error *error) {
    sl_file_range directory = {0};
    *members = json_object();
    SL_TRY(find_directory(file, &directory, error));
    if (directory.length > SL_TENSOR_INDEX_LIMIT)
        return sl_fail(error, "the zip file's directory is over the limit of %s",
                       sl_label_bytes(SL_TENSOR_INDEX_LIMIT).text);
    char *entries = sl_allocate(directory.length, 1);
    sl_status status = entries && *members ? SL_OK : sl_out_of_memory(error);
    if (status == SL_OK)
        status = sl_tensor_file_read(file, directory.position, entries, directory.length, error);
    if (status == SL_OK)
        status = list_entries(entries, directory.length, *members, error);
    free(entries);
    return status;
}

sl_status sl_zip_locate(const sl_tensor_file *file, const json_t *members, const char *name,
                        sl_file_range *range, sl_error *error) {
    const json_t *member = json_object_get(members, name);
    if (!member)
        return sl_fail(error, "this zip file has no %s, so it is not a whole PyTorch file", name);
    if (!json_is_true(json_array_get(member, IS_PLAIN)))
        return sl_fail(error,
                       "%s is compressed or encrypted, which torch.save never does "
                       "(load the file in PyTorch and save it again)",
                       name);
    char header[LOCAL_SIZE];
    int64_t position = json_integer_value(json_array_get(member, HEADER_POSITION));
    SL_TRY(sl_tensor_file_read(file, position, header, sizeof header, error));
    range->position = position + LOCAL_SIZE + number_at(header + 26, 2) + number_at(header + 28, 2);
    range->length = json_integer_value(json_array_get(member, LENGTH));
    bool inside = range->length >= 0 && range->length <= file->size - range->position;
    return memcmp(header, "PK\3\4", 4) == 0 && inside ? SL_OK : damaged(error);
}

sl_status sl_zip_verify_member(const sl_tensor_file *file, const json_t *members, const char *name,
                               const sl_log *log, sl_error *error) {
    const json_t *member = json_object_get(members, name);
    json_int_t expected = json_integer_value(json_array_get(member, CRC));
    /* After torch.serialization.set_crc32_options(False), every CRC is 0. */
    if (expected == 0 || !json_is_true(json_array_get(member, IS_PLAIN)))
        return SL_OK;
    sl_file_range range;
    uint32_t found;
    SL_TRY(sl_zip_locate(file, members, name, &range, error));
    SL_TRY(sl_digest_crc32(fileno(file->stream), range.position, range.length, log, &found, error));
    if (found != expected)
        return sl_fail(
            error,
            "the file is damaged: %s in it does not have its checksum, a CRC-32 (copy or "
            "download it again)",
            name);
    return SL_OK;
}

sl_status sl_zip_verify(const sl_tensor_file *file, json_t *members, const sl_log *log,
                        sl_error *error) {
    const char *name;
    json_t *member;
    int64_t left = file->size; /* members that overlap could take without end */
    json_object_foreach(members, name, member) {
        int64_t length = json_integer_value(json_array_get(member, LENGTH));
        if (!json_is_true(json_array_get(member, IS_PLAIN)))
            continue;
        if (length < 0 || length > left)
            return damaged(error);
        left -= length;
        SL_TRY(sl_check_stop(log, error));
        SL_TRY(sl_zip_verify_member(file, members, name, log, error));
    }
    return SL_OK;
}
