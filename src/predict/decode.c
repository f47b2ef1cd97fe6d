#include "predict/decode.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "data/entities/phrases.h"
#include "predict/linking/linking.h"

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

sl_status sl_decode_anchor_names(sl_decoded *p, int64_t spans, sl_error *error) {
    p->evidence = sl_allocate(spans, sizeof *p->evidence);
    return p->evidence ? SL_OK : sl_out_of_memory(error);
}

sl_status sl_decode_prepare(sl_decoded *p, int64_t spans, const sl_document *document,
                            const sl_config *config, sl_error *error) {
    if (sl_has_attributes(config))
        SL_TRY(SL_RESERVE(p->attributes.items, p->attributes.capacity, spans, error));
    p->document = document;
    p->given = document->has_given ? &document->given : NULL;
    if (!config->prediction.anchor_speakers || !document->speakers)
        return SL_OK;
    return sl_speaker_rules_create(&p->speakers, document, spans, !config->model.speakers, error);
}

void sl_decode_free(sl_decoded *p) {
    free(p->links.spans);
    free(p->links.antecedents);
    free(p->links.chosen);
    free(p->mentions);
    free(p->reported);
    free(p->evidence);
    sl_names_free(&p->names);
    sl_speaker_rules_free(&p->speakers);
    sl_attribute_list_free(&p->attributes);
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

/* The logarithm of the sum of the weights of all choices, and of having no antecedent. */
static double log_total(const choices *c) {
    int64_t best = best_choice(c, 0, 0);
    double highest = best < 0 ? 0 : score_of(c, best), total = exp(-highest);
    for (int64_t choice = 0; choice < c->count; choice++)
        total += exp(score_of(c, choice) - highest);
    return highest + log(total);
}

static int32_t cluster_of(const sl_decoded *p, const choices *c, int64_t choice) {
    return p->mentions[span_of(c, choice)].cluster;
}

static double probability(const sl_decoded *p, const choices *c, int32_t cluster, double total) {
    double sum = 0;
    for (int64_t choice = 0; choice < c->count; choice++)
        if (cluster_of(p, c, choice) == cluster)
            sum += exp(score_of(c, choice) - total);
    return sum;
}

static float confidence(const sl_decoded *p, const choices *c, int32_t cluster, bool linked) {
    double total = log_total(c);
    return (float)(probability(p, c, cluster, total) + (linked ? 0 : exp(-total)));
}

/* An antecedent from outside the span's own choices takes the last slot. -1 is none. */
static void choose(sl_links *links, int32_t span, int32_t antecedent) {
    int32_t *slots = links->antecedents + (int64_t)span * links->slots;
    int32_t chosen = antecedent < 0 ? -1 : 0;
    while (chosen >= 0 && chosen < links->slots - 1 && slots[chosen] != antecedent)
        chosen++;
    if (chosen >= 0)
        slots[chosen] = antecedent;
    links->chosen[span] = chosen;
}

static void note_links(sl_links *links, const choices *c, sl_mention mention, int32_t antecedent) {
    int32_t span = links->span_count++, *slots = links->antecedents + (int64_t)span * links->slots;
    links->spans[span][0] = mention.start;
    links->spans[span][1] = mention.end;
    for (int64_t slot = 0; slot < links->slots; slot++)
        slots[slot] = slot < c->own ? span_of(c, slot) : -1;
    int64_t earlier_one = best_choice(c, c->own, -INFINITY);
    if (earlier_one >= 0)
        slots[links->slots - 1] = span_of(c, earlier_one);
    choose(links, span, antecedent);
}

/* The best choice in a cluster that none of the candidates is in, or -1. */
static int64_t next_choice(const sl_decoded *p, const choices *c, const sl_candidate *candidates,
                           int count) {
    int64_t best = -1;
    for (int64_t choice = 0; choice < c->count; choice++) {
        bool is_best = best < 0 || score_of(c, choice) > score_of(c, best);
        for (int i = 0; is_best && i < count; i++)
            is_best = cluster_of(p, c, choice) != p->mentions[candidates[i].span].cluster;
        best = is_best ? choice : best;
    }
    return best;
}

static void note_candidates(const sl_decoded *p, const choices *c, double threshold,
                            sl_evidence *evidence) {
    double total = log_total(c);
    evidence->none = (float)exp(-total);
    for (int i = 0; i < SL_CANDIDATES; i++) {
        int64_t best = next_choice(p, c, evidence->candidates, i);
        if (best < 0)
            break;
        evidence->candidates[i] = (sl_candidate){
            span_of(c, best), (float)probability(p, c, cluster_of(p, c, best), total),
            score_of(c, best) > threshold};
    }
}

static sl_status note_name(sl_decoded *p, int32_t span, sl_error *error) {
    const sl_attributes *attributes = p->attributes.capacity ? &p->attributes.items[span] : NULL;
    sl_phrase phrase = sl_phrase_of(p->document, attributes, p->mentions[span], NULL);
    return sl_names_note(&p->names, p->document, &phrase, span, &p->evidence[span].name, error);
}

/* Whether a likelier span overlaps this row's, as "Ada Quill" does "Quill". */
static bool is_overshadowed(const choices *c, int64_t widest) {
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

/* Notes the span's evidence. Until the document ends, each name is a cluster of its own. */
static sl_status anchor(sl_decoded *p, const choices *c, bool is_mention, double threshold,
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

/* A speaker's first "I" goes to the best cluster that is no other speaker's. */
static int32_t antecedent_of_speaker(const sl_decoded *p, const choices *c, int32_t speaker,
                                     double threshold) {
    int32_t antecedent = p->speakers.latest[speaker];
    if (antecedent >= 0)
        return antecedent;
    for (int64_t choice = 0; choice < c->count; choice++) {
        int32_t claimant = p->speakers.claimant[p->mentions[span_of(c, choice)].cluster];
        if (score_of(c, choice) > threshold && (claimant < 0 || claimant == speaker)) {
            threshold = score_of(c, choice);
            antecedent = span_of(c, choice);
        }
    }
    return antecedent;
}

static sl_status link_span(sl_decoded *p, const choices *c, sl_mention mention,
                           const sl_config *config, sl_error *error) {
    double threshold = config->prediction.link_threshold;
    int64_t best = best_choice(c, 0, threshold);
    int32_t span = p->links.span_count, antecedent = best < 0 ? -1 : span_of(c, best);
    float score = c->output->mention_scores[c->row];
    bool is_mention = best >= 0 || p->given || (config->model.mention_loss > 0 && score > 0);
    bool is_excluded = !p->given && sl_speaker_rules_exclude(&p->speakers, mention);
    int32_t speaker = sl_speaker_rules_owner(&p->speakers, mention, is_mention);
    /* Even if it is no mention so far, since a later span may link to it. */
    int32_t claimant = sl_speaker_rules_owner(&p->speakers, mention, true);
    p->mentions[span] = mention;
    p->reported[span] = p->given || (config->model.singletons && !is_excluded && score > 0);
    if (p->evidence)
        p->evidence[span] = (sl_evidence){.mention_score = score,
                                          .name = -1,
                                          .claimant = claimant,
                                          .is_speaker = speaker >= 0,
                                          .is_found = p->reported[span]};
    if (p->evidence && !is_excluded)
        SL_TRY(anchor(p, c,
                      best >= 0 || p->reported[span] ||
                          (is_mention && !is_overshadowed(c, config->model.max_span_width)),
                      threshold, &antecedent, error));
    if (speaker >= 0) {
        antecedent = antecedent_of_speaker(p, c, speaker, threshold);
        p->speakers.latest[speaker] = span;
    }
    if (is_excluded)
        antecedent = -1;
    int32_t cluster = antecedent < 0 ? span : p->mentions[antecedent].cluster;
    p->mentions[span].cluster = cluster;
    if (claimant >= 0)
        p->speakers.claimant[cluster] = claimant;
    if (antecedent >= 0)
        p->reported[span] = p->reported[cluster] = true;
    note_links(&p->links, c, mention, antecedent);
    return SL_OK;
}

static void turn_to_row(choices *c, int64_t row, const sl_config *config) {
    c->row = row;
    c->first_pair = sl_pairs_before(row, config->model.max_antecedents);
    c->own = sl_min(row, config->model.max_antecedents);
    c->count = c->own + (c->earlier ? c->earlier->count : 0);
}

sl_status sl_decode_add(sl_decoded *p, int32_t first_word, const sl_pass_output *output,
                        const sl_earlier_mentions *earlier, const sl_config *config,
                        sl_error *error) {
    choices c = {.output = output, .earlier = earlier, .spans_before = p->links.span_count};
    p->loss += output->loss;
    for (int64_t row = 0; row < output->kept_count; row++) {
        turn_to_row(&c, row, config);
        sl_mention mention = {.start = first_word + output->kept[c.row][SL_SPAN_START],
                              .end = first_word + output->kept[c.row][SL_SPAN_END]};
        int32_t end_seen = mention.end;
        if (p->given) /* which may go on past its window */
            mention.end = p->given->mentions[p->links.span_count].end;
        if (p->attributes.capacity) {
            sl_attributes *own = &p->attributes.items[p->attributes.count++];
            *own = sl_classes_decode(
                mention.start, end_seen, output->class_scores + row * sl_class_count(config),
                output->head_scores + output->kept[row][SL_SPAN_START], config);
            own->end = mention.end;
        }
        SL_TRY(link_span(p, &c, mention, config, error));
        p->gold_spans_kept += output->kept[c.row][SL_SPAN_CLUSTER] >= 0;
    }
    /* Most spans of a whole document are never reported. A window's may yet be, by a later one. */
    for (int64_t row = 0, span = c.spans_before; !p->evidence && row < output->kept_count;
         row++, span++) {
        sl_mention *mention = &p->mentions[span];
        turn_to_row(&c, row, config);
        if (earlier || p->reported[span] ||
            sl_speaker_rules_owner(&p->speakers, *mention, true) >= 0)
            mention->confidence = confidence(p, &c, mention->cluster, mention->cluster != span);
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
    choose(&p->links, span, antecedent);
    p->reported[span] = evidence->is_found;
    if (latest >= 0)
        p->reported[span] = p->reported[mention->cluster] = true;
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
    free(clusters);
    return status;
}

static int by_cluster(const void *first, const void *second) {
    return ((const sl_mention *)first)->cluster - ((const sl_mention *)second)->cluster;
}

static bool is_kept(const sl_decoded *p, sl_mention mention) {
    return bsearch(&mention, p->mentions, (size_t)p->links.span_count, sizeof mention, sl_by_span);
}

/* A speaker's "I" or name that is no kept span still joins that speaker's others. */
static sl_status add_missed_speakers(const sl_decoded *p, sl_clusters *clusters, sl_error *error) {
    const sl_speaker_rules *rules = &p->speakers;
    sl_clusters missed = {0};
    sl_status status = SL_OK;
    for (int32_t word = 0; !p->given && word < rules->word_count; word++) {
        sl_mention mention = {word, rules->claims[word].end, .confidence = 1};
        int32_t speaker = sl_speaker_rules_owner(rules, mention, false);
        if (speaker < 0 || is_kept(p, mention))
            continue;
        int32_t span = rules->latest[speaker];
        mention.cluster = span < 0 ? p->links.span_count + speaker : p->mentions[span].cluster;
        SL_CHECK(sl_clusters_add(&missed, mention, error));
    }
    if (!missed.mentions)
        return SL_OK;
    qsort(missed.mentions, (size_t)missed.mention_count, sizeof(sl_mention), by_cluster);
    for (int64_t i = 0; i < missed.mention_count; i++) {
        const sl_mention *own = &missed.mentions[i];
        bool is_first = i == 0 || own[-1].cluster != own->cluster;
        bool is_last = i + 1 == missed.mention_count || own[1].cluster != own->cluster;
        bool joins = own->cluster < p->links.span_count;
        if (joins && is_first && !p->reported[own->cluster])
            SL_CHECK(sl_clusters_add(clusters, p->mentions[own->cluster], error));
        if (joins || !is_first || !is_last)
            SL_CHECK(sl_clusters_add(clusters, *own, error));
    }
    if (clusters->mentions) /* so that clusters stay in the text's order */
        qsort(clusters->mentions, (size_t)clusters->mention_count, sizeof(sl_mention), sl_by_span);
done:
    sl_clusters_free(&missed);
    return status;
}

sl_status sl_decode_clusters(const sl_decoded *p, sl_clusters *clusters, sl_error *error) {
    for (int32_t span = 0; span < p->links.span_count; span++)
        if (p->reported[span])
            SL_TRY(sl_clusters_add(clusters, p->mentions[span], error));
    SL_TRY(add_missed_speakers(p, clusters, error));
    return sl_clusters_group(clusters, error);
}

sl_status sl_decode_attributes(const sl_decoded *p, const sl_clusters *clusters,
                               sl_attribute_list *attributes, sl_error *error) {
    for (int64_t i = 0; i < clusters->mention_count && p->attributes.capacity; i++) {
        sl_mention mention = clusters->mentions[i];
        const sl_attributes *found =
            sl_attribute_list_find(&p->attributes, mention.start, mention.end);
        const sl_attributes missed_speaker = {mention.start, mention.end,  mention.start,
                                              SL_SINGULAR,   SL_NOT_KNOWN, ""};
        SL_TRY(sl_attribute_list_add(attributes, found ? *found : missed_speaker, error));
    }
    return sl_attribute_list_sort(attributes, error);
}
