#include "data/clusters.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

sl_status sl_clusters_add(sl_clusters *clusters, sl_mention mention, sl_error *error) {
    SL_TRY(SL_RESERVE(clusters->mentions, clusters->capacity, clusters->mention_count + 1, error));
    clusters->mentions[clusters->mention_count++] = mention;
    return SL_OK;
}

static int compare(int64_t a, int64_t b) {
    return (a > b) - (a < b);
}

int sl_by_opening(const void *first, const void *second) {
    const sl_mention *a = first, *b = second;
    return a->start != b->start ? a->start - b->start : b->end - a->end;
}

int sl_by_span(const void *first, const void *second) {
    const sl_mention *a = first, *b = second;
    return a->start != b->start ? compare(a->start, b->start) : compare(a->end, b->end);
}

static int by_cluster_then_span(const void *first, const void *second) {
    const sl_mention *a = first, *b = second;
    return a->cluster != b->cluster ? compare(a->cluster, b->cluster) : sl_by_span(a, b);
}

static int by_value(const void *first, const void *second) {
    return compare(*(const int64_t *)first, *(const int64_t *)second);
}

/* One past the last mention of the cluster whose first is at `first`. */
static int64_t cluster_end(const sl_clusters *clusters, int64_t first) {
    int64_t end = first;
    while (end < clusters->mention_count &&
           clusters->mentions[end].cluster == clusters->mentions[first].cluster)
        end++;
    return end;
}

bool sl_clusters_are_grouped(const sl_clusters *clusters) {
    const sl_mention *mentions = clusters->mentions;
    for (int64_t i = 1; i < clusters->mention_count; i++) {
        int64_t step = (int64_t)mentions[i].cluster - mentions[i - 1].cluster;
        if (step != 1 && !(step == 0 && sl_by_span(&mentions[i - 1], &mentions[i]) < 0))
            return false;
    }
    return clusters->mention_count == 0 || mentions[0].cluster == 0;
}

sl_status sl_clusters_group(sl_clusters *clusters, sl_error *error) {
    int64_t count = clusters->mention_count;
    sl_mention *mentions = clusters->mentions;
    if (sl_clusters_are_grouped(clusters)) {
        clusters->count = count ? mentions[count - 1].cluster + 1 : 0;
        return SL_OK;
    }
    int64_t *order = count <= INT32_MAX ? sl_allocate(count, sizeof *order) : NULL;
    if (!order)
        return sl_out_of_memory(error);
    for (int64_t i = 0; i < count; i++)
        order[i] = (int64_t)mentions[i].cluster << 32 | i;
    qsort(order, (size_t)count, sizeof *order, by_value);
    /* Name each cluster by the position of its first mention, which sorts them as they came. */
    for (int64_t i = 0, first = 0; i < count; i++) {
        if (order[i] >> 32 != order[first] >> 32)
            first = i;
        mentions[order[i] & INT32_MAX].cluster = (int32_t)(order[first] & INT32_MAX);
    }
    free(order);
    qsort(mentions, (size_t)count, sizeof *mentions, by_cluster_then_span);
    clusters->count = 0;
    for (int64_t first = 0; first < count; clusters->count++)
        for (int64_t end = cluster_end(clusters, first); first < end; first++)
            mentions[first].cluster = clusters->count;
    return SL_OK;
}

static int32_t find_root(int32_t *parents, int32_t cluster) {
    while (parents[cluster] != cluster)
        cluster = parents[cluster] = parents[parents[cluster]];
    return cluster;
}

sl_status sl_clusters_merge_shared(sl_clusters *clusters, int64_t *merges, sl_error *error) {
    *merges = 0;
    if (clusters->mention_count == 0)
        return SL_OK;
    int32_t before = clusters->count, *parents = sl_allocate(before, sizeof *parents);
    if (!parents)
        return sl_out_of_memory(error);
    for (int32_t cluster = 0; cluster < before; cluster++)
        parents[cluster] = cluster;
    sl_mention *mentions = clusters->mentions;
    qsort(mentions, (size_t)clusters->mention_count, sizeof *mentions, sl_by_span);
    int64_t kept = 1;
    for (int64_t i = 1; i < clusters->mention_count; i++) {
        if (sl_by_span(&mentions[i], &mentions[kept - 1]) != 0) {
            mentions[kept++] = mentions[i];
            continue;
        }
        int32_t a = find_root(parents, mentions[i].cluster);
        int32_t b = find_root(parents, mentions[kept - 1].cluster);
        parents[sl_max(a, b)] = (int32_t)sl_min(a, b);
    }
    for (int64_t i = 0; i < kept; i++)
        mentions[i].cluster = find_root(parents, mentions[i].cluster);
    free(parents);
    clusters->mention_count = kept;
    qsort(mentions, (size_t)kept, sizeof *mentions, by_cluster_then_span);
    SL_TRY(sl_clusters_group(clusters, error));
    *merges = before - clusters->count;
    return SL_OK;
}

sl_status sl_clusters_copy(sl_clusters *copy, const sl_clusters *clusters, sl_error *error) {
    int64_t count = clusters->mention_count;
    *copy = (sl_clusters){0};
    sl_mention *mentions = sl_allocate(count, sizeof *mentions);
    if (!mentions)
        return sl_out_of_memory(error);
    if (count > 0)
        memcpy(mentions, clusters->mentions, (size_t)count * sizeof *mentions);
    *copy = (sl_clusters){mentions, count, count, clusters->count};
    return SL_OK;
}

void sl_clusters_free(sl_clusters *clusters) {
    free(clusters->mentions);
    *clusters = (sl_clusters){0};
}
