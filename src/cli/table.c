#include "cli/table.h"

#include <stdio.h>
#include <utf8proc.h>

#include "base/array.h"
#include "data/slice.h"

/* A longer cell pushes the rest of its own line aside. */
enum { MOST_COLUMNS = 16, MOST_WIDTH = 100, GAP = 2 };

static int64_t width_of(sl_slice cell) {
    int64_t width = 0;
    while (cell.length > 0) {
        int32_t point;
        int64_t size = utf8proc_iterate((const uint8_t *)cell.bytes, cell.length, &point);
        width += utf8proc_charwidth(point);
        cell = sl_slice_from(cell, sl_max(size, 1));
    }
    return width;
}

/* Removes a line from the table, and returns the number of its cells. */
static int take_row(sl_slice *table, sl_slice cells[MOST_COLUMNS]) {
    int count = 0;
    do
        cells[count++] = sl_slice_until(table, "\t\n");
    while (sl_slice_skip(table, "\t") && count < MOST_COLUMNS);
    sl_slice_skip(table, "\n");
    return count;
}

static void print_row(const sl_slice *cells, int count, const int64_t *widths) {
    for (int column = 0; column < count; column++) {
        int padding = (int)sl_max(widths[column] - width_of(cells[column]), 0);
        if (column > 0)
            printf("%*s", GAP + padding, "");
        fwrite(cells[column].bytes, 1, (size_t)cells[column].length, stdout);
        if (column == 0 && count > 1)
            printf("%*s", padding, "");
    }
    putchar('\n');
}

sl_status sl_print_table(sl_text *table, sl_error *error) {
    sl_status status = table->failed ? sl_out_of_memory(error) : SL_OK;
    sl_slice all = {table->data, table->failed ? 0 : table->length}, cells[MOST_COLUMNS];
    int64_t widths[MOST_COLUMNS] = {0};
    for (sl_slice rest = all; rest.length > 0;) {
        int count = take_row(&rest, cells);
        for (int column = 0; count > 1 && column < count; column++) {
            int64_t width = width_of(cells[column]);
            if (width <= MOST_WIDTH)
                widths[column] = sl_max(widths[column], width);
        }
    }
    for (sl_slice rest = all; rest.length > 0;)
        print_row(cells, take_row(&rest, cells), widths);
    sl_text_free(table);
    return status;
}
