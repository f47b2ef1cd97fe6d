/* The way of a document, or of a pack of them, through the model: forward and, when training,
 * backward. The same code plans (on the counting back end) and computes (on any other). */
#ifndef SL_MODEL_PASS_H
#define SL_MODEL_PASS_H

#include "model/pass_input.h"

/* Call between the back end's begin and finish. It fills what each document's output has room for;
 * the outputs may be {0} when training or counting. */
void sl_pass_run(const sl_pass *pass, sl_pass_output *outputs);

#endif
