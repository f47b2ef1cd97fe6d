#include "tests/support/imitated_amx.h"

#include <stdlib.h>

#include "kernels/cpu/vector/bf16_pairs.h"

enum { REGISTERS = 8, MOST_ROWS = 16, MOST_WORDS = 16 };

typedef struct {
    int rows, words;
    uint32_t data[MOST_ROWS][MOST_WORDS];
} tile_register;

static _Thread_local tile_register registers[REGISTERS];

static void require(bool holds) {
    if (!holds)
        abort();
}

static tile_register *configured(int number) {
    require(number < REGISTERS && registers[number].rows > 0);
    return &registers[number];
}

static void release(void) {
    memset(registers, 0, sizeof registers);
}

/* Byte 0 is the palette, 16 on each register's bytes a row, and 48 on its rows. All else is 0. */
static void configure(const void *shapes) {
    const uint8_t *bytes = shapes;
    release();
    for (int i = 0; i < 64; i++)
        require(bytes[i] == (i == 0) || (i >= 16 && i < 32) || (i >= 48 && i < 56));
    for (int i = 0; i < REGISTERS; i++) {
        int row_bytes = bytes[16 + 2 * i] | bytes[17 + 2 * i] << 8, rows = bytes[48 + i];
        require(row_bytes <= 4 * MOST_WORDS && row_bytes % 4 == 0 && rows <= MOST_ROWS);
        require((rows == 0) == (row_bytes == 0));
        registers[i] = (tile_register){.rows = rows, .words = row_bytes / 4};
    }
}

static void zero(int number) {
    memset(configured(number)->data, 0, sizeof registers[0].data);
}

static void load(int number, const void *first, int64_t stride) {
    tile_register *tile = configured(number);
    for (int r = 0; r < tile->rows; r++)
        memcpy(tile->data[r], (const char *)first + r * stride, 4 * (size_t)tile->words);
}

static void store(int number, void *first, int64_t stride) {
    const tile_register *tile = configured(number);
    for (int r = 0; r < tile->rows; r++)
        memcpy((char *)first + r * stride, tile->data[r], 4 * (size_t)tile->words);
}

static void add_products(int out, int left, int right) {
    tile_register *sums = configured(out), *a = configured(left), *b = configured(right);
    require(out != left && out != right && left != right);
    require(sums->rows == a->rows && sums->words == b->words && a->words == b->rows);
    for (int r = 0; r < sums->rows; r++) {
        for (int c = 0; c < sums->words; c += LANES) {
            floats *sum = (floats *)&sums->data[r][c];
            for (int k = 0; k < a->words; k++)
                *sum = add_pair_products(*sum, a->data[r][k], *(floats *)&b->data[k][c]);
        }
    }
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the intrinsics' names */
#define _tile_loadconfig configure
#define _tile_release release
#define _tile_zero zero
#define _tile_loadd load
#define _tile_stored store
#define _tile_dpbf16ps add_products
/* NOLINTEND(bugprone-reserved-identifier) */

#include "kernels/cpu/vector/amx.h"

void imitate_amx(sl_cpu *cpu) {
    static sl_number_format format;
    format = *cpu->formats[SL_PRECISION_BF16];
    format.multiply = multiply_on_amx;
    format.start = start_amx;
    format.stop = stop_amx;
    cpu->formats[SL_PRECISION_BF16] = &format;
}
