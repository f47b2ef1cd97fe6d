/* Descriptions that a document uses as names: "the old man", "the pigs". Where the model sees one
 * twice and nearly always links the two, its clusters are one even where they are too far apart for
 * the model to see. */
#ifndef SL_PREDICT_LINKING_DESCRIPTIONS_H
#define SL_PREDICT_LINKING_DESCRIPTIONS_H

#include "predict/linking/sets.h"

sl_status sl_join_descriptions(const sl_linked_spans *spans, sl_set *sets, sl_error *error);

#endif
