/* A scoring's tables, for the terminal and the page to lay out. A table is lines of cells parted by
 * tabs, under a line of headings. A line without a tab is a remark. Users' text is printable. */
#ifndef SL_EVALUATE_TABLES_H
#define SL_EVALUATE_TABLES_H

#include "base/text.h"
#include "evaluate/errors/counts.h"
#include "evaluate/score.h"

typedef enum {
    SL_TABLE_CLUSTERS,
    SL_TABLE_MENTIONS,
    SL_TABLE_LINKS_BY_KIND,
    SL_TABLE_LINKS_BY_DISTANCE,
    SL_ERROR_TABLES
} sl_error_table;

extern const char *const sl_f1_titles[SL_F1_COUNT];

/* Each appends to `table`. */
void sl_tabulate_f1s(sl_text *table, const sl_scores *scores);
void sl_tabulate_documents(sl_text *table, const sl_scoring *scoring);
void sl_tabulate_comparison(sl_text *table, const sl_scoring *scoring);
void sl_tabulate_errors(sl_text *table, const sl_error_counts *counts, sl_error_table which);

#endif
