/* Files of one word in a cache that many processes share: a token, a commit, a tag. */
#ifndef SL_STORE_HUB_CACHE_NOTE_H
#define SL_STORE_HUB_CACHE_NOTE_H

#include "base/files.h"

/* Copies the text's first word. */
void sl_first_word(char *word, size_t size, const char *text);

/* The file's first word; "" if it cannot be read. It allocates nothing, so that a lack of memory
 * never passes for a missing file. */
void sl_cache_note_read(const char *path, char *word, size_t size);

/* Whole or not at all, making the folders that it needs. */
sl_status sl_cache_note_write(const char *path, const char *word, sl_error *error);

#define SL_TEMPORARY_MARK ".spanlink-"
#define SL_TEMPORARY_ENDING ".incomplete"

/* Creates and opens STEM.spanlink-RANDOM.incomplete, or returns -1 and sets errno. A process's id
 * would not do for the name, since those on other hosts and in other containers repeat it. */
int sl_create_temporary(const char *stem, sl_path *path);

#endif
