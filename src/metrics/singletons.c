#include "metrics/singletons.h"

#include "base/text.h"

/* One past the last mention of the cluster that begins at `first`. */
static int64_t cluster_end(const sl_clusters *clusters, int64_t first) {
    int64_t end = first + 1;
    while (end < clusters->mention_count &&
           clusters->mentions[end].cluster == clusters->mentions[first].cluster)
        end++;
    return end;
}

/* One span, however often it is repeated. */
static bool is_singleton(const sl_clusters *clusters, int64_t first, int64_t end) {
    sl_mention a = clusters->mentions[first], b = clusters->mentions[end - 1];
    return a.start == b.start && a.end == b.end;
}

static int64_t count_singletons(const sl_clusters *clusters) {
    int64_t count = 0;
    for (int64_t first = 0, end; first < clusters->mention_count; first = end) {
        end = cluster_end(clusters, first);
        count += is_singleton(clusters, first, end);
    }
    return count;
}

static void drop_singletons(sl_clusters *clusters) {
    int64_t kept = 0;
    clusters->count = 0;
    for (int64_t first = 0, end; first < clusters->mention_count; first = end) {
        end = cluster_end(clusters, first);
        if (is_singleton(clusters, first, end))
            continue;
        for (int64_t i = first; i < end; i++, kept++) {
            clusters->mentions[kept] = clusters->mentions[i];
            clusters->mentions[kept].cluster = clusters->count;
        }
        clusters->count++;
    }
    clusters->mention_count = kept;
}

void sl_singletons_apply(sl_singletons *singletons, bool partly_labelled, sl_clusters *key,
                         sl_clusters *response) {
    if (singletons->drop) {
        drop_singletons(key);
        drop_singletons(response);
    } else if (!partly_labelled) {
        singletons->in_key += count_singletons(key);
        singletons->in_response += count_singletons(response);
    }
}

void sl_singletons_warn(const sl_singletons *singletons, const sl_log *log) {
    bool in_key = singletons->in_key > 0;
    if (in_key == (singletons->in_response > 0))
        return;
    int64_t count = singletons->in_key + singletons->in_response;
    sl_warn(log,
            "the %s has %s singleton%s (clusters of one mention) and the %s has none, which lowers "
            "%s; --singletons drop leaves them out",
            in_key ? "key" : "response", sl_label_count(count).text, count == 1 ? "" : "s",
            in_key ? "response" : "key", in_key ? "recall" : "precision");
}
