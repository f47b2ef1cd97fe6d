/* One span's antecedents: those in its window, nearest first, and then the remembered ones. */
#ifndef SL_PREDICT_CHOICES_H
#define SL_PREDICT_CHOICES_H

#include <math.h>

#include "predict/decoded.h"

typedef struct {
    const sl_pass_output *output;
    const sl_earlier_mentions *earlier;
    int64_t row, spans_before, first_pair, own, count;
} sl_choices;

static inline float sl_choice_score(const sl_choices *c, int64_t choice) {
    return choice < c->own
               ? c->output->scores[c->first_pair + choice]
               : c->output->earlier_scores[c->row * SL_EARLIER_MENTIONS + choice - c->own];
}

static inline int32_t sl_choice_span(const sl_choices *c, int64_t choice) {
    if (c->earlier && choice >= c->own)
        return (int32_t)c->earlier->spans[choice - c->own];
    return (int32_t)c->spans_before + c->output->pairs[c->first_pair + choice][SL_PAIR_ANTECEDENT];
}

/* The earliest of the highest choices from `first` on, or -1 if none is above the threshold. */
static inline int64_t sl_best_choice(const sl_choices *c, int64_t first, double threshold) {
    int64_t best = -1;
    for (int64_t choice = first; choice < c->count; choice++) {
        if (sl_choice_score(c, choice) > threshold) {
            threshold = sl_choice_score(c, choice);
            best = choice;
        }
    }
    return best;
}

/* The logarithm of the sum of the weights of all choices, and of having no antecedent. */
static inline double sl_log_total(const sl_choices *c) {
    int64_t best = sl_best_choice(c, 0, 0);
    double highest = best < 0 ? 0 : sl_choice_score(c, best), total = exp(-highest);
    for (int64_t choice = 0; choice < c->count; choice++)
        total += exp(sl_choice_score(c, choice) - highest);
    return highest + log(total);
}

static inline int32_t sl_choice_cluster(const sl_decoded *p, const sl_choices *c, int64_t choice) {
    return p->mentions[sl_choice_span(c, choice)].cluster;
}

static inline double sl_cluster_probability(const sl_decoded *p, const sl_choices *c,
                                            int32_t cluster, double total) {
    double sum = 0;
    for (int64_t choice = 0; choice < c->count; choice++)
        if (sl_choice_cluster(p, c, choice) == cluster)
            sum += exp(sl_choice_score(c, choice) - total);
    return sum;
}

/* An antecedent from outside the span's own choices takes the last slot. -1 is none. */
static inline void sl_choose_antecedent(sl_links *links, int32_t span, int32_t antecedent) {
    int32_t *slots = links->antecedents + (int64_t)span * links->slots;
    int32_t chosen = antecedent < 0 ? -1 : 0;
    while (chosen >= 0 && chosen < links->slots - 1 && slots[chosen] != antecedent)
        chosen++;
    if (chosen >= 0)
        slots[chosen] = antecedent;
    links->chosen[span] = chosen;
}

#endif
