/* The mentions that --mentions-field names, which a model is only to cluster. */
#ifndef SL_DATA_READ_GIVEN_H
#define SL_DATA_READ_GIVEN_H

#include "data/read/values.h"

/* Whether the field is "clusters", which in any form means the labelled mentions. */
bool sl_gives_labelled_mentions(const char *field);

/* Adds those under the record's `mentions_key`, if it has one, and they are not added yet. */
sl_status sl_add_given(sl_record *record, sl_builder *builder, const sl_offsets *offsets,
                       sl_error *error);

/* Gives the mentions of the builder's clusters. */
sl_status sl_give_labelled_mentions(sl_builder *builder, sl_error *error);

#endif
