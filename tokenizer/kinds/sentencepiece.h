/* What the kinds that have SentencePiece's unigram model share. Most are sl_tokenizer_kind's
 * functions. */
#ifndef SL_TOKENIZER_KINDS_SENTENCEPIECE_H
#define SL_TOKENIZER_KINDS_SENTENCEPIECE_H

#include "tokenizer/formats/sentencepiece_file.h"
#include "tokenizer/formats/unigram_json.h"
#include "tokenizer/kinds/kind.h"

typedef struct {
    sl_sentencepiece_normalization normalization;
    sl_metaspace splitting;
    sl_unigram unigram;
    sl_unigram_steps steps; /* if `is_from_json` */
    bool is_from_json;
    /* From tokenizer_config.json. transformers' general class follows tokenizer.json's steps. A
     * family's own class takes only the pieces and the rules from there. */
    bool has_general_class, omits_prefix_space;
    double configured_unknown_id; /* unk_id, or 0 */
} sl_sentencepiece;

/* Gives the file's pieces their ids. */
typedef sl_status sl_piece_numbering(sl_unigram *unigram, sl_sentencepiece_file *file,
                                     sl_error *error);

/* Adds the unread pieces in their order. */
sl_piece_numbering sl_sentencepiece_add_pieces;

sl_status sl_sentencepiece_read_file(sl_tokenizer *tokenizer, const char *path,
                                     sl_piece_numbering *number_pieces, sl_error *error);

sl_status sl_sentencepiece_read_json(sl_tokenizer *tokenizer, sl_tokenizer_json *file,
                                     const char *model_file, sl_error *error);

/* Refuses another class, such as CamembertTokenizer, under which the files stand for other ids. */
sl_status sl_sentencepiece_take_config(sl_tokenizer *tokenizer, const json_t *config,
                                       sl_error *error);

/* Fails if tokenizer.json would make transformers give other ids than that family's pipeline. */
sl_status sl_sentencepiece_check_steps(const sl_tokenizer *tokenizer, sl_steps_family family,
                                       sl_error *error);

/* Sets the pipeline, once the kind has settled the state's switches. */
void sl_sentencepiece_assemble(sl_tokenizer *tokenizer);

sl_status sl_sentencepiece_save(const sl_tokenizer *tokenizer, const char *folder, sl_error *error);
uint64_t sl_sentencepiece_fingerprint(const void *state, uint64_t of_vocabulary);
const char *sl_sentencepiece_difference(const void *state, const void *other_state);
void sl_sentencepiece_free(void *state);

#endif
