/* The files that come with spanlink: plug-ins, models and configs. */
#ifndef SL_BASE_SHIPPED_H
#define SL_BASE_SHIPPED_H

#include "base/files.h"

/* The first that exists of: `installed` under $SPANLINK_PREFIX; `in_build` from the folder of the
 * program or library that holds this code; `installed` under that folder's prefix; `installed`
 * under /usr/local and /usr, for a program that has the static library in it. If none does, it is
 * the first that was tried. */
sl_path sl_shipped_path(const char *in_build, const char *installed);

#endif
