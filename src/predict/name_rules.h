/* The proper names of a document, and whose they are.
 *
 * A model links mentions in pairs, so one wrong pronoun joins two people for good, and over a novel
 * all clusters blur. Holding each name to one cluster ends such an error at the next name. */
#ifndef SL_PREDICT_NAME_RULES_H
#define SL_PREDICT_NAME_RULES_H

#include "data/document.h"

/* The name that was seen longest ago makes room for a new one. */
enum { SL_MOST_NAMES = 2048, SL_NAME_WORDS = 5 };

/* Hashes of the words. A `count` of 0 is no name. */
typedef struct {
    uint64_t title; /* 0 for none */
    uint64_t words[SL_NAME_WORDS];
    int count;
} sl_name;

typedef struct {
    sl_name name;
    int32_t cluster, latest; /* the latter is a span's number */
} sl_known_name;

/* Start from all zeros and the document. */
typedef struct {
    const sl_document *document;
    int count;
    sl_known_name members[SL_MOST_NAMES];
} sl_name_rules;

/* The name that the mention is, by rules for English: "poor Harriet" and "Harriet's" are "Harriet".
 * A lone word at a sentence's start is one only if it is already known. */
sl_name sl_name_rules_name(const sl_name_rules *names, sl_mention mention);

/* The latest span with this name, or -1. */
int32_t sl_name_rules_find(const sl_name_rules *names, sl_name name);

/* Whether the cluster could go by this name too: it has none yet, or one of them is a longer or a
 * shorter form of it. No one has two names with a title. */
bool sl_name_rules_admits(const sl_name_rules *names, sl_name name, int32_t cluster);

/* A name stays with the first cluster that it is noted for. */
void sl_name_rules_note(sl_name_rules *names, sl_name name, int32_t span, int32_t cluster);

#endif
