#include "predict/entity_memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "data/entities/phrases.h"
#include "plan/host_memory.h"

/* A mention counts half as much towards its entity's frequency after so many words. */
static const double half_life = 20000;

enum { FIRST, NAMED, LATEST, ROLES };

typedef struct {
    int32_t cluster;
    int32_t spans[ROLES]; /* numbers of kept spans in the whole document */
    double weight;        /* its mentions, decayed to the latest window's end */
    /* The name is the one that a running majority vote favours, among names of the best kind. So a
     * stray link to another person's name does not rename the entity. */
    sl_name_kind kind;
    int32_t votes;
    bool taken;
} entity;

struct sl_entity_memory {
    int64_t width;
    sl_earlier_mentions earlier, spare;
    float *rows; /* of both */
    entity entities[SL_EARLIER_MENTIONS];
    int64_t entity_count;
    int32_t last_word;
};

enum { ROWS = SL_ENTITY_MEMORY_ROWS };

_Static_assert(sizeof(entity) <= SL_BYTES_AN_ENTITY &&
                   sizeof(sl_entity_memory) <= SL_ENTITY_MEMORY_BYTES,
               "the plan must allow for these");

sl_status sl_entity_memory_create(sl_entity_memory **created, int64_t width, sl_error *error) {
    sl_entity_memory *memory = *created = calloc(1, sizeof *memory);
    if (!memory || !(memory->rows = sl_allocate(ROWS * width, sizeof(float))))
        return sl_out_of_memory(error);
    memory->width = width;
    float **matrices[] = {&memory->earlier.vectors, &memory->earlier.projected,
                          &memory->spare.vectors, &memory->spare.projected};
    _Static_assert(sizeof matrices / sizeof *matrices * SL_EARLIER_MENTIONS == ROWS,
                   "one block holds them");
    for (int i = 0; i < SL_COUNT(matrices); i++)
        *matrices[i] = memory->rows + i * SL_EARLIER_MENTIONS * width;
    return SL_OK;
}

void sl_entity_memory_free(sl_entity_memory *memory) {
    if (memory)
        free(memory->rows);
    free(memory);
}

const sl_earlier_mentions *sl_entity_memory_mentions(const sl_entity_memory *memory) {
    return &memory->earlier;
}

static bool same_words(const sl_document *document, sl_mention a, sl_mention b) {
    const int32_t *offsets = document->word_offsets;
    int32_t length = offsets[a.end + 1] - offsets[a.start];
    return length == offsets[b.end + 1] - offsets[b.start] &&
           memcmp(sl_word(document, a.start), sl_word(document, b.start), (size_t)length) == 0;
}

static void take_mention(entity *e, const sl_document *document, const sl_mention *mentions,
                         int32_t span) {
    sl_name_kind kind = sl_kind_of_name(document, mentions[span].start, mentions[span].end);
    e->spans[LATEST] = span;
    e->weight++;
    if (kind < e->kind)
        return;
    if (kind > e->kind)
        e->votes = 0;
    e->kind = kind;
    bool agrees = e->votes == 0 || same_words(document, mentions[span], mentions[e->spans[NAMED]]);
    e->votes += agrees ? 1 : -1;
    if (agrees)
        e->spans[NAMED] = span;
}

static int by_cluster(const void *left, const void *right) {
    int32_t a = ((const entity *)left)->cluster, b = ((const entity *)right)->cluster;
    return (a > b) - (a < b);
}

/* Adds it unless it is there. A name may bring back a cluster that had been forgotten. */
static entity *find_entity(entity *all, int64_t *count, entity fresh) {
    entity *found = bsearch(&fresh, all, (size_t)*count, sizeof *all, by_cluster);
    if (found)
        return found;
    for (found = all + (*count)++; found > all && found[-1].cluster > fresh.cluster; found--)
        found[0] = found[-1];
    *found = fresh;
    return found;
}

/* Lists the remembered entities and the window's new ones, by cluster. Returns their number. */
static int64_t list_entities(entity *all, sl_entity_memory *memory, const sl_document *document,
                             const sl_decoded *prediction) {
    const sl_mention *mentions = prediction->mentions;
    int32_t last_word = mentions[prediction->links.span_count - 1].start;
    int64_t count = memory->entity_count;
    for (int64_t i = 0; i < count; i++) {
        all[i] = memory->entities[i];
        all[i].weight *= exp2((memory->last_word - last_word) / half_life);
    }
    memory->last_word = last_word;
    qsort(all, (size_t)count, sizeof *all, by_cluster);
    for (int32_t span = (int32_t)memory->earlier.spans_before; span < prediction->links.span_count;
         span++) {
        entity fresh = {.cluster = mentions[span].cluster, .spans = {span, span, span}};
        take_mention(find_entity(all, &count, fresh), document, mentions, span);
    }
    return count;
}

/* The most recent, or the most frequent, of the entities that are not taken yet. */
static entity *next_entity(entity *all, int64_t count, bool by_frequency) {
    entity *best = NULL;
    for (entity *e = all; e < all + count; e++) {
        if (e->taken)
            continue;
        bool later = !best || e->spans[LATEST] > best->spans[LATEST];
        if (!best || (by_frequency && e->weight != best->weight ? e->weight > best->weight : later))
            best = e;
    }
    return best;
}

typedef struct {
    sl_entity_memory *memory;
    const sl_document *document;
    const sl_decoded *prediction;
    const sl_pass_output *output;
    bool has_projected;
} refilling;

/* Copies a span, from the window or from the old memory, into the next free slot. */
static void remember(const refilling *r, int32_t span) {
    const sl_earlier_mentions *old = &r->memory->earlier;
    sl_earlier_mentions *next = &r->memory->spare;
    int64_t row = span - old->spans_before, width = r->memory->width, slot = next->count++;
    bool in_window = row >= 0;
    for (row = in_window ? row : 0; !in_window && old->spans[row] != span;)
        row++;
    const int32_t *speakers = r->document->speakers;
    next->spans[slot] = span;
    next->speakers[slot] = speakers ? speakers[r->prediction->mentions[span].start] : 0;
    next->scores[slot] = (in_window ? r->output->mention_scores : old->scores)[row];
    memcpy(next->vectors + slot * width,
           (in_window ? r->output->vectors : old->vectors) + row * width,
           sizeof(float) * (size_t)width);
    if (r->has_projected)
        memcpy(next->projected + slot * width,
               (in_window ? r->output->projected : old->projected) + row * width,
               sizeof(float) * (size_t)width);
}

sl_status sl_entity_memory_update(sl_entity_memory *memory, const sl_document *document,
                                  const sl_decoded *prediction, const sl_pass_output *output,
                                  const sl_config *config, sl_error *error) {
    if (output->kept_count == 0)
        return SL_OK;
    entity *all = sl_allocate(SL_EARLIER_MENTIONS + output->kept_count, sizeof *all);
    if (!all)
        return sl_out_of_memory(error);
    int64_t count = list_entities(all, memory, document, prediction);
    refilling r = {memory, document, prediction, output, config->model.coarse_to_fine};
    memory->entity_count = memory->spare.count = 0;
    while (memory->entity_count < count && memory->spare.count + ROLES <= SL_EARLIER_MENTIONS) {
        entity *e = next_entity(all, count, memory->entity_count % 2);
        memory->entities[memory->entity_count++] = *e;
        e->taken = true;
        for (int role = LATEST; role >= FIRST; role--)
            if (role == LATEST || e->spans[role] != e->spans[role + 1])
                remember(&r, e->spans[role]);
    }
    free(all);
    sl_earlier_mentions old = memory->earlier;
    memory->earlier = memory->spare;
    memory->earlier.spans_before = prediction->links.span_count;
    memory->spare = old;
    return SL_OK;
}
