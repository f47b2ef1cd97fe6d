/* Prints a table of evaluate/tables.h in aligned columns. */
#ifndef SL_CLI_TABLE_H
#define SL_CLI_TABLE_H

#include "base/text.h"

/* On standard output. It frees the table. */
sl_status sl_print_table(sl_text *table, sl_error *error);

#endif
