/* What a tokenizer.json with a unigram model says besides its pieces. */
#ifndef SL_TOKENIZER_FORMATS_UNIGRAM_STEPS_H
#define SL_TOKENIZER_FORMATS_UNIGRAM_STEPS_H

#include "tokenizer/formats/tokenizer_json.h"

/* Whose class in transformers has the same steps, or ones with the same effect. */
typedef enum { SL_STEPS_OF_NEITHER, SL_STEPS_OF_XLM_R, SL_STEPS_OF_DEBERTA } sl_steps_family;

typedef struct {
    sl_steps_family family;
    bool lowercase, nfc, isolate_punctuation;
    bool marks_first_chunk_only; /* prepend_scheme is "first" */
    int64_t unknown_id;          /* -1 for none */
} sl_unigram_steps;

/* Refuses a step or an option that spanlink does not compute. `model_file` is the name of the
 * SentencePiece model that could stand in for the file. `*rules` is in Base64, or empty, and lasts
 * as long as the outline. */
sl_status sl_unigram_steps_read(const json_t *outline, const char *model_file,
                                sl_unigram_steps *steps, const char **rules, sl_error *error);

/* Always fails, because of that type of step under `key`. */
sl_status sl_unigram_refuse_step(const char *key, const char *type, const char *model_file,
                                 sl_error *error);

/* Always fails, because that setting leaves chunks without their marker. */
sl_status sl_unigram_refuse_prefix(const char *setting, sl_error *error);

#endif
