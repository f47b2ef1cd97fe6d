#include "model/pass_output.h"

#include <stdlib.h>

#include "base/array.h"

sl_block_layout sl_block_layout_of(sl_block_sizes sizes) {
    sl_block_layout at = {.kept = sizes.documents};
    at.mention_scores = at.kept + SL_SPAN_COLUMNS * sizes.kept;
    at.pairs = at.mention_scores + sizes.kept;
    at.scores = at.pairs + SL_PAIR_COLUMNS * sizes.pairs;
    at.class_scores = at.scores + sizes.pairs;
    at.head_scores = at.class_scores + sizes.classes * sizes.kept;
    at.end = at.head_scores + (sizes.classes ? sizes.words : 0);
    return at;
}

int64_t sl_block_bytes(const sl_example *examples, int64_t count, const sl_config *config) {
    sl_block_sizes sizes = {.documents = count, .classes = sl_class_count(config)};
    for (int64_t i = 0; i < count; i++) {
        int64_t own = sl_kept_count(&examples[i], config);
        sizes.words += examples[i].words;
        sizes.kept += own;
        sizes.pairs += sl_pairs_before(own, config->model.max_antecedents);
    }
    return 4 * sl_block_layout_of(sizes).end;
}

sl_status sl_pass_output_create(sl_pass_output *outputs, const sl_example *examples, int64_t count,
                                const sl_config *config, sl_error *error) {
    for (int64_t i = 0; i < count; i++)
        outputs[i] = (sl_pass_output){0};
    outputs->block = sl_allocate(sl_block_bytes(examples, count, config), 1);
    return outputs->block ? SL_OK : sl_out_of_memory(error);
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
    free(output->block);
    free(output->earlier_scores);
    free(output->vectors);
    free(output->projected);
    free(output->word_vectors);
    free(output->candidate_scores);
    *output = (sl_pass_output){0};
}
