#include "evaluate/errors/alignment.h"

#include <stdlib.h>

#include "base/array.h"

static int compare(int32_t a, int32_t b) {
    return (a > b) - (a < b);
}

static int compare_spans(const sl_aligned_mention *a, const sl_aligned_mention *b) {
    return a->start != b->start ? compare(a->start, b->start) : compare(a->end, b->end);
}

static int by_span_then_cluster(const void *first, const void *second) {
    const sl_aligned_mention *a = first, *b = second;
    int order = compare_spans(a, b);
    return order ? order : compare(a->cluster, b->cluster);
}

static sl_status list_mentions(sl_aligned_side *side, const sl_clusters *clusters,
                               sl_error *error) {
    int64_t count = clusters->mention_count;
    sl_aligned_mention *mentions = side->mentions = sl_allocate(count, sizeof *mentions);
    side->parts = sl_allocate(count, sizeof *side->parts);
    side->clusters = sl_allocate(clusters->count, sizeof *side->clusters);
    side->cluster_count = clusters->count;
    if (!mentions || !side->parts || !side->clusters)
        return sl_out_of_memory(error);
    for (int64_t i = 0; i < count; i++) {
        sl_mention given = clusters->mentions[i];
        mentions[i] = (sl_aligned_mention){given.start, given.end, given.cluster,  -1, -1,
                                           -1,          -1,        SL_LINK_NOT_DUE};
    }
    qsort(mentions, (size_t)count, sizeof *mentions, by_span_then_cluster);
    for (int64_t i = 0; i < count; i++) {
        if (i > 0 && compare_spans(&mentions[side->mention_count - 1], &mentions[i]) == 0)
            continue;
        sl_aligned_cluster *cluster = &side->clusters[mentions[i].cluster];
        if (cluster->size++ == 0)
            cluster->first_mention = side->mention_count;
        mentions[side->mention_count++] = mentions[i];
    }
    return SL_OK;
}

static void find_twins(sl_aligned_side *key, sl_aligned_side *response) {
    for (int32_t i = 0, j = 0; i < key->mention_count && j < response->mention_count;) {
        int order = compare_spans(&key->mentions[i], &response->mentions[j]);
        if (order == 0) {
            key->mentions[i].twin = j;
            response->mentions[j].twin = i;
        }
        i += order <= 0;
        j += order >= 0;
    }
}

/* Of a side's mentions without twins: one that starts at a word, one that ends at it, and of those
 * that start no later, the one that reaches furthest. Each counts from 1, with 0 for none. */
typedef struct {
    int32_t starting, ending, furthest;
} unmatched_at;

static void index_unmatched(unmatched_at *words, int32_t word_count, const sl_aligned_side *side) {
    for (int32_t word = 0, i = 0, furthest = 0; word < word_count; word++) {
        for (; i < side->mention_count && side->mentions[i].start == word; i++) {
            const sl_aligned_mention *mention = &side->mentions[i];
            if (mention->twin >= 0)
                continue;
            words[word].starting = words[mention->end].ending = i + 1;
            if (!furthest || mention->end > side->mentions[furthest - 1].end)
                furthest = i + 1;
        }
        words[word].furthest = furthest;
    }
}

static int32_t nearest_unmatched(const sl_aligned_mention *mention, const unmatched_at *words,
                                 const sl_aligned_side *other) {
    int32_t candidates[] = {words[mention->end].ending, words[mention->start].starting,
                            words[mention->end].furthest};
    int32_t nearest = -1, least = INT32_MAX;
    for (int i = 0; i < SL_COUNT(candidates); i++) {
        if (!candidates[i])
            continue;
        const sl_aligned_mention *candidate = &other->mentions[candidates[i] - 1];
        int32_t gap = abs(candidate->start - mention->start) + abs(candidate->end - mention->end);
        if (candidate->end >= mention->start && gap < least) {
            nearest = candidates[i] - 1;
            least = gap;
        }
    }
    return nearest;
}

static sl_status find_near(sl_aligned_side *side, const sl_aligned_side *other, int32_t word_count,
                           sl_error *error) {
    unmatched_at *words = sl_allocate(word_count, sizeof *words);
    if (!words)
        return sl_out_of_memory(error);
    index_unmatched(words, word_count, other);
    for (int32_t i = 0; i < side->mention_count; i++)
        if (side->mentions[i].twin < 0)
            side->mentions[i].near = nearest_unmatched(&side->mentions[i], words, other);
    free(words);
    return SL_OK;
}

static sl_status chain_mentions(sl_aligned_side *side, sl_error *error) {
    int32_t *latest = sl_allocate(side->cluster_count, sizeof *latest); /* counting from 1 */
    if (!latest)
        return sl_out_of_memory(error);
    for (int32_t i = 0; i < side->mention_count; i++) {
        sl_aligned_mention *mention = &side->mentions[i];
        mention->previous = latest[mention->cluster] - 1;
        latest[mention->cluster] = i + 1;
        if (mention->previous < 0)
            continue;
        const sl_aligned_mention *previous = &side->mentions[mention->previous];
        mention->previous_matched =
            previous->twin >= 0 ? mention->previous : previous->previous_matched;
    }
    free(latest);
    return SL_OK;
}

static sl_link_outcome judge_link(const sl_alignment *alignment,
                                  const sl_aligned_mention *mention) {
    const sl_aligned_mention *response = alignment->response.mentions;
    bool anaphor = mention->previous >= 0;
    if (mention->twin < 0)
        return anaphor ? SL_LINK_MENTION_MISSED : SL_LINK_NOT_DUE;
    int32_t antecedent = response[mention->twin].previous_matched;
    if (!anaphor)
        return antecedent >= 0 ? SL_LINK_FALSE : SL_LINK_NOT_DUE;
    if (antecedent < 0)
        return response[mention->twin].previous < 0 ? SL_LINK_ABSENT : SL_LINK_WRONG;
    int32_t entity = alignment->key.mentions[response[antecedent].twin].cluster;
    return entity == mention->cluster ? SL_LINK_RIGHT : SL_LINK_WRONG;
}

static int by_clusters(const void *first, const void *second) {
    const sl_cluster_part *a = first, *b = second;
    if (a->cluster != b->cluster)
        return compare(a->cluster, b->cluster);
    return a->other != b->other ? compare(a->other, b->other)
                                : compare(a->first_mention, b->first_mention);
}

static int by_cluster_then_size(const void *first, const void *second) {
    const sl_cluster_part *a = first, *b = second;
    if (a->cluster != b->cluster)
        return compare(a->cluster, b->cluster);
    return a->size != b->size ? compare(b->size, a->size)
                              : compare(a->first_mention, b->first_mention);
}

static void find_parts(sl_aligned_side *side, const sl_aligned_side *other) {
    sl_cluster_part *parts = side->parts;
    int32_t matched = 0, count = 0;
    for (int32_t i = 0; i < side->mention_count; i++) {
        sl_aligned_mention mention = side->mentions[i];
        if (mention.twin >= 0)
            parts[matched++] =
                (sl_cluster_part){mention.cluster, other->mentions[mention.twin].cluster, 1, i};
    }
    qsort(parts, (size_t)matched, sizeof *parts, by_clusters);
    for (int32_t i = 0; i < matched; i++) {
        if (i > 0 && parts[count - 1].cluster == parts[i].cluster &&
            parts[count - 1].other == parts[i].other)
            parts[count - 1].size++;
        else
            parts[count++] = parts[i];
    }
    qsort(parts, (size_t)count, sizeof *parts, by_cluster_then_size);
    for (int32_t i = 0; i < count; i++) {
        sl_aligned_cluster *cluster = &side->clusters[parts[i].cluster];
        if (cluster->part_count++ == 0)
            cluster->parts = &parts[i];
    }
}

static sl_status relate(sl_aligned_side *side, const sl_aligned_side *other, int32_t word_count,
                        sl_error *error) {
    find_parts(side, other);
    SL_TRY(find_near(side, other, word_count, error));
    return chain_mentions(side, error);
}

sl_status sl_align(sl_alignment *alignment, const sl_document *document,
                   const sl_clusters *response, sl_error *error) {
    *alignment = (sl_alignment){0};
    SL_TRY(list_mentions(&alignment->key, &document->clusters, error));
    SL_TRY(list_mentions(&alignment->response, response, error));
    find_twins(&alignment->key, &alignment->response);
    SL_TRY(relate(&alignment->key, &alignment->response, document->word_count, error));
    SL_TRY(relate(&alignment->response, &alignment->key, document->word_count, error));
    for (int32_t i = 0; i < alignment->key.mention_count; i++) {
        sl_aligned_mention *mention = &alignment->key.mentions[i];
        mention->link = judge_link(alignment, mention);
        if (mention->twin >= 0)
            alignment->response.mentions[mention->twin].link = mention->link;
    }
    return SL_OK;
}

static void free_side(sl_aligned_side *side) {
    free(side->mentions);
    free(side->clusters);
    free(side->parts);
}

void sl_alignment_free(sl_alignment *alignment) {
    free_side(&alignment->key);
    free_side(&alignment->response);
    *alignment = (sl_alignment){0};
}
