#include "metrics/partial.h"

#include <stdlib.h>

#include "base/text.h"

sl_status sl_restrict_to_key(sl_clusters *response, const sl_clusters *key, sl_error *error) {
    sl_status status = SL_OK;
    sl_clusters restricted = {0};
    const size_t count = (size_t)response->mention_count;
    if (count)
        qsort(response->mentions, count, sizeof(sl_mention), sl_by_span);
    for (int64_t i = 0; i < key->mention_count && status == SL_OK; i++) {
        sl_mention mention = key->mentions[i];
        const sl_mention *found =
            count ? bsearch(&mention, response->mentions, count, sizeof mention, sl_by_span) : NULL;
        mention.cluster = found ? found->cluster : response->count + (int32_t)i;
        status = sl_clusters_add(&restricted, mention, error);
    }
    sl_clusters_free(response);
    *response = restricted;
    SL_TRY(status);
    SL_TRY(sl_clusters_group(response, error));
    return sl_clusters_merge_shared(response, &(int64_t){0}, error);
}

void sl_note_partly_labelled(int64_t documents, const sl_log *log) {
    if (documents)
        sl_note(log,
                "%s of the key's documents %s partly labelled: only links are judged there, and a "
                "marked mention that the response lacks counts as a singleton.",
                sl_label_count(documents).text, documents == 1 ? "is" : "are");
}
