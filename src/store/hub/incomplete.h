/* A download on its way to becoming a blob. Each process writes only to a file of its own, since
 * some shared file systems grant a lock to everyone who asks. It resumes by copying what another
 * left, so it need not know whether that one is still alive. */
#ifndef SL_STORE_HUB_INCOMPLETE_H
#define SL_STORE_HUB_INCOMPLETE_H

#include <time.h>

#include "base/files.h"
#include "base/log.h"

typedef struct {
    int file;
    sl_path path, blob;
    struct timespec created; /* by the file system's clock */
} sl_incomplete;

/* Starts from the longest part of the blob that was left behind, if it has at most `size` bytes.
 * Close it even after a failure. */
sl_status sl_incomplete_open(sl_incomplete *download, const char *blob, int64_t size,
                             const sl_log *log, sl_error *error);

/* Gives it the blob's name, in place of any file that has it, and removes the other parts. */
sl_status sl_incomplete_publish(sl_incomplete *download, const sl_log *log, sl_error *error);

/* On NFS, a file that another host removed can no longer be used. Then open another. */
bool sl_incomplete_is_lost(const sl_incomplete *download);

/* Leaves what was not published for a later download to start from. */
void sl_incomplete_close(sl_incomplete *download);

/* Removes the parts in a folder of blobs that nobody has added to for a week. */
void sl_incomplete_sweep(const char *blobs);

#endif
