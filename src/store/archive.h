/* AllenNLP's model.tar.gz, and tarballs of our own model folders. */
#ifndef SL_STORE_ARCHIVE_H
#define SL_STORE_ARCHIVE_H

#include "base/files.h"

/* Whether this is a regular file that starts as a gzip or tar file does. */
bool sl_is_archive(const char *path);

/* In TMPDIR, or else /var/tmp. It has either the files or the folder. */
typedef struct {
    FILE *config, *weights; /* AllenNLP's. They have no names, so they go when the process does. */
    sl_path folder;
} sl_unpacked;

/* Unpacks a model's own files and nothing else; of a run, those in best/. After a failure
 * `*unpacked` is {0}. */
sl_status sl_archive_unpack(const char *path, sl_unpacked *unpacked, sl_error *error);

/* A path by which this process can open one of them. */
sl_path sl_unpacked_path(FILE *file);

void sl_unpacked_close(sl_unpacked *unpacked); /* leaves it {0} */

#endif
