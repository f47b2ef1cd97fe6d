/* A scoring's tables, for the terminal and the page to lay out. A table is lines of cells parted by
 * tabs, under a line of headings. A line without a tab is a remark. Users' text is printable. */
#ifndef SL_EVALUATE_TABLES_H
#define SL_EVALUATE_TABLES_H

#include "base/text.h"
#include "evaluate/score.h"

/* Each appends to `table`. */
void sl_tabulate_documents(sl_text *table, const sl_scoring *scoring);
void sl_tabulate_comparison(sl_text *table, const sl_scoring *scoring);

#endif
