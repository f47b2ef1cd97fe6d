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

static float confidence(const sl_decoded *p, const sl_choices *c, int32_t cluster, bool linked) {
    double total = sl_log_total(c);
    return (float)(sl_cluster_probability(p, c, cluster, total) + (linked ? 0 : exp(-total)));
}

static void note_links(sl_links *links, const sl_choices *c, sl_mention mention,
                       int32_t antecedent) {
    int32_t span = links->span_count++, *slots = links->antecedents + (int64_t)span * links->slots;
    links->spans[span][0] = mention.start;
    links->spans[span][1] = mention.end;
    for (int64_t slot = 0; slot < links->slots; slot++)
        slots[slot] = slot < c->own ? sl_choice_span(c, slot) : -1;
    int64_t earlier_one = sl_best_choice(c, c->own, -INFINITY);
    if (earlier_one >= 0)
        slots[links->slots - 1] = sl_choice_span(c, earlier_one);
    sl_choose_antecedent(links, span, antecedent);
}

/* A speaker's first "I" goes to the best cluster that is no other speaker's. */
static int32_t antecedent_of_speaker(const sl_decoded *p, const sl_choices *c, int32_t speaker,
                                     double threshold) {
    int32_t antecedent = p->speakers.latest[speaker];
    if (antecedent >= 0)
        return antecedent;
    for (int64_t choice = 0; choice < c->count; choice++) {
        int32_t claimant = p->speakers.claimant[p->mentions[sl_choice_span(c, choice)].cluster];
        if (sl_choice_score(c, choice) > threshold && (claimant < 0 || claimant == speaker)) {
            threshold = sl_choice_score(c, choice);
            antecedent = sl_choice_span(c, choice);
        }
    }
    return antecedent;
}

static sl_status link_span(sl_decoded *p, const sl_choices *c, sl_mention mention,
                           const sl_config *config, sl_error *error) {
    double threshold = config->prediction.link_threshold;
    int64_t best = sl_best_choice(c, 0, threshold);
    int32_t span = p->links.span_count, antecedent = best < 0 ? -1 : sl_choice_span(c, best);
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
    if (p->evidence && !is_excluded) {
        bool may_be_name = best >= 0 || p->reported[span] ||
                           (is_mention && !sl_is_overshadowed(c, config->model.max_span_width));
        SL_TRY(sl_anchor_span(p, c, may_be_name, threshold, &antecedent, error));
    }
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

static void turn_to_row(sl_choices *c, int64_t row, const sl_config *config) {
    c->row = row;
    c->first_pair = sl_pairs_before(row, config->model.max_antecedents);
    c->own = sl_min(row, config->model.max_antecedents);
    c->count = c->own + (c->earlier ? c->earlier->count : 0);
}

sl_status sl_decode_add(sl_decoded *p, int32_t first_word, const sl_pass_output *output,
                        const sl_earlier_mentions *earlier, const sl_config *config,
                        sl_error *error) {
    sl_choices c = {.output = output, .earlier = earlier, .spans_before = p->links.span_count};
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
