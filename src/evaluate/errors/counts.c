#include "evaluate/errors/counts.h"

#include "base/array.h"

const int32_t sl_band_limits[SL_DISTANCE_BANDS - 1] = {10, 50, 250, 1000};

int64_t sl_count_anaphors(const sl_link_counts *links) {
    int64_t count = 0;
    for (int outcome = 0; outcome < SL_ANAPHOR_OUTCOMES; outcome++)
        count += links->outcomes[outcome];
    return count;
}

int32_t sl_count_misplaced(const sl_aligned_cluster *cluster) {
    int32_t count = 0;
    for (int32_t part = 1; part < cluster->part_count; part++)
        count += cluster->parts[part].size;
    return count;
}

static void count_mention(sl_mention_counts *counts, const sl_aligned_mention *mention) {
    counts->all++;
    counts->unmatched += mention->twin < 0;
    counts->wrong_boundaries += mention->near >= 0;
}

static void count_side(sl_side_errors *counts, const sl_document *document,
                       const sl_aligned_side *side) {
    for (int32_t i = 0; i < side->mention_count; i++) {
        const sl_aligned_mention *mention = &side->mentions[i];
        sl_mention_kind kind = sl_kind_of_mention(document, mention->start, mention->end);
        count_mention(&counts->mentions, mention);
        count_mention(&counts->by_kind[kind], mention);
    }
    for (int32_t i = 0; i < side->cluster_count; i++) {
        const sl_aligned_cluster *cluster = &side->clusters[i];
        if (cluster->size == 0)
            continue;
        counts->clusters.all++;
        counts->clusters.unmatched += cluster->part_count == 0;
        counts->clusters.divided += cluster->part_count > 1;
        counts->clusters.extra_parts += sl_max(cluster->part_count - 1, 0);
        counts->clusters.misplaced += sl_count_misplaced(cluster);
    }
}

static int band_of(int32_t distance) {
    int band = 0;
    while (band < SL_DISTANCE_BANDS - 1 && distance > sl_band_limits[band])
        band++;
    return band;
}

static void count_links(sl_error_counts *counts, const sl_document *document,
                        const sl_aligned_side *key) {
    for (int32_t i = 0; i < key->mention_count; i++) {
        const sl_aligned_mention *mention = &key->mentions[i];
        sl_mention_kind kind = sl_kind_of_mention(document, mention->start, mention->end);
        counts->links.outcomes[mention->link]++;
        counts->links_by_kind[kind].outcomes[mention->link]++;
        if (mention->previous < 0)
            continue;
        int band = band_of(mention->start - key->mentions[mention->previous].start);
        counts->links_by_distance[band].outcomes[mention->link]++;
    }
}

static void count_errors(sl_error_counts *counts, const sl_document *document,
                         const sl_alignment *alignment) {
    count_side(&counts->key, document, &alignment->key);
    count_side(&counts->response, document, &alignment->response);
    count_links(counts, document, &alignment->key);
}

sl_status sl_analyze(sl_analysis *analysis, const sl_scoring *scoring, sl_error *error) {
    analysis->documents = sl_allocate(scoring->count, sizeof *analysis->documents);
    sl_status status = analysis->documents ? SL_OK : sl_out_of_memory(error);
    for (int64_t i = 0; status == SL_OK && i < scoring->count; i++) {
        const sl_document *document = &scoring->key[i];
        sl_alignment alignment;
        status = sl_align(&alignment, document, &scoring->response.clusters[i], error);
        if (status == SL_OK) {
            count_errors(&analysis->documents[i], document, &alignment);
            count_errors(&analysis->total, document, &alignment);
        }
        sl_alignment_free(&alignment);
    }
    return status;
}
