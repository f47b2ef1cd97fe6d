/* An encoder's shape, from the config.json of a Hugging Face model of BERT's kind. */
#ifndef SL_MODEL_ARCHITECTURE_H
#define SL_MODEL_ARCHITECTURE_H

#include "config/config.h"

enum { SL_MOST_LAYERS = 64 };

typedef enum { SL_BERT, SL_ROBERTA, SL_ELECTRA, SL_DISTILBERT } sl_family;

typedef struct {
    int64_t hidden, layers, heads, intermediate, vocabulary, positions, token_types;
    double epsilon, hidden_dropout, attention_dropout, initializer_range;
    int64_t padding_id;
    sl_family family;
} sl_architecture;

/* Refuses any other architecture by name. */
sl_status sl_architecture_parse(sl_architecture *architecture, const json_t *object,
                                sl_error *error);

json_t *sl_architecture_json(const sl_architecture *architecture);

/* Checks the settings that the encoder's shape limits. */
sl_status sl_architecture_admits(const sl_architecture *architecture, const sl_config *config,
                                 sl_error *error);

/* The row of a segment's first position. RoBERTa counts from past its padding's id. */
static inline int64_t sl_first_position(const sl_architecture *architecture) {
    return architecture->family == SL_ROBERTA ? architecture->padding_id + 1 : 0;
}

/* What the family's own files call the tensor that BertModel calls `name`. It is "" for
 * DistilBERT's token types, which it lacks, and which therefore start at zero. */
sl_path sl_published_name(const sl_architecture *architecture, const char *name);

#endif
