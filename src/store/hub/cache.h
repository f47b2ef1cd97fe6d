/* A repository's folder in the hub's cache, and putting a file into it. */
#ifndef SL_STORE_HUB_CACHE_H
#define SL_STORE_HUB_CACHE_H

#include "store/hub/client.h"

enum { SL_LONGEST_HUB_NAME = 200 };

typedef struct {
    char name[SL_LONGEST_HUB_NAME + 1];
    const char *revision;
    sl_path folder, locks, reference; /* the last holds a branch's or a tag's commit */
    char commit[SL_COMMIT_SIZE];      /* "" while unknown */
    sl_hub_client client;
} sl_repository;

/* Splits NAME[@REVISION], which must outlast the repository, and says whether NAME is a hub name.
 */
bool sl_repository_take_name(sl_repository *repository, const char *name);

/* Finds its folder and, if the cache knows it, its commit. Fails if the revision cannot be one. */
sl_status sl_repository_find_cache(sl_repository *repository, sl_error *error);

/* Whether the revision is a commit's hash, and not a branch or a tag. */
bool sl_repository_is_pinned(const sl_repository *repository);

/* The commit's folders: of its files, and of the notes on those that it lacks. */
sl_path sl_repository_snapshot(const sl_repository *repository);
sl_path sl_repository_absences(const sl_repository *repository);

/* Puts the file into the snapshot, unless it is there. With `repair`, a file or a blob that is
 * there counts only if it has its hash. */
sl_status sl_repository_fetch(sl_repository *repository, const sl_hub_file *file, bool repair,
                              sl_error *error);

#endif
