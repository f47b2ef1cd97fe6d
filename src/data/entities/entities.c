#include "data/entities/entities.h"

#include <stdlib.h>

#include "base/array.h"
#include "data/entities/doubts.h"
#include "data/entities/names.h"
#include "data/entities/phrases.h"

static int most_mentioned_first(const void *first, const void *second, void *items) {
    int32_t a = *(const int32_t *)first, b = *(const int32_t *)second;
    int64_t more = ((sl_entity *)items)[b].mention_count - ((sl_entity *)items)[a].mention_count;
    return more ? (more > 0) - (more < 0) : a - b;
}

sl_status sl_entities_create(sl_entities *entities, const sl_document *document, sl_error *error) {
    const sl_clusters *clusters = &document->clusters;
    int64_t count = clusters->mention_count;
    *entities = (sl_entities){.document = document,
                              .items = sl_allocate(clusters->count, sizeof(sl_entity)),
                              .by_count = sl_allocate(clusters->count, sizeof(int32_t)),
                              .phrases = sl_allocate(count, sizeof(sl_phrase)),
                              .aliases = sl_allocate(count, sizeof(int64_t)),
                              .is_sure = sl_allocate(count, sizeof(bool)),
                              .pronouns = sl_allocate(document->word_count, sizeof(int64_t))};
    if (!entities->items || !entities->by_count || !entities->phrases || !entities->aliases ||
        !entities->is_sure || !entities->pronouns)
        return sl_out_of_memory(error);
    const char *text = document->text;
    entities->apostrophe = text && strstr(text, "\u2019") && !strchr(text, '\'') ? "\u2019" : "'";
    SL_TRY(sl_find_usage(document, &entities->usage, error));
    for (int64_t i = 0; i < count; i++) {
        sl_mention mention = clusters->mentions[i];
        sl_entity *entity = &entities->items[mention.cluster];
        if (entity->mention_count++ == 0)
            entity->first = i;
        entities->phrases[i] = sl_phrase_of(
            document, sl_attribute_list_find(&document->attributes, mention.start, mention.end),
            mention, entities->usage);
        if (mention.start == mention.end && entities->phrases[i].kind == SL_PRONOUN)
            entities->pronouns[mention.start] = i + 1;
    }
    SL_TRY(sl_choose_names(entities, error));
    for (int32_t cluster = 0; cluster < clusters->count; cluster++) {
        sl_find_sure_mentions(entities, cluster);
        entities->by_count[cluster] = cluster;
    }
    qsort_r(entities->by_count, (size_t)clusters->count, sizeof(int32_t), most_mentioned_first,
            entities->items);
    return SL_OK;
}

void sl_entities_free(sl_entities *entities) {
    free(entities->items);
    free(entities->by_count);
    free(entities->phrases);
    free(entities->aliases);
    free(entities->is_sure);
    free(entities->pronouns);
    free(entities->usage);
    *entities = (sl_entities){0};
}
