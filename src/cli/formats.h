/* The flags of every command that reads or writes documents. */
#ifndef SL_CLI_FORMATS_H
#define SL_CLI_FORMATS_H

#include "cli/command.h"

extern const sl_flag sl_input_flags[];  /* --from */
extern const sl_flag sl_output_flags[]; /* --format, --output-file */

#endif
