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
} sl_string_table;

sl_status sl_string_table_number(sl_string_table *names, sl_slice name, int32_t *number,
                                 sl_error *error);

/* The name's number, or -1 if it has none yet. */
int32_t sl_string_table_find(const sl_string_table *names, sl_slice name);

sl_slice sl_string_table_at(const sl_string_table *names, int32_t number);
void sl_string_table_free(sl_string_table *names);

#endif
