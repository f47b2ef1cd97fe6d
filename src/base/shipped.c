#include "base/shipped.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"

/* dladdr would give the name that the file was opened by, which may be relative or a link. */
static sl_path own_folder(void) {
    uintptr_t here = (uintptr_t)own_folder;
    sl_path folder = {"."};
    char line[PATH_MAX + 128], *rest;
    FILE *maps = fopen("/proc/self/maps", "re");
    while (maps && fgets(line, sizeof line, maps)) {
        bool holds = strtoull(line, &rest, 16) <= here && here < strtoull(rest + 1, NULL, 16);
        if (holds && strchr(line, '/')) {
            folder = sl_path_parent(strchr(line, '/'));
            break;
        }
    }
    if (maps)
        fclose(maps);
    return folder;
}

sl_path sl_shipped_path(const char *in_build, const char *installed) {
    const char *named = getenv("SPANLINK_PREFIX");
    sl_path folder = own_folder(), prefix = sl_path_parent(folder.text);
    const char *places[][2] = {{named, installed},
                               {folder.text, in_build},
                               {prefix.text, installed},
                               {"/usr/local", installed},
                               {"/usr", installed}};
    int first = named && *named ? 0 : 1;
    for (int i = first; i < SL_COUNT(places); i++) {
        sl_path path = sl_path_join(places[i][0], places[i][1]);
        if (access(path.text, F_OK) == 0)
            return path;
    }
    return sl_path_join(places[first][0], places[first][1]);
}
