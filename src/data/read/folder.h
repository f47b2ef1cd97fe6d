/* Chooses the files to read from a folder. */
#ifndef SL_DATA_READ_FOLDER_H
#define SL_DATA_READ_FOLDER_H

#include "base/text.h"
#include "data/read/options.h"

/* Start from {0}. */
typedef struct {
    sl_text bytes; /* each path within the folder, followed by a NUL */
    char **paths;  /* [count], into bytes */
    int64_t count;
} sl_file_list;

/* Lists the documents at any depth, in the order of their names' bytes. Warns of files that it
 * leaves out, and fails if none is left. A listing of more than the options' `room` is refused with
 * SL_ERROR_BUDGET before it is made. Free it even after a failure. */
sl_status sl_list_folder(const char *folder, const sl_read_options *options, sl_file_list *listing,
                         sl_error *error);

/* The most memory that the listing took, beyond the program's allowance for files. */
int64_t sl_file_list_bytes(const sl_file_list *listing);

void sl_file_list_free(sl_file_list *listing);

/* Whether the name ends in one of the `suffixes`, which are parted by spaces, or in that and ".gz",
 * in either case. */
bool sl_has_suffix(const char *name, const char *suffixes);

#define SL_JSON_ENDINGS ".jsonl .jsonlines .ndjson .json"
#define SL_TABLE_ENDINGS ".csv .tsv"
#define SL_MARKDOWN_ENDINGS ".md .markdown"
#define SL_HTML_ENDINGS ".html .htm .xhtml"

#endif
