/* Counts the memory that reading one text takes, against its source's budget. */
#ifndef SL_DATA_TEXT_ALLOWANCE_H
#define SL_DATA_TEXT_ALLOWANCE_H

#include "data/read/source.h"

typedef struct {
    sl_source *source; /* NULL is no limit */
    int64_t bytes;     /* taken so far */
} sl_allowance;

/* Call it before taking so many more bytes. A negative number gives some back. */
static inline sl_status sl_allowance_take(sl_allowance *allowance, int64_t bytes, sl_error *error) {
    allowance->bytes += bytes;
    return allowance->source ? sl_source_reserve(allowance->source, allowance->bytes, error)
                             : SL_OK;
}

#endif
