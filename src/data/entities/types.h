/* A mention as a phrase, and a cluster as an entity. */
#ifndef SL_DATA_ENTITIES_TYPES_H
#define SL_DATA_ENTITIES_TYPES_H

#include "data/entities/words.h"

enum { SL_MOST_NAME_WORDS = 20 };

/* From the worst name to the best. */
typedef enum {
    SL_PRONOUN,
    SL_NO_NAME, /* a verb, a clause, "everyone", or too much to repeat */
    SL_DESCRIPTION,
    SL_TERM, /* a name without a capital, such as a drug's */
    SL_PROPER_NAME
} sl_name_kind;

typedef enum {
    SL_BARE,
    SL_DEFINITE,
    SL_INDEFINITE, /* "a", which becomes "the" */
    SL_PARTIAL,    /* "some" or "several", likewise */
    SL_LACKS_THE,  /* "forty tiles", or what is left of "people who smoke" */
    SL_POSSESSED,  /* "his" */
    SL_QUANTIFIED
} sl_determiner;

typedef struct {
    int32_t start, end; /* both inclusive */
    int32_t head;
    int32_t short_end; /* without a complement such as "of the drug" */
    sl_name_kind kind;
    sl_determiner determiner;
    int8_t number;    /* an sl_number, or SL_NOT_KNOWN */
    bool is_list;     /* "Tom and Sue" */
    bool is_personal; /* it has such as "my", and so depends on who speaks */
    bool is_tagged;   /* the mention has a head and a form */
    const char *type; /* the document's, or "" */
} sl_phrase;

static inline bool sl_is_person(const char *type) {
    return strcmp(type, "person") == 0;
}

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

static inline const sl_phrase *sl_name_of(const sl_entities *entities, int32_t cluster) {
    return &entities->phrases[entities->items[cluster].name];
}

/* The name that the user gave the cluster, or NULL. */
static inline const char *sl_given_name(const sl_entities *entities, int32_t cluster) {
    return entities->document->given_names ? entities->document->given_names[cluster] : NULL;
}

#endif
