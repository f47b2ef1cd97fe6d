#include "metrics/metrics.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "metrics/matching.h"
#include "metrics/overlaps.h"

static const char *const metric_keys[SL_METRIC_COUNT] = {
    [SL_METRIC_MENTIONS] = "mentions", [SL_METRIC_MUC] = "muc",     [SL_METRIC_BCUB] = "bcub",
    [SL_METRIC_CEAFM] = "ceafm",       [SL_METRIC_CEAFE] = "ceafe", [SL_METRIC_BLANC] = "blanc",
    [SL_METRIC_LEA] = "lea",
};

/* Sums over one side's clusters. */
typedef struct {
    double clusters, mentions, links;
    double non_links;    /* pairs of spans that are in different clusters */
    double common_links; /* pairs in one cluster alone, whose spans the other side has too */
} totals;

static double pairs_among(int64_t count) {
    return (double)count * (double)(count - 1) / 2;
}

static totals total(const sl_side *side) {
    totals sum = {0};
    int64_t shared_spans = side->spans;
    for (int32_t i = 0; i < side->cluster_count; i++) {
        sl_cluster_counts cluster = side->clusters[i];
        sum.clusters += cluster.size > 0;
        sum.mentions += cluster.size;
        sum.links += pairs_among(cluster.size);
        sum.non_links -= pairs_among(cluster.only_count);
        sum.common_links += pairs_among(cluster.only_and_common);
        shared_spans -= cluster.only_count;
    }
    /* A span in two clusters is in a different cluster from every span, itself included. */
    sum.non_links += pairs_among(side->spans) + (double)shared_spans;
    return sum;
}

static void add(sl_tally *tally, double recalled, double in_key, double precise,
                double in_response) {
    tally->recall_numerator += recalled;
    tally->recall_denominator += in_key;
    tally->precision_numerator += precise;
    tally->precision_denominator += in_response;
}

static void add_muc(sl_tally *tally, const sl_overlaps *overlaps, totals key, totals response) {
    double links = 0;
    for (int64_t i = 0; i < overlaps->pair_count; i++)
        links += (double)sl_max(0, overlaps->pairs[i].last_count - 1);
    add(tally, links, key.mentions - key.clusters, links, response.mentions - response.clusters);
}

static void add_bcub(sl_tally *tally, const sl_overlaps *overlaps, totals key, totals response) {
    double recalled = 0, precise = 0;
    for (int64_t i = 0; i < overlaps->pair_count; i++) {
        sl_overlap pair = overlaps->pairs[i];
        double square = (double)pair.last_count * pair.count;
        recalled += square / overlaps->key.clusters[pair.key].size;
        precise += square / overlaps->response.clusters[pair.response].size;
    }
    add(tally, recalled, key.mentions, precise, response.mentions);
}

/* A cluster's size times the share of its links that lie among `count` of its mentions. A singleton
 * has one link, to itself, which only a singleton on the other side has too. */
static double resolved(int32_t count, int32_t size, int32_t other_size) {
    if (size == 1)
        return other_size == 1 ? count : 0;
    return size * pairs_among(count) / pairs_among(size);
}

static void add_lea(sl_tally *tally, const sl_overlaps *overlaps, totals key, totals response) {
    double recalled = 0, precise = 0;
    for (int64_t i = 0; i < overlaps->pair_count; i++) {
        sl_overlap pair = overlaps->pairs[i];
        int32_t key_size = overlaps->key.clusters[pair.key].size;
        int32_t response_size = overlaps->response.clusters[pair.response].size;
        recalled += resolved(pair.count, key_size, response_size);
        precise += resolved(pair.last_count, response_size, key_size);
    }
    add(tally, recalled, key.mentions, precise, response.mentions);
}

static void add_blanc(sl_scores *scores, const sl_overlaps *overlaps, totals key, totals response) {
    double links = -(double)overlaps->repeated_common_links;
    /* The pairs that neither side links, by inclusion and exclusion. */
    double non_links =
        pairs_among(overlaps->common_spans) - key.common_links - response.common_links;
    for (int64_t i = 0; i < overlaps->pair_count; i++) {
        links += pairs_among(overlaps->pairs[i].count);
        non_links += pairs_among(overlaps->pairs[i].only_count);
    }
    add(&scores->tallies[SL_METRIC_BLANC], links, key.links - (double)overlaps->repeated_links,
        links, response.links);
    add(&scores->non_links, non_links, key.non_links, non_links, response.non_links);
}

static double similarity(const sl_overlaps *overlaps, sl_overlap pair, sl_metric metric) {
    double sizes = (double)overlaps->key.clusters[pair.key].size +
                   overlaps->response.clusters[pair.response].size;
    return metric == SL_METRIC_CEAFM ? pair.count : 2.0 * pair.count / sizes;
}

/* The total similarity of the best one-to-one alignment of clusters. */
static sl_status align(const sl_overlaps *overlaps, sl_metric metric, double *sum,
                       sl_error *error) {
    sl_edge *edges = sl_allocate(overlaps->pair_count, sizeof *edges);
    if (!edges)
        return sl_out_of_memory(error);
    double scale = metric == SL_METRIC_CEAFM ? 1 : 0x1p52;
    for (int64_t i = 0; i < overlaps->pair_count; i++) {
        sl_overlap pair = overlaps->pairs[i];
        edges[i] = (sl_edge){.row = pair.key,
                             .column = pair.response,
                             .weight = llround(scale * similarity(overlaps, pair, metric))};
    }
    sl_status status = sl_match(edges, overlaps->pair_count, overlaps->key.cluster_count,
                                overlaps->response.cluster_count, error);
    *sum = 0;
    for (int64_t i = 0; i < overlaps->pair_count; i++)
        *sum += edges[i].chosen ? similarity(overlaps, overlaps->pairs[i], metric) : 0;
    free(edges);
    return status;
}

static sl_status add_overlaps(sl_scores *scores, const sl_overlaps *overlaps, sl_error *error) {
    double mentions, entities, common = (double)overlaps->common_spans;
    SL_TRY(align(overlaps, SL_METRIC_CEAFM, &mentions, error));
    SL_TRY(align(overlaps, SL_METRIC_CEAFE, &entities, error));
    totals key = total(&overlaps->key), response = total(&overlaps->response);
    sl_tally *tallies = scores->tallies;
    add(&tallies[SL_METRIC_MENTIONS], common, (double)overlaps->key.spans, common,
        (double)overlaps->response.spans);
    add(&tallies[SL_METRIC_CEAFM], mentions, key.mentions, mentions, response.mentions);
    add(&tallies[SL_METRIC_CEAFE], entities, key.clusters, entities, response.clusters);
    add_muc(&tallies[SL_METRIC_MUC], overlaps, key, response);
    add_bcub(&tallies[SL_METRIC_BCUB], overlaps, key, response);
    add_lea(&tallies[SL_METRIC_LEA], overlaps, key, response);
    add_blanc(scores, overlaps, key, response);
    return SL_OK;
}

sl_status sl_scores_add(sl_scores *scores, const sl_clusters *key, const sl_clusters *response,
                        sl_error *error) {
    sl_overlaps overlaps;
    sl_status status = sl_overlaps_find(&overlaps, key, response, error);
    if (status == SL_OK)
        status = add_overlaps(scores, &overlaps, error);
    sl_overlaps_free(&overlaps);
    return status;
}

static void merge(sl_tally *tally, sl_tally other, double times) {
    add(tally, times * other.recall_numerator, times * other.recall_denominator,
        times * other.precision_numerator, times * other.precision_denominator);
}

void sl_scores_merge(sl_scores *scores, const sl_scores *other, double times) {
    for (int metric = 0; metric < SL_METRIC_COUNT; metric++)
        merge(&scores->tallies[metric], other->tallies[metric], times);
    merge(&scores->non_links, other->non_links, times);
}

static double ratio(double numerator, double denominator) {
    return denominator > 0 ? numerator / denominator : 0;
}

static sl_measure measure(sl_tally tally) {
    double recall = ratio(tally.recall_numerator, tally.recall_denominator);
    double precision = ratio(tally.precision_numerator, tally.precision_denominator);
    return (sl_measure){recall, precision, ratio(2 * recall * precision, recall + precision)};
}

static sl_measure mean(const sl_tally *tallies, int count) {
    sl_measure sum = {0};
    for (int i = 0; i < count; i++) {
        sl_measure one = measure(tallies[i]);
        sum.recall += one.recall;
        sum.precision += one.precision;
        sum.f1 += one.f1;
    }
    return (sl_measure){ratio(sum.recall, count), ratio(sum.precision, count),
                        ratio(sum.f1, count)};
}

sl_measure sl_scores_measure(const sl_scores *scores, sl_metric metric) {
    if (metric != SL_METRIC_BLANC)
        return measure(scores->tallies[metric]);
    sl_tally kinds[2] = {0}; /* those of which the key has any */
    int count = 0;
    if (scores->tallies[metric].recall_denominator > 0)
        kinds[count++] = scores->tallies[metric];
    if (scores->non_links.recall_denominator > 0)
        kinds[count++] = scores->non_links;
    return mean(kinds, count);
}

sl_measure sl_scores_conll(const sl_scores *scores) {
    const sl_tally *all = scores->tallies;
    return mean((sl_tally[]){all[SL_METRIC_MUC], all[SL_METRIC_BCUB], all[SL_METRIC_CEAFE]}, 3);
}

double sl_scores_f1(const sl_scores *scores, sl_f1 which) {
    static const sl_metric metrics[] = {[SL_F1_MENTIONS] = SL_METRIC_MENTIONS,
                                        [SL_F1_MUC] = SL_METRIC_MUC,
                                        [SL_F1_BCUB] = SL_METRIC_BCUB,
                                        [SL_F1_CEAFE] = SL_METRIC_CEAFE};
    return which == SL_F1_CONLL ? sl_scores_conll(scores).f1
                                : sl_scores_measure(scores, metrics[which]).f1;
}

json_t *sl_scores_json(const sl_scores *scores) {
    json_t *object = json_object();
    int failed = 0;
    for (int metric = 0; metric < SL_METRIC_COUNT; metric++) {
        sl_measure value = sl_scores_measure(scores, (sl_metric)metric);
        failed |= json_object_set_new(object, metric_keys[metric],
                                      json_pack("{s:f, s:f, s:f}", "recall", value.recall,
                                                "precision", value.precision, "f1", value.f1));
    }
    failed |= json_object_set_new(object, "coref_f1", json_real(sl_scores_conll(scores).f1));
    if (!failed)
        return object;
    json_decref(object);
    return NULL;
}
