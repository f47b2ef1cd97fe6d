/* What a mention is: its head word, its entity type, its number and its form. */
#ifndef SL_DATA_ATTRIBUTES_H
#define SL_DATA_ATTRIBUTES_H

#include <stdint.h>

#include "base/error.h"

/* A model's outputs are in the order of these two. */
typedef enum { SL_SINGULAR, SL_PLURAL, SL_NUMBERS } sl_number;

typedef enum {
    SL_FORM_NAME,
    SL_FORM_DESCRIPTION,
    SL_FORM_PRONOUN,
    SL_FORM_POSSESSIVE, /* a possessive pronoun */
    SL_FORM_QUANTIFIED, /* "everyone", "no student" */
    SL_FORMS
} sl_form;

extern const char *const sl_number_names[SL_NUMBERS], *const sl_form_names[SL_FORMS];

enum { SL_NOT_KNOWN = -1, SL_MOST_TYPE_BYTES = 29 };

typedef struct {
    int32_t start, end;                /* as in sl_mention */
    int32_t head;                      /* one of those words, or SL_NOT_KNOWN */
    int8_t number, form;               /* or SL_NOT_KNOWN */
    char type[SL_MOST_TYPE_BYTES + 1]; /* or "" */
} sl_attributes;

/* Start from {0}. The spans need not be in any cluster. */
typedef struct {
    sl_attributes *items; /* once sorted, by start and then end */
    int64_t count, capacity;
} sl_attribute_list;

sl_status sl_attribute_list_add(sl_attribute_list *list, sl_attributes item, sl_error *error);

/* Refuses a span that is listed twice. */
sl_status sl_attribute_list_sort(sl_attribute_list *list, sl_error *error);

/* The place of the first item whose span is this one or comes after it, or `count`. */
int64_t sl_attribute_list_from(const sl_attribute_list *list, int32_t start, int32_t end);

/* NULL if the span is not listed. */
const sl_attributes *sl_attribute_list_find(const sl_attribute_list *list, int32_t start,
                                            int32_t end);

void sl_attribute_list_free(sl_attribute_list *list);

#endif
