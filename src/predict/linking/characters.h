/* Which names are one entity's: "Harriet", "Miss Smith" and "Harriet Smith". Their words say which
 * could be, and the whole document's pronouns and the model's scores choose among those. */
#ifndef SL_PREDICT_LINKING_CHARACTERS_H
#define SL_PREDICT_LINKING_CHARACTERS_H

#include "predict/linking/sets.h"

/* Joins the spans of each entity's names, and gives it a gender if the document shows one. */
sl_status sl_join_names(const sl_linked_spans *spans, sl_set *sets, sl_error *error);

#endif
