/* Numbers distinct strings from 0, in the order in which they are first seen. */
#ifndef SL_DATA_STRING_TABLE_H
#define SL_DATA_STRING_TABLE_H

#include "base/text.h"
#include "data/slice.h"

/* Start from {0}. */
typedef struct {
    sl_text bytes;    /* every name, each followed by a NUL */
    int32_t *offsets; /* [count + 1] into bytes */
    int32_t *table;   /* open addressing: a name's number plus one, or 0 */
    int64_t offset_capacity, table_size;
    int32_t count;
} sl_names;

sl_status sl_names_number(sl_names *names, sl_slice name, int32_t *number, sl_error *error);
sl_slice sl_names_at(const sl_names *names, int32_t number);
void sl_names_free(sl_names *names);

#endif
