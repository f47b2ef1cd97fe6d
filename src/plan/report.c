#include "plan/report.h"

#include <inttypes.h>

static const char *const purposes[SL_PURPOSES] = {"weights", "gradients", "optimizer", "encoder",
                                                  "spans",   "pairs",     "runtime"};
static const char *const recompute_names[] = {"auto", "none", "segments", "layers"};

const sl_hardest *sl_plan_report_subject(const sl_planner *planner) {
    const sl_hardest *subject = NULL;
    for (int task = SL_TASKS - 1; task >= 0; task--) {
        const sl_hardest *other = &planner->hardest[task];
        if (other->shape.name && (!subject || (!other->fits && other->bytes > subject->bytes)))
            subject = other;
    }
    return subject;
}

static void describe_settings(const sl_planner *planner, const sl_hardest *subject, sl_text *text) {
    sl_tiling tiling = subject->tiling;
    sl_text_printf(text, "\nHardest document: %s, %s words\n", subject->shape.name,
                   sl_label_count(subject->shape.words).text);
    sl_text_printf(text,
                   "  memory.segments_per_batch=%" PRId64 " memory.span_tile=%" PRId64
                   " memory.pair_tile=%" PRId64,
                   tiling.segments_per_batch, tiling.span_tile, tiling.pair_tile);
    if (subject != &planner->hardest[SL_TRAIN])
        return;
    sl_text_printf(text, "\n  memory.recompute=%s", recompute_names[tiling.recompute]);
    if (tiling.recompute != SL_RECOMPUTE_NONE && tiling.kept_segments > 0)
        sl_text_printf(text, ", with one encoding saved for %" PRId64 " of %" PRId64 " segments",
                       tiling.kept_segments, subject->shape.segment_count);
    if (planner->optimizer.on_host)
        sl_text_printf(text, "\n  memory.optimizer_on_host=true, which takes %s of main memory",
                       sl_label_bytes(sl_optimizer_host_bytes(&planner->optimizer)).text);
}

void sl_plan_report_text(const sl_planner *planner, const char *device, sl_text *text) {
    sl_mark peak = sl_planner_peak(planner);
    sl_text_printf(text, "Memory for %s on %s\n",
                   planner->terms.training ? "training" : "prediction", device);
    for (int purpose = 0; purpose < SL_PURPOSES; purpose++)
        sl_text_printf(text, "  %-10s %11s\n", purposes[purpose],
                       sl_label_bytes(peak.parts[purpose]).text);
    sl_text_printf(text, "  %-10s %11s  %s the budget of %s", "peak",
                   sl_label_bytes(peak.bytes).text, planner->fits ? "fits" : "does not fit",
                   sl_label_bytes(planner->terms.budget).text);
    const sl_hardest *subject = sl_plan_report_subject(planner);
    if (subject)
        describe_settings(planner, subject, text);
}

json_t *sl_plan_report_json(const sl_planner *planner) {
    sl_mark peak = sl_planner_peak(planner);
    const sl_hardest *subject = sl_plan_report_subject(planner);
    sl_tiling tiling =
        subject ? subject->tiling : (sl_tiling){1, 1, 1, SL_RECOMPUTE_NONE, false, 0};
    json_t *parts = json_object();
    for (int purpose = 0; purpose < SL_PURPOSES; purpose++)
        json_object_set_new(parts, purposes[purpose], json_integer(peak.parts[purpose]));
    json_t *memory = json_pack(
        "{sIsIsIsssb}", "segments_per_batch", (json_int_t)tiling.segments_per_batch, "span_tile",
        (json_int_t)tiling.span_tile, "pair_tile", (json_int_t)tiling.pair_tile, "recompute",
        recompute_names[tiling.recompute], "optimizer_on_host", planner->optimizer.on_host);
    return json_pack("{sbsIsIsososI}", "fits", planner->fits, "peak_bytes", (json_int_t)peak.bytes,
                     "budget_bytes", (json_int_t)planner->terms.budget, "parts", parts, "memory",
                     memory, "multiply_adds", (json_int_t)(subject ? subject->multiply_adds : 0));
}
