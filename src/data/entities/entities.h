/* A document's clusters as entities, each with a name, a type and aliases. */
#ifndef SL_DATA_ENTITIES_ENTITIES_H
#define SL_DATA_ENTITIES_ENTITIES_H

#include "data/entities/phrases.h"

typedef struct {
    int64_t first, mention_count; /* among the document's mentions */
    int64_t name;                 /* one of those */
    int64_t alias_count;
    const char *type; /* the document's, or "" */
} sl_entity;

/* An array whose length is not given is parallel to the document's mentions. */
typedef struct {
    const sl_document *document;
    sl_entity *items;  /* [clusters] */
    int32_t *by_count; /* [clusters] their numbers, the most mentioned first */
    sl_phrase *phrases;
    /* From each entity's `first`: mentions with its other names, and then with its descriptions,
     * each the commonest first. */
    int64_t *aliases;
    bool *is_sure;          /* the mention is, beyond much doubt, what its entity's name says */
    int64_t *pronouns;      /* [word_count] the mention that is just this word, plus one; else 0 */
    uint8_t *usage;         /* [word_count] of sl_usage */
    const char *apostrophe; /* a straight one, unless the text has only curly ones */
} sl_entities;

/* The document's clusters share no span, and it outlives the result. Free that even after a
 * failure. */
sl_status sl_entities_create(sl_entities *entities, const sl_document *document, sl_error *error);
void sl_entities_free(sl_entities *entities);

static inline const sl_phrase *sl_name_of(const sl_entities *entities, int32_t cluster) {
    return &entities->phrases[entities->items[cluster].name];
}

/* The name that the user gave the cluster, or NULL. */
static inline const char *sl_given_name(const sl_entities *entities, int32_t cluster) {
    return entities->document->given_names ? entities->document->given_names[cluster] : NULL;
}

#endif
