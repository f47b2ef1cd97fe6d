/* gumbo's tree, within a memory allowance. */
#ifndef SL_DATA_TEXT_HTML_TREE_H
#define SL_DATA_TEXT_HTML_TREE_H

#include <gumbo.h>

#include "data/text/allowance.h"

typedef struct {
    const GumboNode *root; /* <html> */
    struct sl_html_block *blocks;
    sl_allowance *allowance;
    int64_t bytes;
} sl_html_tree;

/* The tree points into `html`. Free it even after a failure. */
sl_status sl_html_tree_parse(sl_html_tree *tree, sl_slice html, sl_allowance *allowance,
                             sl_error *error);

void sl_html_tree_free(sl_html_tree *tree);

#endif
