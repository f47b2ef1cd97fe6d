#include "model/head/antecedents.h"

#include "base/array.h"

static sl_tensor kept_speakers(const sl_pass *pass, const sl_kept *kept) {
    if (!pass->model->config.model.speakers)
        return SL_ABSENT;
    sl_tensor of_words = sl_integers(pass, SL_FOR_PAIRS, pass->example->words, 1);
    sl_tensor of_spans = sl_integers(pass, SL_FOR_PAIRS, kept->spans.rows, 1);
    if (pass->example->speakers)
        SL_RUN(pass, upload, of_words, pass->example->speakers);
    else /* a document that names no speakers has one */
        SL_RUN(pass, zero, of_words);
    SL_RUN(pass, gather, of_spans, of_words, sl_column(kept->spans, SL_SPAN_START), SL_ABSENT);
    return of_spans;
}

/* Wc g + bc. Zeros follow its last row, since the rows become the columns of a product. */
static sl_tensor project(const sl_pass *pass, sl_tensor vectors) {
    int64_t k = vectors.rows;
    sl_tensor padded = sl_floats(pass, SL_FOR_PAIRS, sl_padded_width(k), vectors.columns);
    SL_RUN(pass, zero, sl_rows(padded, k, padded.rows - k));
    sl_linear_forward(pass, SL_FOR_PAIRS, sl_rows(padded, 0, k), vectors, pass->model->coarse);
    return sl_rows(padded, 0, k);
}

/* The tile's products with the spans from the start of its first document on, in the memory of
 * `room`. What is computed starts and ends with multiples of 8. */
static sl_tensor coarse_products(const sl_pass *pass, sl_tensor room, const sl_kept *kept,
                                 sl_tensor projected, sl_anaphors tile) {
    int64_t start = sl_anaphor_at(&tile, tile.first).first_span, end = tile.first + tile.count;
    int64_t first = start / SL_WIDTH_MULTIPLE * SL_WIDTH_MULTIPLE;
    sl_tensor products = sl_view(room, 0, tile.count, 0, sl_padded_width(end) - first);
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor anaphors =
        sl_as_activations(pass, SL_FOR_PAIRS, sl_rows(kept->vectors, tile.first, tile.count));
    SL_RUN(pass, matmul, products, anaphors, sl_rows(projected, first, products.columns),
           SL_TRANSPOSE_B);
    sl_pass_give_back(pass, mark);
    return sl_columns(products, start - first, end - start);
}

/* Works on a few anaphors at a time, so that no [k, k] matrix exists. The room for their products
 * suffices wherever a tile starts, since the mention threshold moves that. */
static void choose(const sl_pass *pass, const sl_kept *kept, const sl_pairs *pairs,
                   int64_t most_kept) {
    int64_t k = kept->spans.rows;
    int64_t rows = sl_min(sl_min(sl_divide_up(pass->tiling.pair_tile, 4), 2048), k);
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor speakers = kept_speakers(pass, kept), projected = SL_ABSENT, room = SL_ABSENT;
    if (pairs->projected.data) {
        projected =
            sl_as_activations(pass, SL_FOR_PAIRS, sl_rows(pairs->projected, 0, sl_padded_width(k)));
        int64_t columns = sl_min(SL_WIDTH_MULTIPLE + most_kept + rows, k);
        room = sl_floats(pass, SL_FOR_PAIRS, rows, sl_padded_width(columns));
    }
    for (int64_t first = 0; first < k; first += rows) {
        sl_anaphors tile = sl_some_anaphors(pairs->anaphors, first, sl_min(rows, k - first));
        sl_tensor products = room.data ? coarse_products(pass, room, kept, projected, tile) : room;
        SL_RUN(pass, choose_antecedents, sl_tile_pairs(pairs->list, tile),
               sl_tile_pairs(pairs->coarse, tile), tile, kept->scores, products, speakers);
    }
    sl_pass_give_back(pass, mark);
}

sl_pairs sl_antecedents_forward(const sl_pass *pass, const sl_kept *kept,
                                const sl_results *results) {
    const sl_model *model = pass->model;
    sl_pairs pairs = {.anaphors = results->anaphors, .list = results->pairs};
    pairs.coarse = sl_floats(pass, SL_FOR_PAIRS, pairs.list.rows, 1);
    pairs.d_coarse = sl_gradient_for(pass, SL_FOR_PAIRS, pairs.coarse);
    if (model->config.model.coarse_to_fine)
        pairs.projected = project(pass, kept->vectors);
    choose(pass, kept, &pairs, results->most_kept);
    return pairs;
}

void sl_antecedents_backward(const sl_pass *pass, const sl_kept *kept, const sl_pairs *pairs) {
    sl_tensor i = sl_column(pairs->list, SL_PAIR_ANAPHOR);
    sl_tensor j = sl_column(pairs->list, SL_PAIR_ANTECEDENT);
    SL_RUN(pass, scatter_add, kept->d_scores, i, 0, pairs->d_coarse, SL_ABSENT, SL_ABSENT);
    SL_RUN(pass, scatter_add, kept->d_scores, j, 0, pairs->d_coarse, SL_ABSENT, SL_ABSENT);
    if (!pairs->projected.data)
        return;
    SL_RUN(pass, scatter_add, kept->d_vectors, i, 0, pairs->projected, j, pairs->d_coarse);
    sl_tensor d_projected = pairs->projected; /* which was last needed above */
    SL_RUN(pass, zero, d_projected);
    SL_RUN(pass, scatter_add, d_projected, j, 0, kept->vectors, i, pairs->d_coarse);
    sl_linear_backward(pass, SL_FOR_PAIRS, kept->d_vectors, SL_ACCUMULATE, d_projected,
                       kept->vectors, pass->model->coarse);
}
