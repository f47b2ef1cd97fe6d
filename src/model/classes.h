/* The classes that a model with model.entity_types scores for each mention: its types, then the
 * numbers, then the forms. */
#ifndef SL_MODEL_CLASSES_H
#define SL_MODEL_CLASSES_H

#include "config/values.h"
#include "data/attributes.h"

typedef enum {
    SL_TYPE_CLASSES,
    SL_NUMBER_CLASSES,
    SL_FORM_CLASSES,
    SL_CLASS_GROUPS
} sl_class_group;

typedef struct {
    int64_t first, count;
} sl_classes;

/* The columns of an I32 list of labelled spans. After a span's own come its class in each group,
 * and its head's place in it. Each of those may be SL_NOT_KNOWN. */
enum { SL_LABEL_CLASSES = 4, SL_LABEL_HEAD = SL_LABEL_CLASSES + SL_CLASS_GROUPS, SL_LABEL_COLUMNS };

static inline bool sl_has_attributes(const sl_config *config) {
    return config->model.entity_types.text[0];
}

/* Refuses a model.entity_types that is no list of distinct names. */
sl_status sl_classes_check(const sl_config *config, sl_error *error);

/* The same names in the same order, however they are spaced. */
bool sl_same_types(const sl_config *a, const sl_config *b);

sl_classes sl_classes_of(const sl_config *config, sl_class_group group);

/* Of all groups; 0 for a model without attributes. */
int64_t sl_class_count(const sl_config *config);

/* Fills a label's columns from SL_LABEL_CLASSES on. It refuses a type that the model lacks. */
sl_status sl_classes_encode(int32_t *label, const sl_attributes *attributes,
                            const sl_config *config, sl_error *error);

/* The best class in each group, and the best head. `head_scores` start at the span's first word. */
sl_attributes sl_classes_decode(int32_t start, int32_t end, const float *class_scores,
                                const float *head_scores, const sl_config *config);

#endif
