/* DeBERTa's buckets. The encoder itself is reached through the table in architecture.c. */
#ifndef SL_MODEL_ENCODERS_DEBERTA_H
#define SL_MODEL_ENCODERS_DEBERTA_H

#include "model/encoders/encoder.h"

/* The row of the relative embeddings for a query's position less a key's, as in transformers. */
int32_t sl_deberta_bucket(const sl_architecture *architecture, int64_t distance);

#endif
