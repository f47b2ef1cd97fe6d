#include "predict/decode.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"

sl_status sl_decode_create(sl_decoded *p, int64_t spans, int64_t slots, sl_error *error) {
    *p = (sl_decoded){.links = {.spans = sl_allocate(spans, sizeof *p->links.spans),
                                .slots = (int32_t)slots,
                                .antecedents = sl_allocate(spans * slots, sizeof(int32_t)),
                                .chosen = sl_allocate(spans, sizeof(int32_t))},
                      .mentions = sl_allocate(spans, sizeof *p->mentions),
                      .reported = sl_allocate(spans, sizeof *p->reported)};
    bool whole =
        p->links.spans && p->links.antecedents && p->links.chosen && p->mentions && p->reported;
    return whole ? SL_OK : sl_out_of_memory(error);
}

sl_status sl_decode_anchor_names(sl_decoded *p, const sl_document *document, sl_error *error) {
    if (!(p->names = sl_allocate(1, sizeof *p->names)))
        return sl_out_of_memory(error);
    p->names->document = document;
    return SL_OK;
}

void sl_decode_free(sl_decoded *p) {
    free(p->links.spans);
    free(p->links.antecedents);
    free(p->links.chosen);
    free(p->mentions);
    free(p->reported);
    free(p->names);
    *p = (sl_decoded){0};
}

/* One span's antecedents: those in its window, nearest first, and then the remembered ones. */
typedef struct {
    const sl_pass_output *output;
    const sl_earlier_mentions *earlier;
    int64_t row, spans_before, first_pair, own, count;
} choices;

static float score_of(const choices *c, int64_t choice) {
    return choice < c->own
               ? c->output->scores[c->first_pair + choice]
               : c->output->earlier_scores[c->row * SL_EARLIER_MENTIONS + choice - c->own];
}

static int32_t span_of(const choices *c, int64_t choice) {
    if (c->earlier && choice >= c->own)
        return (int32_t)c->earlier->spans[choice - c->own];
    return (int32_t)c->spans_before + c->output->pairs[c->first_pair + choice][SL_PAIR_ANTECEDENT];
}

/* The earliest of the highest choices from `first` on, or -1 if none is above the threshold. */
static int64_t best_choice(const choices *c, int64_t first, double threshold) {
    int64_t best = -1;
    for (int64_t choice = first; choice < c->count; choice++) {
        if (score_of(c, choice) > threshold) {
            threshold = score_of(c, choice);
            best = choice;
        }
    }
    return best;
}

static float confidence(const sl_decoded *p, const choices *c, int32_t cluster, bool linked) {
    int64_t best = best_choice(c, 0, 0);
    double highest = best < 0 ? 0 : score_of(c, best);
    double total = exp(-highest), agreeing = linked ? 0 : total;
    for (int64_t choice = 0; choice < c->count; choice++) {
        double weight = exp(score_of(c, choice) - highest);
        total += weight;
        agreeing += p->mentions[span_of(c, choice)].cluster == cluster ? weight : 0;
    }
    return (float)(agreeing / total);
}

/* An antecedent from outside the span's own choices takes the last slot. */
static void note_links(sl_links *links, const choices *c, sl_mention mention, int32_t antecedent) {
    int32_t span = links->span_count++, *slots = links->antecedents + (int64_t)span * links->slots;
    links->spans[span][0] = mention.start;
    links->spans[span][1] = mention.end;
    for (int64_t slot = 0; slot < links->slots; slot++)
        slots[slot] = slot < c->own ? span_of(c, slot) : -1;
    int64_t earlier_one = best_choice(c, c->own, -INFINITY);
    if (earlier_one >= 0)
        slots[links->slots - 1] = span_of(c, earlier_one);
    int32_t chosen = antecedent < 0 ? -1 : 0;
    while (chosen >= 0 && chosen < links->slots - 1 && slots[chosen] != antecedent)
        chosen++;
    if (chosen >= 0)
        slots[chosen] = antecedent;
    links->chosen[span] = chosen;
}

/* A known name goes to its cluster, and a new one to the best cluster that could bear it. */
static int32_t antecedent_of_name(const sl_decoded *p, const choices *c, const sl_name_rules *names,
                                  sl_name name, double threshold) {
    int32_t antecedent = sl_name_rules_find(names, name);
    if (antecedent >= 0)
        return antecedent;
    for (int64_t choice = 0; choice < c->count; choice++) {
        if (score_of(c, choice) > threshold &&
            sl_name_rules_admits(names, name, p->mentions[span_of(c, choice)].cluster)) {
            threshold = score_of(c, choice);
            antecedent = span_of(c, choice);
        }
    }
    return antecedent;
}

static void link_span(sl_decoded *p, const choices *c, sl_mention mention,
                      const sl_config *config) {
    sl_name_rules *names = p->names;
    double threshold = config->prediction.link_threshold;
    int64_t best = best_choice(c, 0, threshold);
    int32_t span = p->links.span_count, antecedent = best < 0 ? -1 : span_of(c, best);
    bool scores_well = config->model.mention_loss > 0 && c->output->mention_scores[c->row] > 0;
    /* Most kept spans are no mentions, though some look like names. */
    sl_name name =
        names && (best >= 0 || scores_well) ? sl_name_rules_name(names, mention) : (sl_name){0};
    if (name.count)
        antecedent = antecedent_of_name(p, c, names, name, threshold);
    mention.cluster = antecedent < 0 ? span : p->mentions[antecedent].cluster;
    p->mentions[span] = mention;
    p->reported[span] = config->model.singletons && c->output->mention_scores[c->row] > 0;
    if (names && antecedent >= 0 && !p->reported[antecedent])
        sl_name_rules_note(names, sl_name_rules_name(names, p->mentions[antecedent]), antecedent,
                           mention.cluster);
    if (name.count)
        sl_name_rules_note(names, name, span, mention.cluster);
    if (antecedent >= 0)
        p->reported[span] = p->reported[mention.cluster] = true;
    note_links(&p->links, c, mention, antecedent);
}

static void turn_to_row(choices *c, int64_t row, const sl_config *config) {
    c->row = row;
    c->first_pair = sl_pairs_before(row, config->model.max_antecedents);
    c->own = sl_min(row, config->model.max_antecedents);
    c->count = c->own + (c->earlier ? c->earlier->count : 0);
}

void sl_decode_add(sl_decoded *p, int32_t first_word, const sl_pass_output *output,
                   const sl_earlier_mentions *earlier, const sl_config *config) {
    choices c = {.output = output, .earlier = earlier, .spans_before = p->links.span_count};
    p->loss += output->loss;
    for (int64_t row = 0; row < output->kept_count; row++) {
        turn_to_row(&c, row, config);
        sl_mention mention = {.start = first_word + output->kept[c.row][SL_SPAN_START],
                              .end = first_word + output->kept[c.row][SL_SPAN_END]};
        link_span(p, &c, mention, config);
        p->gold_spans_kept += output->kept[c.row][SL_SPAN_CLUSTER] >= 0;
    }
    /* Most spans of a whole document are never reported. A window's may yet be, by a later one. */
    for (int64_t row = 0, span = c.spans_before; row < output->kept_count; row++, span++) {
        sl_mention *mention = &p->mentions[span];
        turn_to_row(&c, row, config);
        if (earlier || p->reported[span])
            mention->confidence = confidence(p, &c, mention->cluster, mention->cluster != span);
    }
}

sl_status sl_decode_clusters(const sl_decoded *p, sl_clusters *clusters, sl_error *error) {
    for (int32_t span = 0; span < p->links.span_count; span++)
        if (p->reported[span])
            SL_TRY(sl_clusters_add(clusters, p->mentions[span], error));
    return sl_clusters_group(clusters, error);
}
