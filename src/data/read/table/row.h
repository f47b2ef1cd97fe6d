/* One row of CSV or TSV, through libcsv. */
#ifndef SL_DATA_READ_TABLE_ROW_H
#define SL_DATA_READ_TABLE_ROW_H

#include "base/text.h"
#include "data/read/source.h"

typedef struct {
    char separator; /* NUL for a table of one column */
    bool trims;     /* spaces around a cell are no part of it */
} sl_row_style;

/* Start from {0}. It serves row after row. */
typedef struct {
    sl_text bytes;   /* every cell, each followed by a NUL */
    int64_t *starts; /* [count] into bytes */
    int64_t count, capacity;
    int64_t filled;     /* cells that are not blank */
    int64_t start, end; /* its bytes, as offsets into what the source shows */
    bool is_misquoted;  /* then it is just one line, and its cells are a guess */
} sl_row;

/* Shows the first row from `offset` on that is no blank line. At the end it has no cells. */
sl_status sl_row_peek(sl_row *row, sl_source *source, int64_t offset, sl_row_style style,
                      sl_error *error);

/* Reads its first line anew, with quotation marks as plain characters. */
sl_status sl_row_unquote(sl_row *row, sl_source *source, sl_row_style style, sl_error *error);

/* Empty past the last. A NUL follows it. */
sl_slice sl_row_cell(const sl_row *row, int64_t column);

void sl_row_free(sl_row *row);

#endif
