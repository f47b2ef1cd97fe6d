/* Tells the user and the run's log how training goes. */
#ifndef SL_TRAIN_REPORT_H
#define SL_TRAIN_REPORT_H

#include "evaluate/evaluation.h"
#include "train/training.h"

typedef struct {
    sl_rates rates;
    double loss, norm, loss_scale, seconds;
    int64_t words, peak_bytes;
} sl_step_result;

/* How far the epoch at hand has come. */
typedef struct {
    int64_t words, words_done, words_timed; /* the last, by this process */
    double seconds_timed;
} sl_epoch_clock;

/* `loss` is the latest step's, or NaN. */
void sl_report_progress(sl_training *training, const sl_epoch_clock *clock, double loss);

sl_status sl_report_step(sl_training *training, const sl_step_result *result, sl_error *error);

/* Of a step whose gradient was not finite. */
void sl_report_skip(const sl_training *training, const char *document);

/* Of the validation before step 1. */
sl_status sl_report_start(sl_training *training, const sl_evaluation *evaluation, sl_error *error);

sl_status sl_report_epoch(sl_training *training, const sl_epoch_clock *clock,
                          const sl_evaluation *evaluation, sl_error *error);

void sl_report_end(const sl_training *training);

#endif
