#include "model/head/pair_scorer.h"

#include "base/array.h"

enum { DISTANCE, SPEAKER, FEATURE_KINDS };

static int feature_kinds(const sl_model *model) {
    return model->config.model.speakers ? FEATURE_KINDS : 1;
}

static sl_parameter feature_embeddings(const sl_model *model, int kind) {
    return kind == DISTANCE ? model->distances : model->speakers;
}

static sl_tensor feature_columns(const sl_model *model, sl_tensor features, int kind) {
    int64_t size = model->feature_width;
    return sl_columns(features, kind * size, size);
}

static sl_parameter part_weight(const sl_model *model, int part) {
    sl_parameter weight = model->pair_scorer.hidden[0].weight;
    int64_t span = model->span_width;
    if (part == SL_PAIR_FEATURE)
        return sl_parameter_columns(weight, 3 * span, weight.value.columns - 3 * span);
    return sl_parameter_columns(weight, part == SL_PAIR_ANAPHOR ? 0 : span, span);
}

static void list_features(const sl_pass *pass, sl_pair_scorer *scorer) {
    const sl_model *model = pass->model;
    int32_t rows[2 * SL_DISTANCE_BUCKETS][FEATURE_KINDS];
    for (int32_t feature = 0; feature < 2 * SL_DISTANCE_BUCKETS; feature++) {
        rows[feature][DISTANCE] = feature % SL_DISTANCE_BUCKETS;
        rows[feature][SPEAKER] = feature / SL_DISTANCE_BUCKETS;
    }
    int64_t kinds = feature_kinds(model), count = kinds * SL_DISTANCE_BUCKETS;
    scorer->feature_rows = sl_integers(pass, SL_FOR_PAIRS, count, FEATURE_KINDS);
    scorer->features = sl_floats(pass, SL_FOR_PAIRS, count, kinds * model->feature_width);
    SL_RUN(pass, upload, scorer->feature_rows, rows);
    for (int kind = 0; kind < kinds; kind++)
        SL_RUN(pass, gather, feature_columns(model, scorer->features, kind),
               feature_embeddings(model, kind).value, sl_column(scorer->feature_rows, kind),
               SL_ABSENT);
}

static sl_tensor part_input(const sl_pair_scorer *scorer, int part) {
    return part == SL_PAIR_FEATURE ? scorer->features : scorer->spans;
}

sl_pair_scorer sl_pair_scorer_start(const sl_pass *pass, const sl_pairs *pairs, int order,
                                    sl_tensor spans, sl_tensor d_spans) {
    sl_pair_scorer scorer = {.pairs = pairs, .order = order, .spans = spans, .d_spans = d_spans};
    list_features(pass, &scorer);
    for (int part = 0; part < SL_PAIR_PARTS && d_spans.data; part++)
        scorer.d_parts[part] =
            sl_zeros(pass, SL_FOR_PAIRS, part_input(&scorer, part).rows, pass->model->hidden_width);
    return scorer;
}

void sl_pair_scorer_forward(const sl_pass *pass, sl_pair_scorer *scorer) {
    const sl_model *model = pass->model;
    sl_tensor *parts = scorer->parts;
    for (int part = 0; part < SL_PAIR_PARTS; part++) {
        sl_tensor in = part_input(scorer, part);
        parts[part] = sl_floats(pass, SL_FOR_PAIRS, in.rows, model->hidden_width);
        sl_product_forward(pass, SL_FOR_PAIRS, parts[part], in, part_weight(model, part));
    }
    /* Every pair has one row of features, so those rows carry the bias. */
    SL_RUN(pass, activation_forward, parts[SL_PAIR_FEATURE], parts[SL_PAIR_FEATURE],
           model->pair_scorer.hidden[0].bias.value, SL_IDENTITY, SL_NO_DROPOUT);
}

sl_anaphors sl_pair_tile_at(const sl_pass *pass, const sl_pairs *pairs, int64_t first) {
    int64_t low = 1, high = pairs->anaphors.count - first;
    while (low < high) {
        int64_t middle = (low + high + 1) / 2;
        if (sl_some_anaphors(pairs->anaphors, first, middle).pair_count <= pass->tiling.pair_tile)
            low = middle;
        else
            high = middle - 1;
    }
    return sl_some_anaphors(pairs->anaphors, first, low);
}

/* Every tile takes the memory of so many pairs, since the mention threshold moves their starts. */
static int64_t most_pairs_in_a_tile(const sl_pass *pass, const sl_anaphors *all) {
    int64_t of_one_anaphor = sl_min(all->limit, all->count);
    return sl_min(sl_max(pass->tiling.pair_tile, of_one_anaphor), all->pair_count);
}

sl_scoring sl_pair_scoring_start(const sl_pass *pass, int order, sl_tensor pairs) {
    return sl_scoring_start(pass, &pass->model->pair_scorer, SL_FOR_PAIRS,
                            sl_pair_scorer_site(order), pairs);
}

sl_pair_tile sl_pair_tile_open(const sl_pass *pass, const sl_pair_scorer *scorer,
                               sl_anaphors anaphors) {
    const sl_model *model = pass->model;
    sl_tensor pairs = sl_tile_pairs(scorer->pairs->list, anaphors);
    int64_t most = most_pairs_in_a_tile(pass, &scorer->pairs->anaphors);
    sl_tensor products = sl_activations(pass, SL_FOR_PAIRS, most, model->span_width);
    sl_pair_tile tile = {.anaphors = anaphors, .products = sl_rows(products, 0, pairs.rows)};
    tile.scoring = scorer->kept ? *scorer->kept
                                : sl_pair_scoring_start(pass, scorer->order,
                                                        sl_rows(scorer->pairs->list, 0, most));
    tile.scoring.places = pairs;
    for (int64_t layer = 0; layer < model->config.model.hidden_layers; layer++)
        tile.scoring.hidden[layer] =
            sl_rows(tile.scoring.hidden[layer], scorer->kept ? anaphors.first_pair : 0, pairs.rows);
    SL_RUN(pass, pair_products_forward, tile.products, scorer->spans, pairs);
    return tile;
}

sl_pair_tile sl_pair_tile_forward(const sl_pass *pass, const sl_pair_scorer *scorer,
                                  sl_anaphors anaphors, sl_tensor scores) {
    const sl_model *model = pass->model;
    sl_pair_tile tile = sl_pair_tile_open(pass, scorer, anaphors);
    sl_tensor pairs = tile.scoring.places, first_layer = tile.scoring.hidden[0];
    sl_product_forward(pass, SL_FOR_PAIRS, first_layer, tile.products, model->pair_products);
    SL_RUN(pass, pair_layer, first_layer, scorer->parts[SL_PAIR_ANAPHOR],
           scorer->parts[SL_PAIR_ANTECEDENT], scorer->parts[SL_PAIR_FEATURE], pairs,
           sl_scoring_dropout(pass, &tile.scoring, 0));
    sl_scoring_forward(pass, &tile.scoring, sl_tile_pairs(scores, anaphors),
                       sl_tile_pairs(scorer->pairs->coarse, anaphors));
    return tile;
}

void sl_pair_tile_backward(const sl_pass *pass, const sl_pair_scorer *scorer,
                           const sl_pair_tile *tile, sl_tensor d_scores) {
    sl_tensor pairs = tile->scoring.places, d_products = tile->products;
    sl_tensor gradient =
        sl_scoring_backward(pass, &tile->scoring, sl_tile_pairs(d_scores, tile->anaphors));
    for (int part = 0; part < SL_PAIR_PARTS; part++)
        SL_RUN(pass, scatter_add, scorer->d_parts[part], sl_column(pairs, part), 0, gradient,
               SL_ABSENT, SL_ABSENT);
    sl_product_backward(pass, SL_FOR_PAIRS, d_products, 0, gradient, tile->products,
                        pass->model->pair_products);
    SL_RUN(pass, pair_products_backward, scorer->d_spans, d_products, scorer->spans, pairs);
}

void sl_pair_scorer_backward(const sl_pass *pass, const sl_pair_scorer *scorer) {
    const sl_model *model = pass->model;
    for (int part = SL_PAIR_ANAPHOR; part <= SL_PAIR_ANTECEDENT; part++)
        sl_product_backward(pass, SL_FOR_PAIRS, scorer->d_spans, SL_ACCUMULATE,
                            scorer->d_parts[part], scorer->spans, part_weight(model, part));
    sl_tensor d_features = scorer->features;
    sl_product_backward(pass, SL_FOR_PAIRS, d_features, 0, scorer->d_parts[SL_PAIR_FEATURE],
                        scorer->features, part_weight(model, SL_PAIR_FEATURE));
    for (int kind = 0; kind < feature_kinds(model); kind++)
        SL_RUN(pass, scatter_add, feature_embeddings(model, kind).gradient,
               sl_column(scorer->feature_rows, kind), 0, feature_columns(model, d_features, kind),
               SL_ABSENT, SL_ABSENT);
}
