#include "store/hub/cache_note.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

void sl_first_word(char *word, size_t size, const char *text) {
    text += strspn(text, " \t\r\n");
    snprintf(word, size, "%.*s", (int)strcspn(text, " \t\r\n"), text);
}

void sl_cache_note_read(const char *path, char *word, size_t size) {
    sl_path text = {""};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool was_read = file >= 0 && read(file, text.text, sizeof text.text - 1) >= 0;
    sl_first_word(word, size, was_read ? text.text : "");
    if (file >= 0)
        close(file);
}

int sl_create_temporary(const char *stem, sl_path *path) {
    uint64_t random_bits;
    if (getrandom(&random_bits, sizeof random_bits, 0) != sizeof random_bits)
        return -1;
    *path =
        sl_path_format("%s" SL_TEMPORARY_MARK "%016" PRIx64 SL_TEMPORARY_ENDING, stem, random_bits);
    return open(path->text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

sl_status sl_cache_note_write(const char *path, const char *word, sl_error *error) {
    SL_TRY(sl_make_folders(sl_path_parent(path).text, error));
    sl_path temporary;
    int file = sl_create_temporary(path, &temporary);
    bool written = file >= 0 && dprintf(file, "%s", word) >= 0 && fsync(file) == 0 &&
                   rename(temporary.text, path) == 0;
    sl_status status =
        written ? SL_OK : sl_fail(error, "%s: cannot write: %s", path, strerror(errno));
    if (file >= 0 && !written)
        unlink(temporary.text);
    if (file >= 0)
        close(file);
    return status;
}
