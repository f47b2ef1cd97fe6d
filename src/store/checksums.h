/* checksums.json: the size and CRC-32 of each file that was saved in a folder. */
#ifndef SL_STORE_CHECKSUMS_H
#define SL_STORE_CHECKSUMS_H

#include <jansson.h>

#include "base/files.h"
#include "base/log.h"

/* Lists every file that the folder holds. */
sl_status sl_checksums_write(const char *folder, sl_error *error);

/* These two set `*damaged` if they fail because of what the files hold, and not because memory ran
 * out or a file may not be read. Their messages leave the way out to the caller. */

/* `*list` is NULL if the folder has none. */
sl_status sl_checksums_read(const char *folder, json_t **list, bool *damaged, sl_error *error);

/* Fails unless the file is as its entry in the list says. */
sl_status sl_checksums_compare(const char *file, const json_t *entry, const sl_log *log,
                               bool *damaged, sl_error *error);

typedef enum {
    SL_LIST_REQUIRED, /* if the folder has a list, the file must be in it */
    SL_LIST_EXPECTED, /* a file that is there but not in the list gets a warning */
    /* For a file that was parsed whole, and that users edit. Another size is then no damage, and
     * gets only a warning. They may also take it out of the list. */
    SL_LIST_OPTIONAL,
    SL_LIST_FOREIGN, /* the list may be another program's, so only an entry of our form counts */
} sl_checksum_policy;

/* Checks a file against its folder's list, if there is one. A listed file must be there. */
sl_status sl_checksums_verify(const char *file, sl_checksum_policy policy, const sl_log *log,
                              sl_error *error);

#endif
