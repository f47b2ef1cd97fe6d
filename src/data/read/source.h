/* A file or standard input as a stream of UTF-8, whatever its compression and encoding. It reads
 * no further than it must, so a pipe's documents are answered as they arrive. */
#ifndef SL_DATA_READ_SOURCE_H
#define SL_DATA_READ_SOURCE_H

#include "base/log.h"
#include "data/slice.h"

typedef struct sl_source sl_source;

/* `path` is "-" for standard input. `name` is for messages, and must outlive the source. */
sl_status sl_source_open(sl_source **source, const char *path, const char *name, const sl_log *log,
                         sl_error *error);
void sl_source_close(sl_source *source);

/* Starts to count the memory that reading the next document takes. More than `room` is refused with
 * SL_ERROR_BUDGET before it is taken; 0 is no limit. */
void sl_source_begin_document(sl_source *source, int64_t room);

/* Says that reading the document is about to take so many bytes in all. */
sl_status sl_source_reserve(sl_source *source, int64_t bytes, sl_error *error);

/* Says that it is about to take so many bytes besides those for its text and its lines. */
sl_status sl_source_reserve_more(sl_source *source, int64_t bytes, sl_error *error);

/* The most that was reserved since the document began, or 0 if that is too little to matter. */
int64_t sl_source_reserved(const sl_source *source);

/* Shows all that is read but not yet skipped: at least `count` bytes, unless the input ends first.
 * The view lasts until the next call that reads. */
sl_status sl_source_peek(sl_source *source, int64_t count, sl_slice *ahead, sl_error *error);

void sl_source_skip(sl_source *source, int64_t count);

/* Shows the line that starts `*offset` bytes ahead, without its LF or CR, and moves the offset
 * past it. CRLF shows as a line and an empty one. At the end `line->bytes` is NULL. */
sl_status sl_source_peek_line(sl_source *source, int64_t *offset, sl_slice *line, sl_error *error);

/* Shows the next line, without its LF, CRLF or CR, which stays the next one until `*size` bytes are
 * skipped. At the end `line->bytes` is NULL. */
sl_status sl_source_next_line(sl_source *source, sl_slice *line, int64_t *size, sl_error *error);

/* The line, from 1, of the byte that is `offset` ahead. */
int64_t sl_source_line(const sl_source *source, int64_t offset);

/* The line at which reading or decoding failed, or 0. */
int64_t sl_source_failed_line(const sl_source *source);

#endif
