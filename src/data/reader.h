/* Reads documents one at a time from any supported form; docs/formats.md lists them. */
#ifndef SL_DATA_READER_H
#define SL_DATA_READER_H

#include "data/document.h"
#include "data/read/options.h"

typedef struct sl_reader sl_reader;

/* `path` is a file, a folder, or "-" for standard input. An unknown `from` is SL_ERROR_USAGE,
 * and so is the file that the results go to. On failure `*reader` is NULL. */
sl_status sl_reader_open(sl_reader **reader, const char *path, sl_read_options options,
                         sl_error *error);

/* Overwrites `*document` with the next one, which the caller frees. At the end and on failure it
 * is {0} and `*found` is false. After a failure, only close the reader. */
sl_status sl_reader_next(sl_reader *reader, sl_document *document, bool *found, sl_error *error);

/* From now on, a document that may take more memory than this to read is refused before it does,
 * with SL_ERROR_BUDGET. 0 is no limit. */
void sl_reader_limit(sl_reader *reader, int64_t bytes);

/* The memory that it holds for a large folder's listing. */
int64_t sl_reader_bytes(const sl_reader *reader);

void sl_reader_close(sl_reader *reader); /* takes NULL */

/* It may take the document over, by leaving {0} in its place. */
typedef sl_status sl_document_visitor(void *context, sl_document *document, sl_error *error);

/* Opens, reads to the end or the first failure, and closes. */
sl_status sl_read_each(const char *path, sl_read_options options, sl_document_visitor *visit,
                       void *context, sl_error *error);

#endif
