/* Products in bf16: both operands are rounded as they are packed, and the sums are float32. */
#include "kernels/cpu/vector/bf16_pairs.h"

#include "kernels/cpu/vector/transpose.h"

static sl_tensor pairs_in(void *first, int64_t rows, int64_t columns, int64_t stride) {
    return (sl_tensor){first, rows, columns, stride, SL_F32};
}

static bf16_pair *line_of(const sl_strip *s, int64_t panel, int64_t column) {
    return (bf16_pair *)(s->first_panel + panel * s->panel_bytes) +
           (s->first + column) / 2 * SL_PANEL_ROWS;
}

static void pack(char *panel, int64_t first, sl_tensor rows) {
    const sl_strip s = {.first_panel = panel};
    float spare[SL_BF16_DEPTH];
    bf16_pair square[SL_PANEL_ROWS][BLOCK_PAIRS];
    for (int64_t c = 0; c < rows.columns; c += SL_BF16_DEPTH) {
        for (int64_t r = 0; r < rows.rows; r++)
            pair_neighbours(square[r],
                            padded(row_of(rows, r) + c, rows.columns - c, spare, SL_BF16_DEPTH));
        transpose(pairs_in(line_of(&s, 0, c) + first, BLOCK_PAIRS, rows.rows, SL_PANEL_ROWS),
                  pairs_in(square, rows.rows, BLOCK_PAIRS, BLOCK_PAIRS));
    }
}

static void pack_transposed(const sl_strip *s, sl_tensor columns) {
    static const float zeros[SL_PANEL_ROWS];
    float spare[2][SL_PANEL_ROWS];
    for (int64_t first = 0; first < columns.columns; first += SL_PANEL_ROWS) {
        bf16_pair *line = line_of(s, first / SL_PANEL_ROWS, 0);
        for (int64_t k = 0; k < sl_round_up(columns.rows, SL_BF16_DEPTH); k += 2) {
            const float *two[] = {zeros, zeros};
            for (int i = 0; i < 2 && k + i < columns.rows; i++)
                two[i] = padded(row_of(columns, k + i) + first, columns.columns - first, spare[i],
                                SL_PANEL_ROWS);
            pair_rows(line + k / 2 * SL_PANEL_ROWS, two[0], two[1]);
        }
    }
}

static void prepare(char *prepared, const float *const *rows, int64_t depth) {
    input_block *out = (input_block *)prepared;
    float spare[SL_BF16_DEPTH];
    for (int64_t c = 0; c < depth; c += SL_BF16_DEPTH, out++)
        for (int r = 0; r < TILE_ROWS; r++)
            pair_neighbours((*out)[r], padded(rows[r] + c, depth - c, spare, SL_BF16_DEPTH));
}

#ifdef __AMX_BF16__
#include "kernels/cpu/vector/amx.h"
#else
INLINE void multiply_pairs(sl_tile_target to, const input_block *in, sl_strip s,
                           const char *upcoming, int vectors) {
    enum { AT_ONCE = 4 }; /* pairs; the zeros after the last column fill the last round */
    const char *line = (const char *)line_of(&s, 0, 0);
    tile_sums sums;
    EACH_SUM (r, TILE_ROWS, v, vectors)
        sums[r][v] = (floats){0};
    for (uint64_t pair = 0; 2 * pair < (uint64_t)s.depth; pair += AT_ONCE) {
        const bf16_pair *inputs = in[pair / BLOCK_PAIRS][0] + pair % BLOCK_PAIRS;
        prefetch_lines(upcoming + pair * (CACHE_LINE / 2), 2);
        UNROLLED
        for (int step = 0; step < AT_ONCE; step++, line += CACHE_LINE) {
            floats weights[TILE_VECTORS];
            UNROLLED
            for (int v = 0; v < vectors; v++)
                weights[v] = weights_at(line, s.panel_bytes, v);
            EACH_SUM (r, TILE_ROWS, v, vectors)
                sums[r][v] =
                    add_pair_products(sums[r][v], inputs[r * BLOCK_PAIRS + step], weights[v]);
        }
    }
    store_sums(to, sums, TILE_ROWS, vectors);
}

static void multiply(const sl_tile_target *to, const char *prepared, const sl_strip *s,
                     const char *upcoming) {
    WITH_CONSTANT_VECTORS(s->panels, multiply_pairs, *to, (const input_block *)prepared, *s,
                          upcoming);
}
#endif

const sl_number_format SL_FORMAT(bf16, SL_INSTRUCTION_SET) = {
    .prepared_bytes = SL_DEPTH_MULTIPLE * sizeof(uint16_t),
    .fetches_per_panel = 2,
    .pack = pack,
    .pack_transposed = pack_transposed,
    .prepare = prepare,
#ifdef __AMX_BF16__
    .multiply = multiply_on_amx,
    .start = start_amx,
    .stop = stop_amx
#else
    .multiply = multiply
#endif
};
