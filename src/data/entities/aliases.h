/* The user's word on which names are one entity: a line for each, with tabs between its names. */
#ifndef SL_DATA_ENTITIES_ALIASES_H
#define SL_DATA_ENTITIES_ALIASES_H

#include "base/log.h"
#include "data/document.h"

typedef struct sl_aliases sl_aliases;

/* `path` outlives the result. Free that even after a failure. */
sl_status sl_aliases_read(sl_aliases **aliases, const char *path, const sl_log *log,
                          sl_error *error);
void sl_aliases_free(sl_aliases *aliases); /* takes NULL */

/* Joins the clusters that have one line's names, and parts a cluster that has two lines': each
 * other mention goes with the latest listed name in its cluster. Sets `given_names`, which the
 * caller frees. */
sl_status sl_aliases_apply(sl_aliases *aliases, sl_document *document, sl_error *error);

/* Warns of names that no document had. */
void sl_aliases_report(const sl_aliases *aliases, const sl_log *log);

#endif
