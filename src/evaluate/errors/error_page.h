/* One self-contained page of a response's errors. */
#ifndef SL_EVALUATE_ERRORS_ERROR_PAGE_H
#define SL_EVALUATE_ERRORS_ERROR_PAGE_H

#include "base/files.h"
#include "evaluate/errors/counts.h"

/* Opens the file of its outputs. SL_ERROR_USAGE if that would overwrite an input, or what may be
 * one. Discard the output at the end. */
sl_status sl_error_page_open(sl_output *output, const sl_score_request *request, sl_error *error);

/* Writes the page, and commits it. */
sl_status sl_error_page_write(sl_output *output, const sl_score_request *request,
                              const sl_scoring *scoring, const sl_analysis *analysis,
                              sl_error *error);

#endif
