#include "train/mixture.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/random.h"

static void shuffle_items(int64_t *items, int64_t count, uint64_t seed) {
    sl_random random = {seed};
    for (int64_t i = 0; i < count; i++) {
        int64_t other = sl_random_below(&random, i + 1), item = items[i];
        items[i] = items[other];
        items[other] = item;
    }
}

sl_status sl_mixture_list(int64_t *entries, const sl_dataset *dataset, int64_t epoch, bool shuffle,
                          sl_mixture_seeds seeds, sl_error *error) {
    int64_t *round = sl_allocate(dataset->count, sizeof *round), listed = 0;
    if (!round)
        return sl_out_of_memory(error);
    for (int c = 0; c < dataset->corpus_count; c++) {
        sl_corpus_entries corpus = dataset->corpora[c];
        for (int64_t i = 0; i < corpus.count; i++)
            round[i] = corpus.first + i;
        if (shuffle && corpus.an_epoch % corpus.count != 0)
            shuffle_items(round, corpus.count, sl_seed_with(seeds.round, (uint64_t)c));
        for (int64_t i = 0; i < corpus.an_epoch; i++)
            entries[listed++] = round[(epoch * corpus.an_epoch + i) % corpus.count];
    }
    if (shuffle)
        shuffle_items(entries, listed, seeds.order);
    free(round);
    return SL_OK;
}
