/* Finds where a zip file's members lie, so that they can be read in place. libarchive only streams
 * their content. */
#ifndef SL_STORE_WEIGHTS_ZIP_H
#define SL_STORE_WEIGHTS_ZIP_H

#include "store/weights/tensor_file.h"

typedef struct {
    int64_t position, length; /* in bytes */
} sl_file_range;

/* Lists the members by their names within the top folder. The caller releases `*members`, after a
 * failure too. */
sl_status sl_zip_list(const sl_tensor_file *file, json_t **members, sl_error *error);

/* The range lies within the file. A missing or compressed member is an error. */
sl_status sl_zip_locate(const sl_tensor_file *file, const json_t *members, const char *name,
                        sl_file_range *range, sl_error *error);

/* Compares a member, or all of them, with the CRC-32 in the directory. */
sl_status sl_zip_verify_member(const sl_tensor_file *file, const json_t *members, const char *name,
                               const sl_log *log, sl_error *error);
sl_status sl_zip_verify(const sl_tensor_file *file, json_t *members, const sl_log *log,
                        sl_error *error);

#endif
