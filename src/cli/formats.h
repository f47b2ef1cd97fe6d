/* The flags of the commands that read or write documents. */
#ifndef SL_CLI_FORMATS_H
#define SL_CLI_FORMATS_H

#include "cli/command.h"
#include "data/read/options.h"

extern const sl_flag sl_input_flags[], sl_mention_flags[], sl_output_flags[];

/* All that those flags ask of a reader but --skip-bad. */
sl_read_options sl_reading_arguments(const sl_arguments *arguments, const sl_outputs *outputs,
                                     const sl_log *log);

#endif
