#include "plan/planner.h"

#include <stdlib.h>

#include "base/array.h"
#include "plan/host_memory.h"

/* Smaller tiles save next to nothing, and cost much time. */
enum { SMALLEST_TILE = 32 };

/* Of main memory. Packs of ordinary documents reach their most pieces first. */
enum { MOST_PACK_BYTES = 16 << 20, MOST_PACK_BYTES_FOR_A_GPU = 128 << 20 };

static int64_t runtime_bytes(const sl_planner *planner) {
    const sl_planning *terms = &planner->terms;
    int64_t host =
        terms->process_bytes + terms->document_bytes + sl_optimizer_host_bytes(&planner->optimizer);
    return terms->traits.runtime_bytes + (terms->traits.on_host ? host : 0);
}

int64_t sl_planner_lasting_bytes(const sl_planner *planner) {
    return planner->counting.lasting.peak.bytes;
}

static int64_t room(const sl_planner *planner) {
    return planner->terms.budget - runtime_bytes(planner) - sl_planner_lasting_bytes(planner);
}

/* What single documents leave of the budget. */
static int64_t spare_bytes(const sl_planner *planner) {
    return planner->fits ? sl_max(room(planner) - planner->step.bytes, 0) : 0;
}

int64_t sl_planner_pack_room(const sl_planner *planner) {
    if (!planner->terms.traits.on_host)
        return MOST_PACK_BYTES_FOR_A_GPU;
    return sl_min(SL_NEGLIGIBLE_BYTES + spare_bytes(planner) / 2, MOST_PACK_BYTES);
}

/* What of the main memory for packs and kept work counts against the budget. */
static int64_t extra_host_bytes(const sl_planner *planner) {
    if (!planner->terms.traits.on_host)
        return 0;
    int64_t packs = sl_min(planner->pack_bytes, sl_planner_pack_room(planner));
    return sl_max(packs - SL_NEGLIGIBLE_BYTES, 0) + planner->kept_bytes;
}

static int64_t room_for_packs(const sl_planner *planner) {
    return room(planner) - extra_host_bytes(planner);
}

static const sl_mark *highest_step(const sl_planner *planner) {
    bool by_pack = planner->fits && planner->pack_step.bytes > planner->step.bytes;
    return by_pack ? &planner->pack_step : &planner->step;
}

bool sl_planner_can_keep(const sl_planner *planner, int64_t bytes) {
    if (!planner->fits || !planner->terms.traits.on_host)
        return planner->fits;
    return planner->pack_bytes <= sl_planner_pack_room(planner) &&
           highest_step(planner)->bytes + bytes <= room_for_packs(planner) + planner->kept_bytes;
}

/* A later document's main memory can narrow the room that earlier work was planned in. That then
 * runs with smaller tiles, or in smaller packs. */
int64_t sl_planner_step_bytes(const sl_planner *planner) {
    if (!planner->fits)
        return planner->step.bytes;
    return sl_min(sl_max(highest_step(planner)->bytes, planner->reserved_bytes),
                  room_for_packs(planner));
}

sl_mark sl_planner_peak(const sl_planner *planner) {
    sl_mark peak = {.bytes = sl_planner_lasting_bytes(planner) + sl_planner_step_bytes(planner) +
                             runtime_bytes(planner) + extra_host_bytes(planner)};
    peak.parts[SL_FOR_RUNTIME] = peak.bytes;
    for (int purpose = 0; purpose < SL_FOR_RUNTIME; purpose++) {
        peak.parts[purpose] =
            planner->counting.lasting.peak.parts[purpose] + highest_step(planner)->parts[purpose];
        peak.parts[SL_FOR_RUNTIME] -= peak.parts[purpose];
    }
    return peak;
}

sl_status sl_planner_open(sl_planner *planner, sl_planning terms, sl_error *error) {
    *planner = (sl_planner){.terms = terms, .counting = sl_counting_backend(terms.traits)};
    if (!(planner->measures = sl_allocate(1, sizeof *planner->measures)))
        return sl_out_of_memory(error);
    SL_TRY(sl_model_create(&planner->model, &planner->counting, terms.config, terms.architecture,
                           terms.training, error));
    if (terms.training) {
        SL_TRY(sl_optimizer_create(&planner->optimizer, planner->model, terms.optimizer_on_host,
                                   error));
        sl_optimizer_step(&planner->optimizer, (sl_rates){0});
        planner->step = planner->counting.step.peak;
    }
    planner->fits = planner->step.bytes <= room(planner);
    return SL_OK;
}

void sl_planner_close(sl_planner *planner) {
    sl_optimizer_free(&planner->optimizer);
    sl_model_free(planner->model);
    free(planner->measures);
    for (int task = 0; task < SL_TASKS; task++)
        sl_example_free(&planner->hardest[task].shape);
    *planner = (sl_planner){0};
}

void sl_planner_forget_extras(sl_planner *planner) {
    planner->pack_step = (sl_mark){0};
    planner->pack_bytes = planner->kept_bytes = planner->reserved_bytes = 0;
}

void sl_planner_restart(sl_planner *planner) {
    for (int task = 0; task < SL_TASKS; task++) {
        sl_example_free(&planner->hardest[task].shape);
        planner->hardest[task] = (sl_hardest){0};
    }
    sl_planner_forget_extras(planner);
    planner->step = (sl_mark){0};
    planner->terms.document_bytes = 0;
    planner->fits = room(planner) >= 0;
}

typedef struct {
    sl_planner *planner;
    sl_pass pass; /* with the best tiling so far */
    uint64_t shape;
    int64_t room;
    sl_pass_needs needs; /* with that tiling */
} search;

static search search_for(sl_planner *planner, sl_pass pass, int64_t room) {
    pass.model = planner->model;
    return (search){planner, pass, sl_pass_shape(&pass), .room = room};
}

static sl_pass_needs measure(const search *s, sl_tiling tiling) {
    sl_pass pass = s->pass;
    pass.tiling = tiling;
    return sl_measure_pass(s->planner->measures, &pass, s->shape);
}

static bool adopt_if_within(search *s, sl_tiling tiling, int64_t most) {
    sl_pass_needs needs = measure(s, tiling);
    if (needs.step.bytes > most)
        return false;
    s->pass.tiling = tiling;
    s->needs = needs;
    return true;
}

static bool adopt_if_fits(search *s, sl_tiling tiling) {
    return adopt_if_within(s, tiling, s->room);
}

static bool trains_with(const search *s, int recompute) {
    return s->pass.training && s->planner->terms.config->memory.recompute == recompute;
}

static bool may_keep_pairs(const search *s) {
    return trains_with(s, SL_RECOMPUTE_AUTO) || trains_with(s, SL_RECOMPUTE_NONE);
}

/* The user's settings, and for those on auto the given ones. */
static sl_tiling with_fixed(const search *s, sl_tiling tiling) {
    const sl_config *config = s->planner->terms.config;
    if (config->memory.segments_per_batch)
        tiling.segments_per_batch = config->memory.segments_per_batch;
    if (config->memory.span_tile)
        tiling.span_tile = config->memory.span_tile;
    if (config->memory.pair_tile)
        tiling.pair_tile = config->memory.pair_tile;
    if (config->memory.recompute != SL_RECOMPUTE_AUTO)
        tiling.recompute = config->memory.recompute;
    if (!s->pass.training)
        tiling.recompute = SL_RECOMPUTE_NONE;
    tiling.keeps_pairs &= may_keep_pairs(s);
    tiling.kept_segments =
        tiling.recompute == SL_RECOMPUTE_NONE ? s->pass.example->segment_count : 0;
    return tiling;
}

typedef enum { SPAN_TILE, PAIR_TILE, BATCH } size_setting;

static int64_t *size_in(sl_tiling *tiling, size_setting which) {
    if (which == BATCH)
        return &tiling->segments_per_batch;
    return which == SPAN_TILE ? &tiling->span_tile : &tiling->pair_tile;
}

/* Takes the first of `goal`, half of it, a quarter and so on that fits. A fixed setting is already
 * at its goal. */
static void grow(search *s, size_setting which, sl_tiling goal, int64_t divisor) {
    sl_tiling tiling = s->pass.tiling;
    int64_t now = *size_in(&tiling, which);
    for (int64_t size = *size_in(&goal, which) / divisor; size > now; size /= 2) {
        *size_in(&tiling, which) = size;
        if (adopt_if_fits(s, tiling))
            return;
    }
}

static void keep_most_segments(search *s) {
    sl_tiling tiling = s->pass.tiling;
    int64_t all = s->pass.example->segment_count;
    for (int64_t low = 0, high = all; low < high;) {
        tiling.kept_segments = (low + high + 1) / 2;
        if (adopt_if_fits(s, tiling))
            low = tiling.kept_segments;
        else
            high = tiling.kept_segments - 1;
    }
    if (s->pass.tiling.kept_segments == all && tiling.recompute == SL_RECOMPUTE_SEGMENTS)
        s->pass.tiling.recompute = SL_RECOMPUTE_NONE;
}

/* Spends the room in the order of what it buys. Tiles of a quarter of the device's best size give
 * most of its speed; after that work saved is worth more than a larger tile, and pairs save the
 * most for their bytes. */
static void improve(search *s, sl_tiling fastest) {
    grow(s, PAIR_TILE, fastest, 4);
    grow(s, SPAN_TILE, fastest, 4);
    if (trains_with(s, SL_RECOMPUTE_AUTO)) {
        sl_tiling tiling = s->pass.tiling;
        tiling.recompute = SL_RECOMPUTE_SEGMENTS;
        adopt_if_fits(s, tiling);
    }
    grow(s, BATCH, fastest, 4);
    if (may_keep_pairs(s)) {
        sl_tiling tiling = s->pass.tiling;
        tiling.keeps_pairs = true;
        adopt_if_fits(s, tiling);
    }
    if (trains_with(s, SL_RECOMPUTE_AUTO))
        keep_most_segments(s);
    for (size_setting which = SPAN_TILE; which <= BATCH; which++)
        grow(s, which, fastest, 1);
}

/* The device's best sizes, each divided by `divisor`. */
static sl_tiling fastest_tiling(const search *s, int64_t divisor) {
    const sl_traits *traits = &s->planner->terms.traits;
    return with_fixed(s, (sl_tiling){sl_divide_up(traits->segments_per_batch, divisor),
                                     traits->span_tile / divisor, traits->pair_tile / divisor,
                                     SL_RECOMPUTE_NONE, true, 0});
}

/* Leaves the tiling that needs the least if none fits. */
static bool find_tiling(search *s) {
    sl_tiling fastest = fastest_tiling(s, 1);
    if (adopt_if_fits(s, fastest))
        return true;
    sl_tiling least =
        with_fixed(s, (sl_tiling){1, SMALLEST_TILE, SMALLEST_TILE, SL_RECOMPUTE_LAYERS, false, 0});
    adopt_if_within(s, least, INT64_MAX);
    /* With one trained layer, recomputing it takes more than keeping it. */
    sl_tiling other = with_fixed(
        s, (sl_tiling){1, SMALLEST_TILE, SMALLEST_TILE, SL_RECOMPUTE_SEGMENTS, false, 0});
    if (other.recompute != least.recompute)
        adopt_if_within(s, other, s->needs.step.bytes - 1);
    if (s->needs.step.bytes > s->room)
        return false;
    improve(s, fastest);
    return true;
}

static bool is_larger(const sl_example *example, const sl_hardest *hardest) {
    return example->words + example->piece_count >
           hardest->shape.words + hardest->shape.piece_count;
}

static bool is_harder(const sl_hardest *candidate, const sl_example *example,
                      const sl_hardest *hardest) {
    if (!hardest->shape.name || candidate->fits != hardest->fits)
        return !hardest->shape.name || !candidate->fits;
    if (!candidate->fits)
        return candidate->bytes > hardest->bytes;
    return is_larger(example, hardest);
}

static void raise_to(sl_mark *highest, sl_mark step) {
    if (step.bytes > highest->bytes)
        *highest = step;
}

/* All but the shape. */
static sl_hardest plan_example(sl_planner *planner, const sl_example *example, sl_task task) {
    static const sl_earlier_mentions some_mentions = {.count = 1};
    sl_pass pass = {.example = example,
                    .training = task == SL_TRAIN,
                    .earlier = task == SL_PREDICT_WINDOW ? &some_mentions : NULL};
    search s = search_for(planner, pass, room(planner));
    sl_hardest found = {.fits = find_tiling(&s)};
    found.tiling = s.pass.tiling;
    found.bytes = s.needs.step.bytes;
    found.multiply_adds = s.needs.multiply_adds;
    raise_to(&planner->step, s.needs.step);
    planner->fits &= found.fits;
    return found;
}

/* Earlier documents were planned in more room than is left after this. */
static void narrow_room(sl_planner *planner, int64_t host_bytes) {
    if (host_bytes <= planner->terms.document_bytes)
        return;
    planner->terms.document_bytes = host_bytes;
    if (planner->step.bytes <= room(planner))
        return;
    for (sl_task task = 0; task < SL_TASKS; task++) {
        sl_hardest *hardest = &planner->hardest[task];
        sl_example shape = hardest->shape;
        if (shape.name) {
            *hardest = plan_example(planner, &shape, task);
            hardest->shape = shape;
        }
    }
}

sl_status sl_planner_add(sl_planner *planner, const sl_example *example, sl_task task,
                         int64_t host_bytes, sl_tiling *tiling, sl_error *error) {
    narrow_room(planner, host_bytes);
    sl_hardest found = plan_example(planner, example, task), *hardest = &planner->hardest[task];
    *tiling = found.tiling;
    if (!is_harder(&found, example, hardest))
        return SL_OK;
    SL_TRY(sl_example_copy_shape(&found.shape, example, error));
    sl_example_free(&hardest->shape);
    *hardest = found;
    return SL_OK;
}

sl_status sl_planner_add_member(sl_planner *planner, const sl_example *example, int64_t host_bytes,
                                sl_error *error) {
    narrow_room(planner, host_bytes);
    const sl_hardest *hardest = &planner->hardest[SL_PREDICT];
    if (hardest->shape.name && !is_larger(example, hardest))
        return SL_OK;
    return sl_planner_add(planner, example, SL_PREDICT, host_bytes, &(sl_tiling){0}, error);
}

void sl_planner_hold_pack(sl_planner *planner, int64_t host_bytes) {
    planner->pack_bytes = sl_max(planner->pack_bytes, host_bytes);
}

/* With tiles of less than a quarter of the best, a smaller pack is the better choice. */
bool sl_planner_add_pack(sl_planner *planner, sl_pass *pack) {
    search s = search_for(planner, *pack, room_for_packs(planner));
    for (int64_t divisor = 1; divisor <= 4 && planner->fits; divisor *= 2) {
        if (adopt_if_fits(&s, fastest_tiling(&s, divisor))) {
            raise_to(&planner->pack_step, s.needs.step);
            pack->tiling = s.pass.tiling;
            return true;
        }
    }
    return false;
}
