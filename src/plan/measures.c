#include "plan/measures.h"

#include <string.h>

#include "base/array.h"
#include "base/random.h"
#include "plan/host_memory.h"

_Static_assert(sizeof(sl_measures) <= SL_NEGLIGIBLE_BYTES / 2, "no plan counts it");

static uint64_t mix(uint64_t hash, int64_t value) {
    return sl_random_next(&(sl_random){hash ^ (uint64_t)value});
}

static uint64_t mix_example(uint64_t hash, const sl_example *example) {
    hash = mix(mix(hash, example->words), example->segment_count);
    hash = mix(mix(hash, example->gold_count), example->speakers != NULL);
    hash = mix(mix(hash, example->label_count), example->has_given);
    for (int64_t s = 0; s <= example->segment_count; s++)
        hash = mix(hash, example->segment_starts[s]);
    for (int64_t word = 0; word <= example->words; word++)
        hash = mix(hash, example->first_candidate[word]);
    return hash;
}

uint64_t sl_pass_shape(const sl_pass *pass) {
    uint64_t hash = mix(mix(mix(0, pass->training), pass->earlier != NULL), pass->member_count);
    for (int64_t i = 0; i < pass->member_count; i++)
        hash = mix_example(hash, &pass->members[i]);
    return pass->members ? hash : mix_example(hash, pass->example);
}

static uint64_t mix_tiling(uint64_t hash, sl_tiling tiling) {
    const int64_t settings[] = {tiling.segments_per_batch, tiling.span_tile,
                                tiling.pair_tile,          tiling.recompute,
                                tiling.keeps_pairs,        tiling.kept_segments};
    _Static_assert(sizeof tiling == 5 * sizeof(int64_t), "a new setting belongs in that list");
    for (int i = 0; i < SL_COUNT(settings); i++)
        hash = mix(hash, settings[i]);
    return hash;
}

static sl_pass_needs count(const sl_pass *pass) {
    sl_backend *counting = pass->model->backend;
    counting->step = sl_arena_unbounded();
    counting->multiply_adds = 0;
    sl_pass_output outputs[SL_MOST_PACKED];
    memset(outputs, 0, sizeof *outputs * (size_t)sl_max(pass->member_count, 1));
    sl_pass_run(pass, outputs);
    return (sl_pass_needs){counting->step.peak, counting->multiply_adds};
}

sl_pass_needs sl_measure_pass(sl_measures *measures, const sl_pass *pass, uint64_t shape) {
    uint64_t key = mix_tiling(shape, pass->tiling);
    sl_measure_slot *slot = &measures->slots[key % SL_REMEMBERED_MEASURES];
    if (slot->key != key) {
        *slot = (sl_measure_slot){key, count(pass)};
        measures->counted++;
    }
    return slot->needs;
}
