#include "model/pass_output.h"

#include <stdlib.h>

#include "base/array.h"

sl_status sl_outcome_create(sl_outcome *outcome, const sl_example *example, const sl_config *config,
                            sl_error *error) {
    int64_t kept = sl_kept_count(example, config);
    int64_t pairs = sl_pairs_before(kept, config->model.max_antecedents);
    *outcome = (sl_outcome){.kept = sl_allocate(kept, sizeof *outcome->kept),
                            .mention_scores = sl_allocate(kept, sizeof(float)),
                            .pairs = sl_allocate(pairs, sizeof *outcome->pairs),
                            .scores = sl_allocate(pairs, sizeof(float))};
    if (outcome->kept && outcome->mention_scores && outcome->pairs && outcome->scores)
        return SL_OK;
    sl_outcome_free(outcome);
    return sl_out_of_memory(error);
}

sl_status sl_outcome_extend(sl_outcome *outcome, const sl_example *example, const sl_config *config,
                            int64_t span_width, sl_error *error) {
    int64_t kept = sl_kept_count(example, config);
    outcome->recall_scores = sl_allocate(kept * SL_RECALLED, sizeof(float));
    outcome->vectors = sl_allocate(kept * span_width, sizeof(float));
    outcome->projected =
        sl_allocate(config->model.coarse_to_fine * kept * span_width, sizeof(float));
    return outcome->recall_scores && outcome->vectors && outcome->projected
               ? SL_OK
               : sl_out_of_memory(error);
}

void sl_outcome_free(sl_outcome *outcome) {
    free(outcome->kept);
    free(outcome->mention_scores);
    free(outcome->pairs);
    free(outcome->scores);
    free(outcome->recall_scores);
    free(outcome->vectors);
    free(outcome->projected);
    free(outcome->word_vectors);
    free(outcome->candidate_scores);
    *outcome = (sl_outcome){0};
}

int64_t sl_outcome_bytes(const sl_example *example, const sl_config *config, int64_t span_width) {
    int64_t kept = sl_kept_count(example, config);
    int64_t a_span = SL_SPAN_COLUMNS + 1;
    if (span_width)
        a_span += SL_RECALLED + (1 + config->model.coarse_to_fine) * span_width;
    return 4 * (kept * a_span +
                (SL_PAIR_COLUMNS + 1) * sl_pairs_before(kept, config->model.max_antecedents));
}
