#include "predict/linking/linking.h"

#include <stdlib.h>

#include "base/array.h"
#include "predict/linking/characters.h"
#include "predict/linking/descriptions.h"
#include "predict/linking/dialogue.h"
#include "predict/linking/ties.h"

/* As much as one link at even odds. */
static const float least_tie = 0.5F;

typedef struct {
    const sl_linked_spans *spans;
    sl_set *sets;
    bool *is_settled; /* for each span: a rule says who it is, so it takes no link of its own */
} linking;

static sl_status join_speakers(linking *l, sl_error *error) {
    const sl_evidence *evidence = l->spans->evidence;
    int64_t count = 0;
    for (int32_t span = 0; span < l->spans->count; span++)
        count = sl_max(count, evidence[span].claimant + 1);
    int32_t *after_first = sl_allocate(count, sizeof *after_first);
    if (!after_first)
        return sl_out_of_memory(error);
    for (int32_t span = 0; span < l->spans->count; span++) {
        int32_t *own = evidence[span].is_speaker ? &after_first[evidence[span].claimant] : NULL;
        l->is_settled[span] = own && *own;
        if (own && *own)
            sl_sets_join(l->sets, *own - 1, span);
        else if (own)
            *own = span + 1;
    }
    free(after_first);
    return SL_OK;
}

/* A span whose best link is ruled out takes its next. */
static void link_span(linking *l, int32_t span) {
    const sl_evidence *evidence = &l->spans->evidence[span];
    if (l->is_settled[span] || evidence->name >= 0)
        return;
    for (int i = 0; i < SL_CANDIDATES && evidence->candidates[i].is_link; i++)
        if (sl_sets_link(l->sets, span, evidence->candidates[i].span))
            return;
}

static sl_status tie_to_names(linking *l, int32_t span, sl_ties *ties, sl_error *error) {
    const sl_evidence *evidence = &l->spans->evidence[span];
    int32_t own = sl_set_root(l->sets, span);
    for (int i = 0; i < SL_CANDIDATES && evidence->candidates[i].is_link; i++) {
        int32_t other = sl_set_root(l->sets, evidence->candidates[i].span);
        bool is_named = l->sets[own].is_named;
        if (is_named != l->sets[other].is_named)
            SL_TRY(sl_ties_add(ties, is_named ? other : own, is_named ? own : other,
                               evidence->candidates[i].probability, error));
    }
    return SL_OK;
}

/* A cluster without a name, such as "her father", takes the one that all its mentions together
 * speak for most. */
static sl_status name_clusters(linking *l, sl_error *error) {
    sl_ties ties = {0};
    sl_status status = SL_OK;
    for (int32_t span = 0; span < l->spans->count; span++)
        if (!l->is_settled[span])
            SL_CHECK(tie_to_names(l, span, &ties, error));
    sl_ties_sum(&ties);
    sl_ties_rank(&ties);
    for (int64_t i = 0; i < ties.count && ties.items[i].weight >= least_tie; i++)
        sl_sets_link(l->sets, ties.items[i].from, ties.items[i].to);
done:
    free(ties.items);
    return status;
}

sl_status sl_link_entities(const sl_linked_spans *spans, int32_t *clusters, sl_error *error) {
    linking l = {spans, sl_sets_create(spans), sl_allocate(spans->count, sizeof *l.is_settled)};
    sl_quotations quotations = {0};
    sl_status status;
    SL_CHECK(l.sets && l.is_settled ? SL_OK : sl_out_of_memory(error));
    SL_CHECK(sl_join_names(spans, l.sets, error));
    SL_CHECK(join_speakers(&l, error));
    SL_CHECK(sl_find_quotations(&quotations, spans, error));
    sl_join_voices(spans, &quotations, l.sets, l.is_settled);
    sl_join_narrator(spans, &quotations, l.sets, l.is_settled);
    for (int32_t span = 0; span < spans->count; span++)
        link_span(&l, span);
    sl_link_voices(spans, &quotations, l.sets);
    SL_CHECK(name_clusters(&l, error));
    SL_CHECK(sl_join_descriptions(spans, l.sets, error));
    for (int32_t span = 0; span < spans->count; span++)
        clusters[span] = sl_set_root(l.sets, span);
done:
    sl_quotations_free(&quotations);
    free(l.is_settled);
    free(l.sets);
    return status;
}
