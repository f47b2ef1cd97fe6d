/* The part of a mention that could name its entity elsewhere: "Ross Fenwick" in "former mayor Ross
 * Fenwick", and "a man" in "a man selling umbrellas". It goes by the mention's attributes, and
 * where there are none by rules for English. */
#ifndef SL_DATA_ENTITIES_PHRASES_H
#define SL_DATA_ENTITIES_PHRASES_H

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

/* `usage` is from sl_find_usage, or NULL. */
sl_phrase sl_phrase_of(const sl_document *document, const sl_attributes *attributes,
                       sl_mention mention, const uint8_t *usage);

static inline bool sl_is_person(const char *type) {
    return strcmp(type, "person") == 0;
}

/* Of the words from `start` to `end`, both inclusive, by their capitals alone. */
sl_name_kind sl_kind_of_name(const sl_document *document, int32_t start, int32_t end);

#endif
