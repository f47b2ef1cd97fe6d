#include "model/gradients.h"

#include <stdlib.h>

#include "base/array.h"

/* The head multiplies a first layer's parts one by one. */
enum { MOST_PARTS = 8 };

typedef struct {
    int64_t first, end;
} columns;

typedef struct sl_product_gradient {
    sl_tensor whole;
    columns written[MOST_PARTS]; /* in all rows; ascending, and no two touch */
    int written_count;
} matrix;

static bool is_gradient_of(const sl_named_parameter *named, const sl_linear *linear) {
    return named->parameter.gradient.data == linear->weight.gradient.data;
}

static bool only_products_add_to(const sl_model *model, const sl_named_parameter *named) {
    if (named->group != SL_IN_HEAD)
        return named->adapter[0];
    for (int i = 0; i < model->config.model.hidden_layers; i++)
        if (is_gradient_of(named, &model->mention_scorer.hidden[i]) ||
            is_gradient_of(named, &model->pair_scorer.hidden[i]))
            return true;
    return is_gradient_of(named, &model->projection) || is_gradient_of(named, &model->coarse);
}

static int64_t floats_between(sl_tensor from, sl_tensor to) {
    return (int64_t)((intptr_t)to.data - (intptr_t)from.data) / 4;
}

static void list_matrices(sl_gradients *g) {
    for (int64_t i = 0; i < g->model->named_count; i++) {
        const sl_named_parameter *named = &g->model->named[i];
        sl_tensor gradient = named->parameter.gradient;
        if (!gradient.data || !only_products_add_to(g->model, named))
            continue;
        if (named->first_row > 0) /* stacked under the one before */
            g->matrices[g->matrix_count - 1].whole.rows += gradient.rows;
        else
            g->matrices[g->matrix_count++].whole = gradient;
    }
}

/* A run that repeats from layer to layer becomes one tensor's rows, which one operation clears. */
static void add_cleared(sl_gradients *g, sl_tensor run) {
    const int64_t *starts = g->model->layer_starts + g->model->architecture.layers;
    for (sl_tensor *known = g->cleared; known < g->cleared + g->cleared_count; known++) {
        if (known->columns == run.columns &&
            floats_between(*known, run) == known->rows * (starts[0] - starts[-1])) {
            known->stride = starts[0] - starts[-1];
            known->rows++;
            return;
        }
    }
    g->cleared[g->cleared_count++] = run;
}

static void list_cleared(sl_gradients *g) {
    sl_tensor all = g->model->all.gradient;
    for (int64_t i = 0, first = 0; i <= g->matrix_count; i++) {
        sl_tensor next =
            i < g->matrix_count ? g->matrices[i].whole : sl_columns(all, all.columns, 0);
        int64_t end = floats_between(all, next);
        if (end > first)
            add_cleared(g, sl_columns(all, first, end - first));
        first = end + next.rows * next.stride;
    }
}

sl_status sl_gradients_create(sl_gradients *g, const sl_model *model, sl_error *error) {
    *g = (sl_gradients){.model = model,
                        .matrices = sl_allocate(model->named_count, sizeof *g->matrices),
                        .cleared = sl_allocate(model->named_count + 1, sizeof *g->cleared)};
    if (!g->matrices || !g->cleared)
        return sl_out_of_memory(error);
    list_matrices(g);
    list_cleared(g);
    return SL_OK;
}

void sl_gradients_free(sl_gradients *g) {
    free(g->matrices);
    free(g->cleared);
    *g = (sl_gradients){0};
}

static void clear(const sl_gradients *g, sl_tensor tensor) {
    g->model->backend->ops->zero(g->model->backend, tensor);
}

void sl_gradients_start(sl_gradients *g) {
    g->listener = (sl_gradient_listener){0};
    for (int64_t i = 0; i < g->matrix_count; i++)
        g->matrices[i].written_count = 0;
    for (int64_t i = 0; i < g->cleared_count; i++)
        clear(g, g->cleared[i]);
}

static void clear_unwritten(const sl_gradients *g, matrix *m) {
    for (int64_t i = 0; i <= m->written_count; i++) {
        int64_t first = i > 0 ? m->written[i - 1].end : 0;
        int64_t end = i < m->written_count ? m->written[i].first : m->whole.columns;
        if (end > first)
            clear(g, sl_columns(m->whole, first, end - first));
    }
    m->written[0] = (columns){0, m->whole.columns};
    m->written_count = 1;
}

static void settle_from(sl_gradients *g, int64_t first) {
    for (int64_t i = 0; i < g->matrix_count; i++)
        if (floats_between(g->model->all.gradient, g->matrices[i].whole) >= first)
            clear_unwritten(g, &g->matrices[i]);
    if (g->listener.hear)
        g->listener.hear(g->listener.context, first);
}

void sl_gradients_done_from(sl_gradients *g, int64_t layer) {
    if (g && g->listener.hear)
        settle_from(g, g->model->layer_starts[layer] - g->model->first_trained);
}

void sl_gradients_finish(sl_gradients *g) {
    settle_from(g, 0);
}

static int place_against(const void *view, const void *candidate) {
    sl_tensor whole = ((const matrix *)candidate)->whole;
    int64_t offset = floats_between(whole, *(const sl_tensor *)view);
    return offset < 0 ? -1 : offset >= whole.rows * whole.stride;
}

/* The part overlaps none that is written, and there is room for it. */
static void note_written(matrix *m, columns part) {
    int kept = 0;
    for (int i = 0; i < m->written_count; i++) {
        columns other = m->written[i];
        if (other.end == part.first || other.first == part.end)
            part = (columns){sl_min(part.first, other.first), sl_max(part.end, other.end)};
        else
            m->written[kept++] = other;
    }
    m->written_count = kept + 1;
    for (; kept > 0 && m->written[kept - 1].first > part.first; kept--)
        m->written[kept] = m->written[kept - 1];
    m->written[kept] = part;
}

int sl_gradients_claim(sl_gradients *g, sl_tensor view) {
    matrix *m =
        g ? bsearch(&view, g->matrices, (size_t)g->matrix_count, sizeof *m, place_against) : NULL;
    if (!m)
        return SL_ACCUMULATE;
    int64_t first = floats_between(m->whole, view) % m->whole.stride;
    columns part = {first, first + view.columns};
    bool is_first = view.rows == m->whole.rows && m->written_count < MOST_PARTS;
    for (const columns *other = m->written; other < m->written + m->written_count; other++) {
        if (other->first <= part.first && part.end <= other->end)
            return SL_ACCUMULATE;
        is_first &= other->end <= part.first || part.end <= other->first;
    }
    if (is_first)
        note_written(m, part);
    else
        clear_unwritten(g, m);
    return is_first ? 0 : SL_ACCUMULATE;
}
