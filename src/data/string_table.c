#include "data/string_table.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/random.h"
#include "data/bounds.h"

sl_slice sl_string_table_at(const sl_string_table *names, int32_t number) {
    return (sl_slice){names->bytes.data + names->offsets[number],
                      names->offsets[number + 1] - names->offsets[number] - 1};
}

/* The slot that holds the name, or the empty one where it belongs. */
static int32_t *find_slot(const sl_string_table *names, sl_slice name) {
    sl_random hash = {0};
    for (int64_t i = 0; i < name.length; i++)
        hash.state = (hash.state ^ (uint8_t)name.bytes[i]) * 0x100000001b3u;
    for (uint64_t at = sl_random_next(&hash);; at++) {
        int32_t *slot = &names->table[at & (uint64_t)(names->table_size - 1)];
        if (!*slot || sl_slices_equal(sl_string_table_at(names, *slot - 1), name))
            return slot;
    }
}

int32_t sl_string_table_find(const sl_string_table *names, sl_slice name) {
    return names->count ? *find_slot(names, name) - 1 : -1;
}

static sl_status grow_table(sl_string_table *names, sl_error *error) {
    int64_t size = sl_max(16, 2 * names->table_size);
    int32_t *table = sl_allocate(size, sizeof *table);
    if (!table)
        return sl_out_of_memory(error);
    free(names->table);
    names->table = table;
    names->table_size = size;
    for (int32_t number = 0; number < names->count; number++)
        *find_slot(names, sl_string_table_at(names, number)) = number + 1;
    return SL_OK;
}

sl_status sl_string_table_number(sl_string_table *names, sl_slice name, int32_t *number,
                                 sl_error *error) {
    if (2 * (int64_t)names->count >= names->table_size)
        SL_TRY(grow_table(names, error));
    int32_t *slot = find_slot(names, name);
    if (!*slot) {
        if (names->bytes.length + name.length > SL_MOST_BYTES)
            return sl_fail(error, "the names here take more than the limit of %s; split the input",
                           sl_label_bytes(SL_MOST_BYTES).text);
        SL_TRY(SL_RESERVE(names->offsets, names->offset_capacity, names->count + 2, error));
        names->offsets[names->count] = (int32_t)names->bytes.length;
        sl_text_append(&names->bytes, name.bytes, name.length);
        sl_text_append(&names->bytes, "", 1);
        if (names->bytes.failed)
            return sl_out_of_memory(error);
        *slot = ++names->count;
        names->offsets[names->count] = (int32_t)names->bytes.length;
    }
    *number = *slot - 1;
    return SL_OK;
}

void sl_string_table_free(sl_string_table *names) {
    sl_text_free(&names->bytes);
    free(names->offsets);
    free(names->table);
    *names = (sl_string_table){0};
}
