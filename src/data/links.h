/* How a prediction's clusters came about. Only the `allennlp` format shows this. */
#ifndef SL_DATA_LINKS_H
#define SL_DATA_LINKS_H

#include <stdint.h>

typedef struct {
    int32_t span_count;
    int32_t (*spans)[2]; /* kept spans */
    int32_t slots;
    int32_t *antecedents; /* [span_count, slots] indices of kept spans, -1 where unused */
    int32_t *chosen;      /* [span_count] a slot, or -1 */
} sl_links;

#endif
