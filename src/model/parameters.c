#include "model/parameters.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"

enum { BLOCK_MULTIPLE = 128 };

sl_stem sl_stem_format(const char *format, ...) {
    sl_stem stem;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(stem.text, sizeof stem.text, format, arguments);
    va_end(arguments);
    return stem;
}

/* A parameter that has its memory, and no name yet. */
typedef struct {
    sl_parameter parameter;
    int64_t offset;
} placed;

static placed place(sl_declarer *d, int64_t rows, int64_t columns) {
    sl_tensor shape = {NULL, rows, columns, sl_padded_width(columns), SL_F32};
    placed taken = {
        {.value = sl_laid_out_like(shape, d->all.value, d->used),
         .compute = sl_laid_out_like(shape, d->all.compute, d->used),
         .gradient = sl_laid_out_like(shape, d->all.gradient, d->used - d->first_trained)},
        d->used};
    d->used += sl_round_up(rows * shape.stride, BLOCK_MULTIPLE);
    return taken;
}

sl_packed sl_declare_packed(sl_declarer *d, int64_t rows, int64_t columns) {
    if (!d->packs)
        return (sl_packed){0};
    sl_packed taken = {sl_column(d->all_packed, d->packed).data, rows, columns,
                       d->packed_precision};
    d->packed += sl_round_up(sl_packed_bytes(taken) / 4, BLOCK_MULTIPLE);
    return taken;
}

static sl_parameter name(sl_declarer *d, placed p, sl_stems stems, const char *suffix, int rank,
                         sl_start start, double spread) {
    if (d->named) {
        sl_named_parameter *named = &d->named[d->named_count];
        *named = (sl_named_parameter){.group = d->group,
                                      .rank = rank,
                                      .parameter = p.parameter,
                                      .offset = p.offset,
                                      .start = start,
                                      .spread = spread};
        snprintf(named->name, sizeof named->name, "%.70s.%.6s", stems.ours, suffix);
        if (stems.allennlp)
            snprintf(named->allennlp, sizeof named->allennlp, "%.70s.%.6s", stems.allennlp, suffix);
    }
    d->named_count++;
    return p.parameter;
}

sl_parameter sl_declare_matrix(sl_declarer *d, sl_stems stems, int64_t rows, int64_t columns,
                               sl_start start, double spread) {
    return name(d, place(d, rows, columns), stems, "weight", 2, start, spread);
}

sl_parameter sl_declare_bias(sl_declarer *d, sl_stems stems, int64_t width, sl_start start,
                             double spread) {
    return name(d, place(d, 1, width), stems, "bias", 1, start, spread);
}

void sl_declare_padding(sl_declarer *d, sl_padding padding) {
    if (d->named)
        d->named[d->named_count - 1].padding = padding;
}

sl_linear sl_declare_norm(sl_declarer *d, const char *stem, int64_t width) {
    sl_stems stems = {stem, NULL};
    sl_parameter gamma = name(d, place(d, 1, width), stems, "weight", 1, SL_START_ONE, 0);
    return (sl_linear){.weight = gamma, .bias = sl_declare_bias(d, stems, width, SL_START_ZERO, 0)};
}

sl_linear sl_declare_layer_linear(sl_declarer *d, const sl_layer_linear *described) {
    const int64_t out = described->out, in = described->in, all_out = described->part_count * out;
    placed weight = !d->packs || d->keeps_packed_values ? place(d, all_out, in) : (placed){0};
    weight.parameter.packed = sl_declare_packed(d, all_out, in);
    if (d->packs_transpose)
        weight.parameter.packed_transpose = sl_declare_packed(d, in, all_out);
    placed bias = place(d, 1, all_out);
    for (int64_t i = 0; i < described->part_count; i++) {
        sl_stems stems = {described->parts[i].text, NULL};
        placed rows = {sl_parameter_view(weight.parameter, i * out, out, 0, in),
                       weight.offset + i * out * weight.parameter.value.stride};
        rows.parameter.packed = weight.parameter.packed;
        rows.parameter.packed_transpose = weight.parameter.packed_transpose;
        if (!rows.parameter.value.data) /* it still tells the shape */
            rows.parameter.value = (sl_tensor){.rows = out, .columns = in};
        name(d, rows, stems, "weight", 2, SL_START_NORMAL, described->spread);
        if (d->named) {
            sl_named_parameter *named = &d->named[d->named_count - 1];
            snprintf(named->adapter, sizeof named->adapter, "%.47s", described->adapter.text);
            named->first_row = i * out;
        }
        placed columns = {sl_parameter_columns(bias.parameter, i * out, out),
                          bias.offset + i * out};
        name(d, columns, stems, "bias", 1, SL_START_ZERO, 0);
    }
    return (sl_linear){.weight = weight.parameter, .bias = bias.parameter};
}

/* `up` starts at zero, so that a new adapter changes nothing. */
void sl_declare_adapter(sl_declarer *d, sl_linear *linear, const sl_layer_linear *described) {
    sl_stems stems = {described->adapter.text, NULL};
    linear->down = name(d, place(d, d->adapter_rank, described->in), stems, "down", 2,
                        SL_START_UNIFORM, 1 / sqrt((double)described->in));
    linear->up = name(d, place(d, described->part_count * described->out, d->adapter_rank), stems,
                      "up", 2, SL_START_ZERO, 0);
    for (int64_t i = d->named_count - 2; d->named && i < d->named_count; i++)
        snprintf(d->named[i].adapter, sizeof d->named[i].adapter, "%.47s", described->adapter.text);
}
