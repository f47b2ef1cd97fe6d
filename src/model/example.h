/* A document as the model takes it: pieces in segments, candidate spans, and gold mentions. */
#ifndef SL_MODEL_EXAMPLE_H
#define SL_MODEL_EXAMPLE_H

#include "config/config.h"
#include "data/document.h"
#include "kernels/layouts.h"
#include "model/classes.h"
#include "tokenizer/tokenizer.h"

/* [CLS] and [SEP] have the word -1. */
enum { SL_PIECE_ID, SL_PIECE_POSITION, SL_PIECE_WORD, SL_PIECE_COLUMNS };

typedef struct {
    char *name; /* "train.jsonl:12 (bc/cctv_0)" */
    int64_t words, piece_count, segment_count, candidate_count;
    int32_t (*pieces)[SL_PIECE_COLUMNS];
    float *shares;            /* [piece_count]: one over the number of its word's pieces */
    int32_t *segment_starts;  /* [segment_count + 1] */
    int32_t *first_candidate; /* [words + 1]: how many candidates start before the word */
    int32_t *speakers;        /* [words], or NULL */
    sl_mention *gold;         /* by start and end; clusters that shared a span are merged */
    int64_t gold_count, merged_clusters;
    bool partly_labelled;
    bool has_given;    /* the candidates are the document's given mentions, and all are kept */
    sl_mention *given; /* [candidate_count], cut off at the last word; a pack's members have them */
    int32_t (*labels)[SL_LABEL_COLUMNS]; /* for training: the candidates that have attributes */
    int64_t label_count;
} sl_example;

/* Takes the words from `first` up to `last`, and the gold mentions that lie within them. */
sl_status sl_example_create(sl_example *example, const sl_document *document, int32_t first,
                            int32_t last, const sl_tokenizer *tokenizer, const sl_config *config,
                            sl_error *error);

/* For training a model with attributes: takes those of the spans that lie within the example, which
 * starts at the word `first`, and are not too wide. */
sl_status sl_example_take_labels(sl_example *example, const sl_document *document, int32_t first,
                                 const sl_config *config, sl_error *error);

/* A pack: the examples one after another, so that no segment or candidate is in two. Clusters and
 * speakers keep their numbers. It has no name. Free it even after a failure. */
sl_status sl_example_join(sl_example *joined, const sl_example *examples, int64_t count,
                          sl_error *error);

/* For planning only: one sentence of so many words and pieces, without its pieces' values. */
sl_status sl_example_synthetic(sl_example *example, int64_t words, double pieces_a_word,
                               const sl_config *config, sl_error *error);

/* For planning only: the name and the sizes. */
sl_status sl_example_copy_shape(sl_example *shape, const sl_example *example, sl_error *error);

void sl_example_free(sl_example *example);

static inline int32_t sl_speaker_of(const sl_example *example, int64_t word) {
    return example->speakers ? example->speakers[word] : 0;
}

/* The word at which a candidate starts. */
int64_t sl_candidate_start(const sl_example *example, int64_t candidate);

void sl_example_list_candidates(const sl_example *example, int64_t first, int64_t count,
                                int32_t (*spans)[SL_SPAN_COLUMNS]);

/* The same for one given mention. If it is too wide, it gets the last of the model's widths. */
void sl_example_list_given(const sl_example *example, int64_t index, const sl_config *config,
                           int32_t row[SL_SPAN_COLUMNS]);

/* How many of the candidates the model keeps. */
int64_t sl_kept_count(const sl_example *example, const sl_config *config);

/* The most that it keeps of so many words, whatever their sentences. */
int64_t sl_most_kept(int64_t words, const sl_config *config);

#endif
