/* Tells a file's form by its content, and failing that by its name. */
#ifndef SL_DATA_READ_DETECT_DETECT_H
#define SL_DATA_READ_DETECT_DETECT_H

#include "data/read/input.h"

/* Gives the name that --from has for it, and refuses a form that is known but not read. It skips
 * nothing. */
sl_status sl_detect_form(sl_input *input, const char **form, sl_error *error);

#endif
