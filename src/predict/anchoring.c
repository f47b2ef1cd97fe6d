#include "predict/anchoring.h"

#include <stdlib.h>

#include "base/array.h"
#include "data/entities/phrases.h"
#include "predict/linking/linking.h"

enum { NEAR_SPANS = 16 }; /* in their order, of those that may overlap */

sl_status sl_decode_anchor_names(sl_decoded *p, int64_t spans, sl_error *error) {
    p->evidence = sl_allocate(spans, sizeof *p->evidence);
    return p->evidence ? SL_OK : sl_out_of_memory(error);
}

/* The best choice in a cluster that none of the candidates is in, or -1. */
static int64_t next_choice(const sl_decoded *p, const sl_choices *c, const sl_candidate *candidates,
                           int count) {
    int64_t best = -1;
    for (int64_t choice = 0; choice < c->count; choice++) {
        bool is_best = best < 0 || sl_choice_score(c, choice) > sl_choice_score(c, best);
        for (int i = 0; is_best && i < count; i++)
            is_best = sl_choice_cluster(p, c, choice) != p->mentions[candidates[i].span].cluster;
        best = is_best ? choice : best;
    }
    return best;
}

static void note_candidates(const sl_decoded *p, const sl_choices *c, double threshold,
                            sl_evidence *evidence) {
    double total = sl_log_total(c);
    evidence->none = (float)exp(-total);
    for (int i = 0; i < SL_CANDIDATES; i++) {
        int64_t best = next_choice(p, c, evidence->candidates, i);
        if (best < 0)
            break;
        evidence->candidates[i] = (sl_candidate){
            sl_choice_span(c, best),
            (float)sl_cluster_probability(p, c, sl_choice_cluster(p, c, best), total),
            sl_choice_score(c, best) > threshold};
    }
}

static sl_status note_name(sl_decoded *p, int32_t span, sl_error *error) {
    const sl_attributes *attributes = p->attributes.capacity ? &p->attributes.items[span] : NULL;
    sl_phrase phrase = sl_phrase_of(p->document, attributes, p->mentions[span], NULL);
    return sl_names_note(&p->names, p->document, &phrase, span, &p->evidence[span].name, error);
}

bool sl_is_overshadowed(const sl_choices *c, int64_t widest) {
    const sl_pass_output *output = c->output;
    const int32_t *own = output->kept[c->row];
    int64_t row = c->row;
    while (row > 0 && output->kept[row - 1][SL_SPAN_START] > own[SL_SPAN_START] - widest)
        row--;
    for (; row < output->kept_count && output->kept[row][SL_SPAN_START] <= own[SL_SPAN_END]; row++)
        if (output->kept[row][SL_SPAN_END] >= own[SL_SPAN_START] &&
            output->mention_scores[row] > output->mention_scores[c->row])
            return true;
    return false;
}

sl_status sl_anchor_span(sl_decoded *p, const sl_choices *c, bool is_mention, double threshold,
                         int32_t *antecedent, sl_error *error) {
    int32_t span = p->links.span_count;
    sl_evidence *evidence = &p->evidence[span];
    note_candidates(p, c, threshold, evidence);
    /* Most kept spans are no mentions, though some look like names. */
    if (*antecedent >= 0 && p->evidence[*antecedent].name < 0 && !p->reported[*antecedent])
        SL_TRY(note_name(p, *antecedent, error));
    if (is_mention)
        SL_TRY(note_name(p, span, error));
    if (evidence->name >= 0) {
        int32_t first = p->names.items[evidence->name].span;
        *antecedent = first == span ? -1 : first;
    }
    return SL_OK;
}

/* Gives the span the link and the confidence that go with its new cluster. `latest` is the span
 * before it there, or -1. */
static void relink(sl_decoded *p, int32_t span, int32_t latest) {
    const sl_evidence *evidence = &p->evidence[span];
    sl_mention *mention = &p->mentions[span];
    int32_t antecedent = latest;
    mention->confidence = latest < 0 ? evidence->none : 0;
    for (int i = SL_CANDIDATES - 1; i >= 0; i--) {
        sl_candidate candidate = evidence->candidates[i];
        if (candidate.probability > 0 && p->mentions[candidate.span].cluster == mention->cluster) {
            mention->confidence = fminf(1, mention->confidence + candidate.probability);
            antecedent = candidate.span;
        }
    }
    sl_choose_antecedent(&p->links, span, antecedent);
    p->reported[span] = evidence->is_found;
    if (latest >= 0)
        p->reported[span] = p->reported[mention->cluster] = true;
}

/* "Prime Minister Ida Moss" and "Ida Moss", or "our pilot, Ida Moss" and either half. */
static bool is_same_phrase(const sl_document *document, const sl_attributes *outer,
                           const sl_attributes *inner) {
    if (outer->start > inner->start || outer->end < inner->end || outer->number != inner->number)
        return false;
    int32_t after_head = outer->head + 1 + sl_word_is(document, outer->head + 1, " , ");
    return (outer->head >= inner->start && outer->head <= inner->end) ||
           (inner->start == after_head && inner->form == SL_FORM_NAME &&
            strcmp(outer->type, inner->type) == 0);
}

/* Whether the span is a mention of the cluster, but for its boundaries. */
static bool is_twin_in(const sl_decoded *p, int32_t span, int32_t cluster) {
    const sl_attributes *all = p->attributes.items;
    int32_t last = (int32_t)sl_min(span + NEAR_SPANS, p->links.span_count - 1);
    for (int32_t other = (int32_t)sl_max(span - NEAR_SPANS, 0); other <= last; other++)
        if (p->mentions[other].cluster == cluster &&
            (is_same_phrase(p->document, &all[span], &all[other]) ||
             is_same_phrase(p->document, &all[other], &all[span])))
            return true;
    return false;
}

/* The model divides a link among the spans that its antecedent could be. That is doubt of the
 * boundaries, and not of the entity. */
static void add_twins(sl_decoded *p, int32_t span) {
    sl_mention *mention = &p->mentions[span];
    for (int i = 0; i < SL_CANDIDATES; i++) {
        sl_candidate candidate = p->evidence[span].candidates[i];
        if (candidate.probability > 0 && !p->reported[candidate.span] &&
            is_twin_in(p, candidate.span, mention->cluster))
            mention->confidence = fminf(1, mention->confidence + candidate.probability);
    }
}

sl_status sl_decode_end(sl_decoded *p, sl_error *error) {
    if (!p->evidence)
        return SL_OK;
    const sl_linked_spans spans = {p->document,         p->links.span_count, p->mentions,
                                   p->attributes.items, p->evidence,         &p->names};
    int32_t *clusters = sl_allocate(spans.count, sizeof *clusters);
    sl_status status =
        clusters ? sl_link_entities(&spans, clusters, error) : sl_out_of_memory(error);
    /* A cluster's own entry is then free to hold its latest span. */
    for (int32_t span = 0; status == SL_OK && span < spans.count; span++) {
        int32_t cluster = p->mentions[span].cluster = clusters[span];
        relink(p, span, cluster == span ? -1 : clusters[cluster]);
        clusters[cluster] = span;
    }
    for (int32_t span = 0; status == SL_OK && p->attributes.capacity && span < spans.count; span++)
        if (p->reported[span])
            add_twins(p, span);
    free(clusters);
    return status;
}
