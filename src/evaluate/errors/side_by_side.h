/* A document's text twice, sentence by sentence: with the key's mentions and the response's. */
#ifndef SL_EVALUATE_ERRORS_SIDE_BY_SIDE_H
#define SL_EVALUATE_ERRORS_SIDE_BY_SIDE_H

#include "evaluate/errors/markup.h"

sl_status sl_show_side_by_side(const sl_shown_document *shown, sl_error *error);

#endif
