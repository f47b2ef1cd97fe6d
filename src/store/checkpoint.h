/* Folders that are replaced in one step, and that can be checked to be whole. */
#ifndef SL_STORE_CHECKPOINT_H
#define SL_STORE_CHECKPOINT_H

#include "base/files.h"
#include "base/log.h"

/* Makes the empty folder PATH.partial, for the caller to fill. */
sl_status sl_checkpoint_begin(const char *path, sl_path *staging, sl_error *error);

/* If `outcome` is SL_OK, lists the staged files' checksums and puts the folder in PATH's place.
 * Otherwise it removes the staged folder and leaves PATH as it was. Returns the final status. */
sl_status sl_checkpoint_finish(const char *path, sl_status outcome, sl_error *error);

/* Clears up after a process that was killed between those two. */
sl_status sl_checkpoint_clean_up(const char *path, sl_error *error);

/* Fails, naming the file, unless every listed file has its size and checksum, and none of `needed`,
 * which ends in NULL, is there without being listed. `*damaged` tells that from a failure to look.
 */
sl_status sl_checkpoint_verify(const char *path, const char *const *needed, const sl_log *log,
                               bool *damaged, sl_error *error);

#endif
