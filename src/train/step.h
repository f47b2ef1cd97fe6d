/* One step of a run: its documents' passes, the ranks' sums and the update. */
#ifndef SL_TRAIN_STEP_H
#define SL_TRAIN_STEP_H

#include "model/gradients.h"
#include "train/report.h"

typedef struct {
    sl_training *training;
    sl_rank_task *tasks; /* for the documents of the step at hand */
    sl_gradients gradients;
} sl_stepper;

/* Free it even after a failure. */
sl_status sl_stepper_create(sl_stepper *stepper, sl_training *training, sl_error *error);
void sl_stepper_free(sl_stepper *stepper);

/* A collective, which takes the step after training->state.step, on these entries of the data. */
sl_status sl_stepper_run(sl_stepper *stepper, const int64_t *documents, int64_t count,
                         sl_step_result *result, sl_error *error);

#endif
