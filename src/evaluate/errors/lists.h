/* A document's splits, merges, and missed and spurious mentions, as lists that link to its text. */
#ifndef SL_EVALUATE_ERRORS_LISTS_H
#define SL_EVALUATE_ERRORS_LISTS_H

#include "evaluate/errors/counts.h"
#include "evaluate/errors/markup.h"

sl_status sl_show_error_lists(const sl_shown_document *shown, const sl_error_counts *counts,
                              sl_error *error);

#endif
