/* Cuts a document into consecutive parts, each with its own mentions, in linear time. */
#ifndef SL_DATA_PARTS_H
#define SL_DATA_PARTS_H

#include "data/document.h"

typedef struct {
    int32_t first, last; /* the words of the current part; `last` is exclusive */
    /* The document, with only the mentions that start in that part, by start and so not grouped. */
    sl_document view;

    int32_t end;
    int64_t most, next_mention;
    bool begun;
    sl_clusters by_start;
} sl_parts;

/* Parts of the words before `end`, as sl_part_end cuts them. Close it even after a failure. */
sl_status sl_parts_open(sl_parts *parts, const sl_document *document, int32_t end, int64_t most,
                        sl_error *error);

/* Moves to the first or the next part. There is one even without words. */
bool sl_parts_next(sl_parts *parts);

void sl_parts_close(sl_parts *parts);

#endif
