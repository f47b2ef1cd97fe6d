#include "metrics/bootstrap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/random.h"

enum { SEED = 1, TAIL = SL_RESAMPLES / 40 };

/* The same clusters in another order are summed in another order. */
static const double rounding = 1e-12;

double sl_f1_difference(const sl_scores *first, const sl_scores *second, sl_f1 which) {
    double difference = sl_scores_f1(first, which) - sl_scores_f1(second, which);
    return fabs(difference) < rounding ? 0 : difference;
}

/* The differences when each document counts as often as it is drawn. */
static void differ(double differences[SL_F1_COUNT], const sl_scores *first, const sl_scores *second,
                   const int64_t *draws, int64_t count) {
    sl_scores first_sum = {0}, second_sum = {0};
    for (int64_t i = 0; i < count; i++) {
        if (draws[i] == 0)
            continue;
        sl_scores_merge(&first_sum, &first[i], (double)draws[i]);
        sl_scores_merge(&second_sum, &second[i], (double)draws[i]);
    }
    for (int which = 0; which < SL_F1_COUNT; which++)
        differences[which] = sl_f1_difference(&first_sum, &second_sum, (sl_f1)which);
}

static int by_value(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static void summarize(sl_difference *result, double samples[SL_RESAMPLES]) {
    qsort(samples, SL_RESAMPLES, sizeof *samples, by_value);
    result->low = samples[TAIL - 1];
    result->high = samples[SL_RESAMPLES - TAIL];
    int64_t not_above = 0, not_below = 0;
    for (int i = 0; i < SL_RESAMPLES; i++) {
        not_above += samples[i] <= 0;
        not_below += samples[i] >= 0;
    }
    result->p = fmin(1, 2.0 * (double)(sl_min(not_above, not_below) + 1) / (SL_RESAMPLES + 1));
}

static sl_status resample(sl_comparison *comparison, const sl_scores *first,
                          const sl_scores *second, int64_t *draws, int64_t count, sl_error *error) {
    double(*samples)[SL_RESAMPLES] = sl_allocate(SL_F1_COUNT, sizeof *samples);
    if (!samples)
        return sl_out_of_memory(error);
    sl_random random = {SEED};
    for (int sample = 0; sample < SL_RESAMPLES; sample++) {
        memset(draws, 0, (size_t)count * sizeof *draws);
        for (int64_t i = 0; i < count; i++)
            draws[sl_random_below(&random, count)]++;
        double differences[SL_F1_COUNT];
        differ(differences, first, second, draws, count);
        for (int which = 0; which < SL_F1_COUNT; which++)
            samples[which][sample] = differences[which];
    }
    for (int which = 0; which < SL_F1_COUNT; which++)
        summarize(&comparison->f1s[which], samples[which]);
    free(samples);
    return SL_OK;
}

sl_status sl_compare(sl_comparison *comparison, const sl_scores *first, const sl_scores *second,
                     int64_t count, sl_error *error) {
    *comparison = (sl_comparison){.resampled = count >= SL_FEWEST_RESAMPLED};
    int64_t *draws = sl_allocate(count, sizeof *draws);
    if (!draws)
        return sl_out_of_memory(error);
    for (int64_t i = 0; i < count; i++) {
        double difference = sl_f1_difference(&first[i], &second[i], SL_F1_CONLL);
        comparison->better += difference > 0;
        comparison->worse += difference < 0;
        draws[i] = 1;
    }
    double observed[SL_F1_COUNT];
    differ(observed, first, second, draws, count);
    for (int which = 0; which < SL_F1_COUNT; which++)
        comparison->f1s[which].difference = observed[which];
    sl_status status =
        comparison->resampled ? resample(comparison, first, second, draws, count, error) : SL_OK;
    free(draws);
    return status;
}
