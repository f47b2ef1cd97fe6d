#include "model/pass_output.h"

#include <stdlib.h>

#include "base/array.h"

sl_status sl_pass_output_create(sl_pass_output *output, const sl_example *example,
                                const sl_config *config, sl_error *error) {
    int64_t kept = sl_kept_count(example, config);
    int64_t pairs = sl_pairs_before(kept, config->model.max_antecedents);
    *output = (sl_pass_output){.kept = sl_allocate(kept, sizeof *output->kept),
                               .mention_scores = sl_allocate(kept, sizeof(float)),
                               .pairs = sl_allocate(pairs, sizeof *output->pairs),
                               .scores = sl_allocate(pairs, sizeof(float))};
    if (output->kept && output->mention_scores && output->pairs && output->scores)
        return SL_OK;
    sl_pass_output_free(output);
    return sl_out_of_memory(error);
}

sl_status sl_pass_output_extend(sl_pass_output *output, const sl_example *example,
                                const sl_config *config, int64_t span_width, sl_error *error) {
    int64_t kept = sl_kept_count(example, config);
    output->earlier_scores = sl_allocate(kept * SL_EARLIER_MENTIONS, sizeof(float));
    output->vectors = sl_allocate(kept * span_width, sizeof(float));
    output->projected =
        sl_allocate(config->model.coarse_to_fine * kept * span_width, sizeof(float));
    return output->earlier_scores && output->vectors && output->projected ? SL_OK
                                                                          : sl_out_of_memory(error);
}

void sl_pass_output_free(sl_pass_output *output) {
    free(output->kept);
    free(output->mention_scores);
    free(output->pairs);
    free(output->scores);
    free(output->earlier_scores);
    free(output->vectors);
    free(output->projected);
    free(output->word_vectors);
    free(output->candidate_scores);
    *output = (sl_pass_output){0};
}
