#include "plan/planner.h"

#include <string.h>

#include "base/array.h"

/* Smaller tiles save next to nothing, and cost much time. */
enum { SMALLEST_TILE = 32 };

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

/* A later document's main memory can narrow the room that an earlier one was planned in. That one
 * then runs with smaller tiles. */
int64_t sl_planner_step_bytes(const sl_planner *planner) {
    return planner->fits ? sl_min(planner->step.bytes, room(planner)) : planner->step.bytes;
}

sl_mark sl_planner_peak(const sl_planner *planner) {
    sl_mark peak = {.bytes = sl_planner_lasting_bytes(planner) + sl_planner_step_bytes(planner) +
                             runtime_bytes(planner)};
    peak.parts[SL_FOR_RUNTIME] = peak.bytes;
    for (int purpose = 0; purpose < SL_FOR_RUNTIME; purpose++) {
        peak.parts[purpose] =
            planner->counting.lasting.peak.parts[purpose] + planner->step.parts[purpose];
        peak.parts[SL_FOR_RUNTIME] -= peak.parts[purpose];
    }
    return peak;
}

sl_status sl_planner_open(sl_planner *planner, sl_planning terms, sl_error *error) {
    *planner = (sl_planner){.terms = terms, .counting = sl_counting_backend(terms.traits)};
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
    for (int task = 0; task < SL_TASKS; task++)
        sl_example_free(&planner->hardest[task].shape);
    *planner = (sl_planner){0};
}

void sl_planner_restart(sl_planner *planner) {
    for (int task = 0; task < SL_TASKS; task++) {
        sl_example_free(&planner->hardest[task].shape);
        planner->hardest[task] = (sl_hardest){0};
    }
    planner->step = (sl_mark){0};
    planner->terms.document_bytes = 0;
    planner->fits = room(planner) >= 0;
}

typedef struct {
    sl_planner *planner;
    sl_pass pass; /* with the best tiling so far */
} search;

static sl_mark measure(const search *s, sl_tiling tiling) {
    sl_backend *counting = &s->planner->counting;
    sl_pass pass = s->pass;
    pass.tiling = tiling;
    counting->step = sl_arena_unbounded();
    counting->multiply_adds = 0;
    sl_pass_output outputs[SL_MOST_PACKED];
    memset(outputs, 0, sizeof *outputs * (size_t)sl_max(pass.member_count, 1));
    sl_pass_run(&pass, outputs);
    return counting->step.peak;
}

static bool adopt_if_fits(search *s, sl_tiling tiling) {
    bool fits = measure(s, tiling).bytes <= room(s->planner);
    if (fits)
        s->pass.tiling = tiling;
    return fits;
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

/* Leaves the tiling that needs the least if none fits. */
static bool find_tiling(search *s) {
    const sl_traits *traits = &s->planner->terms.traits;
    sl_tiling fastest = with_fixed(s, (sl_tiling){traits->segments_per_batch, traits->span_tile,
                                                  traits->pair_tile, SL_RECOMPUTE_NONE, true, 0});
    if (adopt_if_fits(s, fastest))
        return true;
    s->pass.tiling =
        with_fixed(s, (sl_tiling){1, SMALLEST_TILE, SMALLEST_TILE, SL_RECOMPUTE_LAYERS, false, 0});
    /* With one trained layer, recomputing it takes more than keeping it. */
    sl_tiling other = with_fixed(
        s, (sl_tiling){1, SMALLEST_TILE, SMALLEST_TILE, SL_RECOMPUTE_SEGMENTS, false, 0});
    if (other.recompute != s->pass.tiling.recompute &&
        measure(s, other).bytes < measure(s, s->pass.tiling).bytes)
        s->pass.tiling = other;
    if (!adopt_if_fits(s, s->pass.tiling))
        return false;
    improve(s, fastest);
    return true;
}

static bool is_harder(const sl_hardest *candidate, const sl_example *example,
                      const sl_hardest *hardest) {
    if (!hardest->shape.name || candidate->fits != hardest->fits)
        return !hardest->shape.name || !candidate->fits;
    if (!candidate->fits)
        return candidate->bytes > hardest->bytes;
    return example->words + example->piece_count >
           hardest->shape.words + hardest->shape.piece_count;
}

static sl_mark take_in(const search *s) {
    sl_mark step = measure(s, s->pass.tiling);
    if (step.bytes > s->planner->step.bytes)
        s->planner->step = step;
    return step;
}

/* All but the shape. */
static sl_hardest plan_example(sl_planner *planner, const sl_example *example, sl_task task) {
    static const sl_earlier_mentions some_mentions = {.count = 1};
    search s = {planner,
                {.model = planner->model,
                 .example = example,
                 .training = task == SL_TRAIN,
                 .earlier = task == SL_PREDICT_WINDOW ? &some_mentions : NULL}};
    sl_hardest found = {.fits = find_tiling(&s)};
    found.tiling = s.pass.tiling;
    found.bytes = take_in(&s).bytes;
    found.multiply_adds = planner->counting.multiply_adds;
    planner->fits &= found.fits;
    return found;
}

/* Earlier documents were planned in more room than is left after this. */
static void narrow_room(sl_planner *planner, int64_t host_bytes) {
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
    if (host_bytes > planner->terms.document_bytes)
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

bool sl_planner_add_pack(sl_planner *planner, sl_pass *pack) {
    const sl_traits *traits = &planner->terms.traits;
    search s = {planner, *pack};
    s.pass.model = planner->model;
    sl_tiling all = {pack->example->segment_count,
                     traits->span_tile,
                     traits->pair_tile,
                     SL_RECOMPUTE_NONE,
                     0,
                     false};
    if (!adopt_if_fits(&s, with_fixed(&s, all)))
        return false;
    take_in(&s);
    pack->tiling = s.pass.tiling;
    return true;
}
