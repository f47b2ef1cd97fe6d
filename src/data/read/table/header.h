/* Finds a table's header and its separator, and tells a table from prose. */
#ifndef SL_DATA_READ_TABLE_HEADER_H
#define SL_DATA_READ_TABLE_HEADER_H

#include "data/read/table/row.h"

typedef struct {
    sl_row row;
    sl_row_style style;
    bool has_field;
    bool has_title; /* there are rows above it */
} sl_header;

/* The first row that has a cell named `field`, below any title. Failing that, the likeliest header.
 * It skips nothing. Free its row even after a failure. */
sl_status sl_find_header(sl_header *header, sl_source *source, const char *field, sl_error *error);

/* Whether the first row has several cells, one of them "text". It reads no further. */
sl_status sl_has_text_column(sl_source *source, bool *has_one, sl_error *error);

/* Whether the first rows all have the same number of cells, as prose does not. */
sl_status sl_looks_like_table(sl_source *source, bool *is_one, sl_error *error);

#endif
