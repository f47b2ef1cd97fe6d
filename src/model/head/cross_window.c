/* The remembered mentions go in front of the window's spans. With a limit of SL_EARLIER_MENTIONS
 * antecedents, each of the window's spans then has a row of exactly that many pairs, and the pair
 * scorer runs as it always does. Slots that are not in use are scored too, so that the shapes never
 * vary. */
#include "model/head/cross_window.h"

#include "base/array.h"
#include "model/head/pair_scorer.h"

static sl_tensor with_earlier(const sl_pass *pass, const float *earlier_one, sl_tensor own) {
    sl_tensor all = sl_floats(pass, SL_FOR_PAIRS, SL_EARLIER_MENTIONS + own.rows, own.columns);
    SL_RUN(pass, upload, sl_rows(all, 0, SL_EARLIER_MENTIONS), earlier_one);
    SL_RUN(pass, copy, sl_rows(all, SL_EARLIER_MENTIONS, own.rows), own, SL_NO_DROPOUT);
    return all;
}

static void list_pairs(const sl_pass *pass, sl_tensor list, const sl_pass_output *output) {
    enum { AT_ONCE = 64 };
    const sl_earlier_mentions *earlier = pass->earlier;
    const sl_example *example = pass->example;
    int32_t listed[AT_ONCE][SL_EARLIER_MENTIONS][SL_PAIR_COLUMNS];
    for (int64_t first = 0; first < output->kept_count; first += AT_ONCE) {
        int64_t count = sl_min(AT_ONCE, output->kept_count - first);
        for (int64_t i = first; i < first + count; i++) {
            int32_t speaker = sl_speaker_of(example, output->kept[i][SL_SPAN_START]);
            for (int32_t slot = 0; slot < SL_EARLIER_MENTIONS; slot++) {
                int32_t *pair = listed[i - first][slot];
                bool same =
                    pass->model->config.model.speakers && speaker == earlier->speakers[slot];
                int64_t distance = earlier->spans_before + i - earlier->spans[slot];
                pair[SL_PAIR_ANAPHOR] = (int32_t)(SL_EARLIER_MENTIONS + i);
                pair[SL_PAIR_ANTECEDENT] = slot;
                pair[SL_PAIR_FEATURE] = sl_distance_bucket((int32_t)sl_min(distance, INT32_MAX)) +
                                        (same ? SL_DISTANCE_BUCKETS : 0);
            }
        }
        SL_RUN(pass, upload,
               sl_rows(list, first * SL_EARLIER_MENTIONS, count * SL_EARLIER_MENTIONS), listed);
    }
}

/* As in choose_antecedents: m[i] + m[j], and with coarse_to_fine g[i] . (Wc g[j] + bc). */
static void coarse_scores(const sl_pass *pass, const sl_kept *kept, sl_tensor list,
                          sl_tensor coarse) {
    const sl_earlier_mentions *earlier = pass->earlier;
    sl_mark mark = sl_pass_mark(pass);
    sl_tensor mention = with_earlier(pass, earlier->scores, kept->scores);
    sl_tensor term = sl_floats(pass, SL_FOR_PAIRS, list.rows, 1);
    SL_RUN(pass, gather, coarse, mention, sl_column(list, SL_PAIR_ANAPHOR), SL_ABSENT);
    SL_RUN(pass, gather, term, mention, sl_column(list, SL_PAIR_ANTECEDENT), SL_ABSENT);
    SL_RUN(pass, add, coarse, term);
    if (pass->model->config.model.coarse_to_fine) {
        sl_tensor both = with_earlier(pass, earlier->projected, kept->vectors);
        SL_RUN(pass, pair_dots, term, both, both, list);
        SL_RUN(pass, add, coarse, term);
    }
    sl_pass_give_back(pass, mark);
}

void sl_cross_window_run(const sl_pass *pass, const sl_kept *kept, const sl_pairs *own,
                         sl_tensor spans, sl_pass_output *output) {
    SL_RUN(pass, download, output->vectors, spans);
    if (own->projected.data)
        SL_RUN(pass, download, output->projected, own->projected);
    if (pass->earlier->count == 0)
        return;
    sl_mark mark = sl_pass_mark(pass);
    static const int32_t starts[SL_DOCUMENT_COLUMNS] = {0};
    sl_anaphors one_document = {.documents = {.starts = starts, .count = 1},
                                .limit = SL_EARLIER_MENTIONS};
    sl_anaphors window = sl_some_anaphors(one_document, SL_EARLIER_MENTIONS, spans.rows);
    sl_pairs pairs = {.anaphors = sl_some_anaphors(one_document, 0, window.first + window.count)};
    int64_t count = pairs.anaphors.pair_count;
    pairs.list = sl_integers(pass, SL_FOR_PAIRS, count, SL_PAIR_COLUMNS);
    pairs.coarse = sl_floats(pass, SL_FOR_PAIRS, count, 1);
    sl_tensor scores = sl_floats(pass, SL_FOR_PAIRS, count, 1);
    list_pairs(pass, sl_tile_pairs(pairs.list, window), output);
    coarse_scores(pass, kept, sl_tile_pairs(pairs.list, window),
                  sl_tile_pairs(pairs.coarse, window));

    sl_pair_scorer scorer = sl_pair_scorer_start(
        pass, &pairs, 0, with_earlier(pass, pass->earlier->vectors, spans), SL_ABSENT);
    sl_pair_scorer_forward(pass, &scorer);
    for (int64_t first = window.first; first < pairs.anaphors.count;) {
        sl_anaphors tile = sl_pair_tile_at(pass, &pairs, first);
        sl_mark before_tile = sl_pass_mark(pass);
        sl_pair_tile_forward(pass, &scorer, tile, scores);
        sl_pass_give_back(pass, before_tile);
        first += tile.count;
    }
    SL_RUN(pass, download, output->earlier_scores, sl_tile_pairs(scores, window));
    sl_pass_give_back(pass, mark);
}
