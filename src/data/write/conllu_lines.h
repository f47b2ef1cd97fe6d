/* CoNLL-U for a document that came as CoNLL-U: its own lines, with other entities or other heads.
 */
#ifndef SL_DATA_WRITE_CONLLU_LINES_H
#define SL_DATA_WRITE_CONLLU_LINES_H

#include "data/write/formats.h"

/* For a document with a treebank. Without `links` it keeps the input's own entities. */
sl_formatter sl_write_conllu_lines;

#endif
