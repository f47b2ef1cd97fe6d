/* Labelled documents, held compactly in main memory for a training run. */
#ifndef SL_TRAIN_DATASET_H
#define SL_TRAIN_DATASET_H

#include <signal.h>

#include "data/reader.h"
#include "distributed/ranks.h"
#include "model/classes.h"
#include "model_io/model_spec.h"
#include "predict/batcher.h"

typedef struct {
    sl_example example;
    sl_tiling tiling; /* once planned */
} sl_entry;

enum { SL_MOST_CORPORA = 64 };

typedef struct {
    const char *path;
    double weight; /* how often an epoch takes each of its documents, on average */
} sl_corpus;

typedef struct {
    int64_t first, count; /* among the data set's */
    int64_t an_epoch;
} sl_corpus_entries;

typedef struct {
    sl_entry *entries;      /* for training */
    sl_document *documents; /* for validation */
    sl_rank_task *tasks;    /* the rank that validates each document */
    int64_t count, capacity, words;
    sl_corpus_entries corpora[SL_MOST_CORPORA];
    int corpus_count;
    int64_t epoch_count, epoch_words; /* by the weights; the words are those of an average epoch */
    int64_t label_counts[SL_LABEL_COLUMNS -
                         SL_LABEL_CLASSES]; /* of the spans that have each attribute */
    bool training;                          /* else validation */
    int64_t bytes;                          /* of main memory, throughout */
    int64_t document_bytes;                 /* the most that reading one document adds */
    /* Of all that the model sees. Checkpoints record it, so its formula never changes. */
    uint64_t fingerprint;
} sl_dataset;

/* Training documents are cut by training.max_sentences and training.max_words, and the log is told
 * what that lost. `budget` bounds the process's main memory meanwhile, unless it is 0. Free the
 * data set even after a failure. */
sl_status sl_dataset_read(sl_dataset *dataset, const char *path, sl_read_options options,
                          bool training, int64_t budget, const sl_model_spec *spec,
                          sl_error *error);

/* The same for one more corpus. Start from {.training = true}. */
sl_status sl_dataset_add(sl_dataset *dataset, sl_corpus corpus, sl_read_options options,
                         int64_t budget, const sl_model_spec *spec, sl_error *error);

/* For planning only: one training document of so many words, or its longest part. */
sl_status sl_dataset_synthetic(sl_dataset *dataset, int64_t words, const sl_config *config,
                               sl_error *error);

/* Gives each training entry its tiling. It can serve as a job's list_documents. */
sl_status sl_dataset_plan(void *dataset, sl_planner *planner, sl_error *error);

/* Shares the validation documents among the ranks. */
sl_status sl_dataset_balance(sl_dataset *dataset, const sl_ranks *ranks, sl_error *error);

int64_t sl_dataset_words_of(const sl_dataset *dataset, int rank);

/* Gives a rank's share of them to a batcher, until `*stop` is set if there is one. */
sl_status sl_dataset_feed(const sl_dataset *dataset, int rank, sl_batcher *batcher,
                          const volatile sig_atomic_t *stop, sl_error *error);

void sl_dataset_free(sl_dataset *dataset);

#endif
