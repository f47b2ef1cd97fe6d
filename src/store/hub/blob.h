/* Checks a file in the hub's cache against the hash that the hub gave for it. */
#ifndef SL_STORE_HUB_BLOB_H
#define SL_STORE_HUB_BLOB_H

#include "base/files.h"
#include "base/log.h"

/* Passes a file for which no hash is known, as any outside a cache is. A large file is hashed only
 * if it was touched since it last passed. `*damaged` tells a wrong hash from a failure to look, and
 * then the message leaves the way out to the caller. */
sl_status sl_blob_verify(const char *path, const sl_log *log, bool *damaged, sl_error *error);

/* Keeps the tag of a snapshot's file that is no link, and so does not lead to it. */
sl_status sl_blob_note_tag(const char *path, const char *tag, sl_error *error);

#endif
