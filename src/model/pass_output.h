/* What a pass brings back to the host. */
#ifndef SL_MODEL_PASS_OUTPUT_H
#define SL_MODEL_PASS_OUTPUT_H

#include "model/example.h"

/* How many mentions of earlier windows a window's spans can link to. */
enum { SL_EARLIER_MENTIONS = 96 };

typedef struct {
    float loss;
    int64_t kept_count;
    int32_t (*kept)[SL_SPAN_COLUMNS];
    float *mention_scores;             /* [kept_count] */
    int32_t (*pairs)[SL_PAIR_COLUMNS]; /* packed as sl_anaphors describes */
    float *scores;                     /* of each pair, in the last order */

    /* For a model with attributes. */
    float *class_scores; /* [kept_count, sl_class_count] */
    float *head_scores;  /* [words] */

    /* For a window of a long document. */
    float *earlier_scores; /* [kept_count, SL_EARLIER_MENTIONS] */
    float *vectors;        /* [kept_count, span_width], of the last order */
    float *projected;      /* likewise, with coarse_to_fine: Wc g + bc */

    /* Earlier stages, for a caller who gives them room; sl_pass_output_free frees them too. */
    float *word_vectors;     /* [words, hidden], before dropout */
    float *candidate_scores; /* [candidate_count] */

    /* The first of a pass's outputs owns this, and the pass points them all into it. */
    void *block;
} sl_pass_output;

/* Where the parts of that block start, in numbers of 4 bytes. Each part has all the documents', and
 * their losses come first. */
typedef struct {
    int64_t kept, mention_scores, pairs, scores, class_scores, head_scores, end;
} sl_block_layout;

typedef struct {
    int64_t documents, words, kept, pairs, classes;
} sl_block_sizes;

sl_block_layout sl_block_layout_of(sl_block_sizes sizes);

/* Of the block of a pass over these examples. */
int64_t sl_block_bytes(const sl_example *examples, int64_t count, const sl_config *config);

/* Makes room for the kept spans and the pairs of a pass over `count` examples. */
sl_status sl_pass_output_create(sl_pass_output *outputs, const sl_example *examples, int64_t count,
                                const sl_config *config, sl_error *error);

/* Makes room for what a window adds. */
sl_status sl_pass_output_extend(sl_pass_output *output, const sl_example *example,
                                const sl_config *config, int64_t span_width, sl_error *error);

void sl_pass_output_free(sl_pass_output *output);

#endif
