#include "model/head/mentions.h"

#include "base/array.h"
#include "model/head/scoring.h"

/* A span's vector is [start; end; width; attended]. */
typedef enum { START, END, ATTENDED, WORD_PARTS, WIDTH = WORD_PARTS } span_part;

static int64_t part_first(const sl_model *model, span_part part) {
    if (part == ATTENDED)
        return model->span_width - model->word_width;
    return (part == WIDTH ? 2 : part) * model->word_width;
}

static int64_t part_size(const sl_model *model, span_part part) {
    return part == WIDTH ? model->feature_width : model->word_width;
}

static sl_tensor vector_part(const sl_model *model, sl_tensor vectors, span_part part) {
    return sl_columns(vectors, part_first(model, part), part_size(model, part));
}

static sl_parameter first_layer_part(const sl_model *model, span_part part) {
    return sl_parameter_columns(model->mention_scorer.hidden[0].weight, part_first(model, part),
                                part_size(model, part));
}

sl_words sl_words_forward(const sl_pass *pass, sl_tensor vectors, sl_tensor d_vectors) {
    sl_linear attention = pass->model->word_attention;
    sl_tensor logits = sl_floats(pass, SL_FOR_SPANS, vectors.rows, 1);
    SL_RUN(pass, score, logits, vectors, attention.weight.value, attention.bias.value, SL_ABSENT);
    return (sl_words){vectors, d_vectors, logits, sl_gradient_for(pass, SL_FOR_SPANS, logits)};
}

void sl_words_backward(const sl_pass *pass, const sl_words *words) {
    sl_linear attention = pass->model->word_attention;
    sl_score_backward(pass, attention, words->d_logits, words->vectors);
    if (words->d_vectors.data)
        SL_RUN(pass, outer, words->d_vectors, words->d_logits, attention.weight.value,
               SL_ACCUMULATE);
}

static sl_span_sum sum_over(const sl_pass *pass, const sl_words *words, sl_tensor spans) {
    return (sl_span_sum){words->vectors, words->logits, spans, 0,
                         pass->model->config.model.max_span_width};
}

sl_tensor sl_span_vectors_forward(const sl_pass *pass, const sl_words *words, sl_tensor spans) {
    const sl_model *model = pass->model;
    sl_tensor vectors = sl_floats(pass, SL_FOR_SPANS, spans.rows, model->span_width);
    sl_span_sum sum = sum_over(pass, words, spans);
    SL_RUN(pass, gather, vector_part(model, vectors, START), words->vectors,
           sl_column(spans, SL_SPAN_START), SL_ABSENT);
    SL_RUN(pass, gather, vector_part(model, vectors, END), words->vectors,
           sl_column(spans, SL_SPAN_END), SL_ABSENT);
    SL_RUN(pass, gather, vector_part(model, vectors, WIDTH), model->widths.value,
           sl_column(spans, SL_SPAN_WIDTH), SL_ABSENT);
    SL_RUN(pass, span_sum_forward, vector_part(model, vectors, ATTENDED), &sum);
    return vectors;
}

void sl_span_vectors_backward(const sl_pass *pass, const sl_words *words, sl_tensor spans,
                              sl_tensor d_vectors) {
    const sl_model *model = pass->model;
    sl_mark mark = sl_pass_mark(pass);
    sl_span_sum sum = sum_over(pass, words, spans);
    sl_tensor scratch = sl_floats(pass, SL_FOR_SPANS, spans.rows, 2);
    if (words->d_vectors.data) {
        SL_RUN(pass, scatter_add, words->d_vectors, sl_column(spans, SL_SPAN_START), 0,
               vector_part(model, d_vectors, START), SL_ABSENT, SL_ABSENT);
        SL_RUN(pass, scatter_add, words->d_vectors, sl_column(spans, SL_SPAN_END), 0,
               vector_part(model, d_vectors, END), SL_ABSENT, SL_ABSENT);
    }
    SL_RUN(pass, scatter_add, model->widths.gradient, sl_column(spans, SL_SPAN_WIDTH), 0,
           vector_part(model, d_vectors, WIDTH), SL_ABSENT, SL_ABSENT);
    SL_RUN(pass, span_sum_backward, words->d_vectors, words->d_logits,
           vector_part(model, d_vectors, ATTENDED), &sum, scratch);
    sl_pass_give_back(pass, mark);
}

/* Goes through the candidates in order, and knows which document each is in. */
typedef struct {
    const sl_example *document;
    int64_t end_word;
} document_cursor;

static void mark_unlabelled(document_cursor *at, int32_t (*spans)[SL_SPAN_COLUMNS], int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        while (spans[i][SL_SPAN_START] >= at->end_word)
            at->end_word += (++at->document)->words;
        if (at->document->partly_labelled && spans[i][SL_SPAN_CLUSTER] == SL_NO_MENTION)
            spans[i][SL_SPAN_CLUSTER] = SL_UNLABELLED;
    }
}

static sl_tensor list_candidates(const sl_pass *pass) {
    enum { AT_ONCE = 4096 };
    int32_t listed[AT_ONCE][SL_SPAN_COLUMNS];
    int64_t total = pass->example->candidate_count;
    sl_tensor candidates = sl_integers(pass, SL_FOR_SPANS, total, SL_SPAN_COLUMNS);
    document_cursor at = {sl_pass_documents(pass), sl_pass_documents(pass)->words};
    for (int64_t first = 0; first < total && sl_backend_computes(pass->model->backend);
         first += AT_ONCE) {
        int64_t count = sl_min(AT_ONCE, total - first);
        sl_example_list_candidates(pass->example, first, count, listed);
        mark_unlabelled(&at, listed, count);
        SL_RUN(pass, upload, sl_rows(candidates, first, count), listed);
    }
    return candidates;
}

/* The scorer's first layer is linear in the parts of a span's vector. So a tile projects each of
 * its words three times, and a candidate's first layer is a sum of rows. */
typedef struct {
    sl_tensor words;                 /* the tile's, in the activation type */
    sl_tensor projected[WORD_PARTS]; /* F32 [its words, hidden_width] */
    sl_span_sum sum;
    sl_scoring scoring;
} candidate_tile;

static candidate_tile tile_forward(const sl_pass *pass, const sl_words *words, sl_tensor widths,
                                   sl_tensor spans, int64_t first, sl_tensor scores) {
    const sl_model *model = pass->model;
    int64_t widest = model->config.model.max_span_width;
    int64_t first_word = sl_candidate_start(pass->example, first);
    int64_t last_start = sl_candidate_start(pass->example, first + spans.rows - 1);
    int64_t count = sl_min(last_start + widest, pass->example->words) - first_word;
    candidate_tile tile;
    tile.words = sl_as_activations(pass, SL_FOR_SPANS, sl_rows(words->vectors, first_word, count));
    for (span_part part = 0; part < WORD_PARTS; part++) {
        tile.projected[part] = sl_floats(pass, SL_FOR_SPANS, count, widths.columns);
        sl_product_forward(pass, SL_FOR_SPANS, tile.projected[part], tile.words,
                           first_layer_part(model, part));
    }
    tile.sum = (sl_span_sum){tile.projected[ATTENDED], sl_rows(words->logits, first_word, count),
                             spans, first_word, widest};
    tile.scoring =
        sl_scoring_start(pass, &model->mention_scorer, SL_FOR_SPANS, SL_SITE_MENTION_SCORER, spans);
    SL_RUN(pass, span_layer, tile.scoring.hidden[0], tile.projected[START], tile.projected[END],
           widths, &tile.sum, sl_scoring_dropout(pass, &tile.scoring, 0));
    sl_scoring_forward(pass, &tile.scoring, scores, SL_ABSENT);
    return tile;
}

static void tile_backward(const sl_pass *pass, const sl_words *words, sl_tensor d_widths,
                          const candidate_tile *tile, sl_tensor d_scores) {
    sl_tensor spans = tile->sum.spans,
              gradient = sl_scoring_backward(pass, &tile->scoring, d_scores);
    int64_t first_word = tile->sum.first_word, count = tile->words.rows;
    sl_tensor d_words = sl_rows(words->d_vectors, first_word, count);
    sl_tensor d_projected = sl_floats(pass, SL_FOR_SPANS, count, gradient.columns);
    sl_tensor scratch = sl_floats(pass, SL_FOR_SPANS, spans.rows, 2);
    SL_RUN(pass, scatter_add, d_widths, sl_column(spans, SL_SPAN_WIDTH), 0, gradient, SL_ABSENT,
           SL_ABSENT);
    for (span_part part = 0; part < WORD_PARTS; part++) {
        SL_RUN(pass, zero, d_projected);
        if (part == ATTENDED)
            SL_RUN(pass, span_sum_backward, d_projected,
                   sl_rows(words->d_logits, first_word, count), gradient, &tile->sum, scratch);
        else
            SL_RUN(pass, scatter_add, d_projected,
                   sl_column(spans, part == START ? SL_SPAN_START : SL_SPAN_END), first_word,
                   gradient, SL_ABSENT, SL_ABSENT);
        sl_product_backward(pass, SL_FOR_SPANS, d_words, SL_ACCUMULATE, d_projected, tile->words,
                            first_layer_part(pass->model, part));
    }
}

/* Returns the scores' gradient. */
static sl_tensor add_mention_loss(const sl_pass *pass, const sl_results *results, sl_tensor scores,
                                  sl_tensor spans, int64_t first) {
    sl_tensor losses = sl_floats(pass, SL_FOR_SPANS, spans.rows, 1);
    sl_tensor d_scores = sl_floats(pass, SL_FOR_SPANS, spans.rows, 1);
    SL_RUN(pass, mention_loss, losses, d_scores, scores, sl_column(spans, SL_SPAN_CLUSTER),
           (float)pass->model->config.model.mention_loss, pass->gradient_scale);
    sl_results_add_losses(pass, results, losses, SL_DOCUMENT_CANDIDATE, first);
    return d_scores;
}

static void score_candidates(const sl_pass *pass, const sl_words *words, sl_tensor candidates,
                             sl_tensor scores, const sl_results *results) {
    const sl_model *model = pass->model;
    bool has_loss = model->config.model.mention_loss > 0;
    sl_mark mark = sl_pass_mark(pass);
    /* The widths' part of the first layer, with its bias. */
    sl_linear width_layer = {.weight = first_layer_part(model, WIDTH),
                             .bias = model->mention_scorer.hidden[0].bias};
    sl_tensor widths =
        sl_floats(pass, SL_FOR_SPANS, model->config.model.max_span_width, model->hidden_width);
    sl_tensor d_widths = has_loss ? sl_gradient_for(pass, SL_FOR_SPANS, widths) : SL_ABSENT;
    sl_linear_forward(pass, SL_FOR_SPANS, widths, model->widths.compute, width_layer);
    for (int64_t first = 0, count; first < candidates.rows; first += count) {
        count = sl_min(pass->tiling.span_tile, candidates.rows - first);
        sl_mark before_tile = sl_pass_mark(pass);
        sl_tensor spans = sl_rows(candidates, first, count), own = sl_rows(scores, first, count);
        candidate_tile tile = tile_forward(pass, words, widths, spans, first, own);
        sl_tensor d_scores =
            has_loss ? add_mention_loss(pass, results, own, spans, first) : SL_ABSENT;
        if (d_widths.data)
            tile_backward(pass, words, d_widths, &tile, d_scores);
        sl_pass_give_back(pass, before_tile);
    }
    if (d_widths.data)
        sl_product_backward(pass, SL_FOR_SPANS, model->widths.gradient, SL_ACCUMULATE, d_widths,
                            model->widths.compute, width_layer.weight);
    sl_pass_give_back(pass, mark);
}

static void keep_best(const sl_pass *pass, const sl_words *words, const sl_results *results) {
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor candidates = list_candidates(pass);
    sl_tensor scores = sl_floats(pass, SL_FOR_SPANS, candidates.rows, 1);
    sl_tensor chosen = sl_integers(pass, SL_FOR_SPANS, results->spans.rows, 1);
    score_candidates(pass, words, candidates, scores, results);
    SL_RUN(pass, select_top, chosen, scores, results->anaphors.documents);
    SL_RUN(pass, gather, results->spans, candidates, chosen, SL_ABSENT);
    SL_RUN(pass, gather, results->mention_scores, scores, chosen, SL_ABSENT);
    if (results->outputs->candidate_scores)
        SL_RUN(pass, download, results->outputs->candidate_scores, scores);
    sl_pass_give_back(pass, mark);
}

static void list_given(const sl_pass *pass, sl_tensor spans) {
    enum { AT_ONCE = 4096 };
    int32_t listed[AT_ONCE][SL_SPAN_COLUMNS];
    const sl_example *document = sl_pass_documents(pass);
    int64_t own = 0, first_word = 0;
    for (int64_t first = 0; first < spans.rows && sl_backend_computes(pass->model->backend);
         first += AT_ONCE) {
        sl_tensor part = sl_rows(spans, first, sl_min(AT_ONCE, spans.rows - first));
        for (int64_t i = 0; i < part.rows; i++, own++) {
            for (; own == document->candidate_count; own = 0)
                first_word += document++->words;
            sl_example_list_given(document, own, &pass->model->config, listed[i]);
            listed[i][SL_SPAN_START] += (int32_t)first_word;
            listed[i][SL_SPAN_END] += (int32_t)first_word;
        }
        SL_RUN(pass, upload, part, listed);
    }
}

/* The mention scorer on some of the kept spans' whole vectors. */
static sl_scoring score_kept(const sl_pass *pass, sl_tensor scores, sl_tensor spans,
                             sl_tensor vectors) {
    const sl_scorer *scorer = &pass->model->mention_scorer;
    sl_scoring scoring =
        sl_scoring_start(pass, scorer, SL_FOR_SPANS, SL_SITE_MENTION_SCORER, spans);
    sl_activated_forward(pass, SL_FOR_SPANS, scoring.hidden[0], scoring.hidden[0], vectors,
                         &scorer->hidden[0], SL_RELU, sl_scoring_dropout(pass, &scoring, 0));
    sl_scoring_forward(pass, &scoring, scores, SL_ABSENT);
    return scoring;
}

/* A mention loss makes a score the log odds that the span is a mention. A given span is one, so its
 * score is at least 0. */
static void score_given(const sl_pass *pass, const sl_kept *kept) {
    for (int64_t first = 0, count; first < kept->spans.rows; first += count) {
        count = sl_min(pass->tiling.span_tile, kept->spans.rows - first);
        sl_mark mark = sl_pass_mark(pass);
        sl_tensor scores = sl_rows(kept->scores, first, count);
        score_kept(pass, scores, sl_rows(kept->spans, first, count),
                   sl_as_activations(pass, SL_FOR_SPANS, sl_rows(kept->vectors, first, count)));
        if (pass->model->config.model.mention_loss > 0)
            SL_RUN(pass, activation_forward, scores, scores, sl_zeros(pass, SL_FOR_SPANS, 1, 1),
                   SL_RELU, SL_NO_DROPOUT);
        sl_pass_give_back(pass, mark);
    }
}

sl_kept sl_mentions_forward(const sl_pass *pass, const sl_words *words, sl_results *results) {
    if (pass->example->has_given)
        list_given(pass, results->spans);
    else
        keep_best(pass, words, results);
    sl_results_apply_threshold(pass, results);

    sl_kept kept = {.spans = results->spans, .scores = results->mention_scores};
    kept.vectors = sl_span_vectors_forward(pass, words, kept.spans);
    if (pass->example->has_given)
        score_given(pass, &kept);
    kept.d_vectors = sl_gradient_for(pass, SL_FOR_SPANS, kept.vectors);
    kept.d_scores = sl_gradient_for(pass, SL_FOR_SPANS, kept.scores);
    return kept;
}

/* Runs the mention scorer again for the kept spans alone, with the masks they had as candidates. */
static void kept_scores_backward(const sl_pass *pass, const sl_kept *kept) {
    const sl_scorer *scorer = &pass->model->mention_scorer;
    for (int64_t first = 0, count; first < kept->spans.rows; first += count) {
        count = sl_min(pass->tiling.span_tile, kept->spans.rows - first);
        sl_mark mark = sl_pass_mark(pass);
        sl_tensor vectors =
            sl_as_activations(pass, SL_FOR_SPANS, sl_rows(kept->vectors, first, count));
        sl_scoring scoring = score_kept(pass, sl_floats(pass, SL_FOR_SPANS, count, 1),
                                        sl_rows(kept->spans, first, count), vectors);
        sl_tensor gradient =
            sl_scoring_backward(pass, &scoring, sl_rows(kept->d_scores, first, count));
        sl_product_backward(pass, SL_FOR_SPANS, sl_rows(kept->d_vectors, first, count),
                            SL_ACCUMULATE, gradient, vectors, scorer->hidden[0].weight);
        sl_pass_give_back(pass, mark);
    }
}

void sl_mentions_backward(const sl_pass *pass, const sl_words *words, const sl_kept *kept) {
    kept_scores_backward(pass, kept);
    sl_span_vectors_backward(pass, words, kept->spans, kept->d_vectors);
}
