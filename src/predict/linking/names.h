/* The proper names of a document, each with a number. */
#ifndef SL_PREDICT_LINKING_NAMES_H
#define SL_PREDICT_LINKING_NAMES_H

#include "data/entities/types.h"
#include "data/string_table.h"

enum { SL_NAME_WORDS = 5 };

/* Hashes of the words, without the titles. A list such as "Tom and Sue" is one word. */
typedef struct {
    uint64_t title; /* the last one, or 0 */
    uint64_t words[SL_NAME_WORDS];
    int32_t count;
    int32_t is_thing; /* so that Jordan the country is not Jordan the man */
} sl_name;

typedef struct {
    sl_name name;
    int32_t title_word, first_word; /* where it was first seen; -1 for no title */
    int32_t span;                   /* the first with this name */
} sl_known_name;

/* Start from {0}. */
typedef struct {
    sl_string_table numbers;
    sl_known_name *items;
    int64_t capacity;
} sl_names;

/* Sets `number` to that of the name which the phrase is, or to -1: "poor Harriet" and "Harriet's"
 * are "Harriet". Without attributes, a lone word at a sentence's start is one only if it is already
 * known. */
sl_status sl_names_note(sl_names *names, const sl_document *document, const sl_phrase *phrase,
                        int32_t span, int32_t *number, sl_error *error);

/* Its number, or -1. */
int32_t sl_names_find(const sl_names *names, const sl_name *name);

void sl_names_free(sl_names *names);

#endif
