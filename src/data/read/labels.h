/* A JSON record's labels beyond its clusters, which every dialect may have. */
#ifndef SL_DATA_READ_LABELS_H
#define SL_DATA_READ_LABELS_H

#include "data/read/record.h"

/* Takes "partly_labelled" and "mention_attributes", once the document has its words. */
sl_status sl_read_more_labels(sl_record *record, sl_document *document, sl_error *error);

#endif
