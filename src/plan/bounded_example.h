/* Makes an example only if the budget has room for it. */
#ifndef SL_PLAN_BOUNDED_EXAMPLE_H
#define SL_PLAN_BOUNDED_EXAMPLE_H

#include "model/example.h"

/* As sl_example_create, but an example that takes more than `room` bytes is refused before it is
 * made, with SL_ERROR_BUDGET. 0 is no limit. */
sl_status sl_example_create_within(sl_example *example, const sl_document *document, int32_t first,
                                   int32_t last, const sl_tokenizer *tokenizer,
                                   const sl_config *config, int64_t room, sl_error *error);

#endif
