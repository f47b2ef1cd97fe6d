/* Entities as sets of spans, which join only if they could be the same. */
#ifndef SL_PREDICT_LINKING_SETS_H
#define SL_PREDICT_LINKING_SETS_H

#include "predict/linking/evidence.h"

/* One for each span. All but `parent` hold only for a set's root, which is its first span. */
typedef struct {
    int32_t parent, size;
    int32_t speaker; /* or -1 */
    sl_gender gender;
    bool is_named;
    bool has_no_gender; /* it is several, or a thing */
} sl_set;

/* Puts each span in a set of its own. The caller frees them. NULL means out of memory. */
sl_set *sl_sets_create(const sl_linked_spans *spans);

int32_t sl_set_root(sl_set *sets, int32_t span);

/* Joins the two spans' sets unless their genders or speakers differ. Returns whether they are one
 * now. */
bool sl_sets_join(sl_set *sets, int32_t a, int32_t b);

/* The same, but two with names stay apart. */
bool sl_sets_link(sl_set *sets, int32_t a, int32_t b);

/* Of a person's pronoun, or of a noun such as "her father". */
sl_gender sl_span_gender(const sl_linked_spans *spans, int32_t span);

#endif
